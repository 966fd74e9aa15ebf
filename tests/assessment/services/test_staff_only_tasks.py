import pytest
from django.db import IntegrityError

from assessment.jobs.scheduler import process_task_deadlines
from assessment.models import Allocation, Mark, Task
from assessment.selectors.criterion_statistics import compute_criterion_statistics
from assessment.selectors.marking_queue import MarkingQueue
from assessment.selectors.staff_actions import get_next_task_action
from assessment.services.accommodations import set_extension
from assessment.services.allocations.proposals import request_allocation, request_next_allocation
from assessment.services.reports import submit_report
from assessment.services.rubrics import is_rubric_structure_locked
from assessment.services.staff_reviews import claim_report
from assessment.services.task_states import close_task, open_task
from assessment.services.tasks import copy_task, create_task, update_task
from courses.exceptions import ActionError
from tests.support.api import format_future_time
from tests.support.factories import get_time_in_hours, make_task, run_jobs
from tests.support.marking import get_report, make_staff_only_task, mark_report
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form
from tests.support.results import get_marks_by_member, release_all_marks


def test_learners_hear_of_no_reviews(course, instructor, learners, settings):
    settings.MAIL_ENABLED = True
    deadlines = {"submit_by": get_time_in_hours(5), "review_by": get_time_in_hours(9)}
    task = create_task(course=course, title="Essay", actor=instructor.user, is_staff_only=True, **deadlines)
    assert task.review_by is None
    open_task(task=task, actor=instructor.user)
    set_extension(task=task, member=learners[0], submit_by=get_time_in_hours(7), review_by=None, actor=None)
    submit_report(task=task, author=learners[0], text="Done.")
    bodies = list(learners[0].mail.values_list("body", flat=True))
    assert len(bodies) == 2 and not any("review" in body.lower() for body in bodies)
    client = create_signed_in_client(learners[0])
    for url in build_url("home"), build_url("my-task", task.pk), build_url("my-course", course.pk):
        text = get_response_text(client.get(url)).lower()
        assert not any(phrase in text for phrase in ("your reviews", "reviews are due", "reviewing"))
    assert MarkingQueue(task).required_ids == []
    assert copy_task(task=task, actor=instructor.user).is_staff_only


def test_it_has_no_allocation_or_review_deadline(course, instructor, learners, api):
    task = make_staff_only_task(course, learners[:2])
    assert request_next_allocation(course) is None
    api.expect_error(409, "POST", f"tasks/{task.pk}/start-reviewing/")
    with pytest.raises(ActionError, match="staff alone"):
        request_allocation(task=task, actor=instructor.user)
    with pytest.raises(ActionError, match="staff alone"):
        set_extension(
            task=task, member=learners[0], submit_by=None, review_by=get_time_in_hours(9), actor=None
        )
    with pytest.raises(IntegrityError):
        Task.objects.filter(pk=task.pk).update(review_by=get_time_in_hours(9))


def test_changing_the_kind_discards_the_proposal_and_is_reversible(course, instructor, learners):
    task = make_task(course)
    request_allocation(task=task, actor=instructor.user)
    run_jobs()
    request_allocation(task=task, actor=instructor.user)
    update_task(task=task, actor=instructor.user, is_staff_only=True)
    run_jobs()
    assert not Allocation.objects.exists() and not task.reviews.exists() and task.review_by is None
    with pytest.raises(ActionError, match="Reviews due"):
        update_task(task=task, actor=instructor.user, is_staff_only=False)
    update_task(task=task, actor=instructor.user, is_staff_only=False, review_by=get_time_in_hours(99))
    with pytest.raises(ActionError, match="published"):
        update_task(task=make_task(course, Task.State.REVIEWING), actor=instructor.user, is_staff_only=True)


def test_it_closes_after_its_last_extension_unless_it_accepts_late_reports(
    course, instructor, learners, settings
):
    settings.MAIL_ENABLED = True
    strict, extended = (make_staff_only_task(course, [], accepts_late=False) for _ in range(2))
    lenient = make_staff_only_task(course, [])
    set_extension(
        task=extended, member=learners[0], submit_by=get_time_in_hours(1), review_by=None, actor=None
    )
    process_task_deadlines()
    assert list(course.tasks.values_list("state", flat=True)) == ["closed", "open", "open"]
    assert not instructor.mail.exists()
    submit_report(task=lenient, author=learners[1], text="Late.")
    assert MarkingQueue(lenient).pending_ids == [get_report(lenient, learners[1]).pk]
    strict.refresh_from_db()
    with pytest.raises(ActionError):
        submit_report(task=strict, author=learners[1], text="Late.")


def test_reopening_needs_a_deadline_for_reports(course, instructor, api):
    task = make_staff_only_task(course, [])
    close_task(task=task, actor=instructor.user)
    error = api.expect_error(400, "POST", f"tasks/{task.pk}/reopen/", review_by=format_future_time(1))
    assert list(error["fields"]) == ["submit_by"]
    reopened = api("POST", f"tasks/{task.pk}/reopen/", submit_by=format_future_time(1))
    assert (reopened["state"], reopened["review_by"]) == ("open", None)


def test_an_extension_is_saved_from_its_page(course, instructor, learners):
    task, client = make_staff_only_task(course, []), create_signed_in_client(instructor)
    form = load_form(client, build_url("arrangement", task.pk, learners[0].pk), containing="submit_by")
    assert "review_by" not in form.fields
    form.submit(client, submit_by=f"{get_time_in_hours(48):%Y-%m-%dT%H:%M}")
    assert task.accommodations.get().submit_by


def test_a_course_without_peer_ratings_is_graded_and_exported(course, instructor, learners, api):
    course.credit_weight = 20
    course.save()
    task = make_staff_only_task(course, learners[:3])
    assert get_next_task_action(task).route == "marking"
    for learner, level in zip(learners, [5, 3], strict=False):
        mark_report(get_report(task, learner), instructor, level, "Clear thesis.")
    close_task(task=task, actor=instructor.user)
    marks = get_marks_by_member(task)
    assert [(marks[learner.pk].status, marks[learner.pk].points) for learner in learners[:4]] == [
        (Mark.Status.STAFF, 100),
        (Mark.Status.STAFF, 60),
        (Mark.Status.WAITING, None),
        (Mark.Status.MISSING, 0),
    ]
    assert "1 report" in get_next_task_action(task).description
    mark_report(get_report(task, learners[2]), instructor, 4)
    release = release_all_marks(instructor)
    grades = release.course_grades.order_by("member").values_list("grade", "credit")
    assert list(grades[:4]) == [(100, None), (60, None), (80, None), (0, None)]

    client = create_signed_in_client(instructor)
    for route in "task", "task-progress", "marks", "marking":
        text = get_response_text(client.get(build_url(route, task.pk)))
        assert not any(phrase in text for phrase in ("Reviews", "peers", "Groups", "converge")), route
    for route in "course", "ranking", "raters":
        assert client.get(build_url(route, course.pk)).status_code == 200
    assert client.get(build_url("export-ratings", course.pk, release.number)).status_code == 200
    assert (
        learners[1].name.encode() in client.get(build_url("export-ranking", course.pk, 1, "csv")).getvalue()
    )
    text = get_response_text(create_signed_in_client(learners[1]).get(build_url("my-task", task.pk)))
    assert "Clear thesis." in text and "peers" not in text.lower()


def test_a_release_without_any_review_locks_the_rubrics_scoring(course, instructor, learners):
    task = make_staff_only_task(course, learners[:1])
    close_task(task=task, actor=instructor.user)
    assert not is_rubric_structure_locked(task)
    release_all_marks(instructor)
    assert is_rubric_structure_locked(task)


def test_criterion_statistics_omit_a_review_that_was_taken_over(course, instructor, assistant, learners):
    task = make_staff_only_task(course, learners[:1])
    report = get_report(task, learners[0])
    mark_report(report, instructor, 5)
    expected = compute_criterion_statistics(task)
    for marker, level in (assistant, 1), (instructor, 5):
        claim_report(report, marker=marker, take_over=True)
        mark_report(report, marker, level)
        assert (compute_criterion_statistics(task) == expected) == (level == 5)
