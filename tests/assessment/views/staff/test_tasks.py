from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from lxml import html

from assessment.models import Marksheet, Task
from assessment.selectors.rubrics import get_criteria
from assessment.services.accommodations import set_extension
from assessment.services.allocations.proposals import publish_allocation
from assessment.services.task_states import close_task, start_reviewing
from assessment.services.tasks import update_task
from tests.support.allocations import (
    complete_review,
    get_active_reviews,
    make_proposed_task,
    make_reviewing_task,
)
from tests.support.factories import make_course, make_learners, make_member, make_task, run_jobs
from tests.support.pages import create_signed_in_client

TASK_ROUTES = ["task", "task-progress", "allocation", "pairs"]


def build_object_url(name, *rows):
    return reverse(name, args=[row.pk for row in rows])


def get_form_data(client, url):
    """Return the data that a browser would post from the page's first form."""
    form = html.fromstring(client.get(url).content.decode()).xpath("//main//form")[0]
    data = {}
    for name, value in form.form_values():
        data.setdefault(name, []).append(value)
    return data


def get_listed_members(response):
    return [row.member for row in response.context["rows"]]


def test_the_course_page_leads_from_no_learners_to_the_ranking(course, instructor):
    client = create_signed_in_client(instructor)

    def get_next_action():
        return client.get(build_object_url("course", course)).context["next_action"]

    assert get_next_action().label == "Add learners"
    make_learners(course, 8)
    client.post(get_next_action().url, {**get_form_data(client, get_next_action().url), "title": "Essay"})
    task = Task.objects.get()
    for label in "Open the task", "Form groups":
        assert get_next_action().label == label
        client.post(get_next_action().url)
    run_jobs()
    assert get_next_action().label == "Preview the groups"
    client.post(build_object_url("allocation-publish", task), get_form_data(client, get_next_action().url))
    assert get_next_action().label == "See who has handed in"
    start_reviewing(task=task, actor=None)
    assert get_next_action().label == "See who is behind"
    close_task(task=task, actor=None)
    Marksheet.objects.create(task=task, task_revision=task.revision, lowest_points=20, weight=1)
    assert get_next_action().url == build_object_url("marks", task)
    Marksheet.objects.update(released_at=timezone.now())
    assert get_next_action().url == build_object_url("ranking", course)


@pytest.mark.parametrize(
    ("input_value", "utc"),
    [("2031-03-29T23:59", (2031, 3, 29, 22, 59)), ("2031-03-30T23:59", (2031, 3, 30, 21, 59))],
)
def test_deadlines_are_in_the_course_time_zone_either_side_of_a_clock_change(
    course, instructor, input_value, utc
):
    client = create_signed_in_client(instructor)
    client.post(
        build_object_url("task-create", course),
        {"title": "Essay", "submit_by": input_value, "review_by": "2031-05-01T12:00"},
    )
    task = Task.objects.get()
    assert task.submit_by == datetime(*utc, tzinfo=UTC)
    assert get_form_data(client, build_object_url("task-edit", task))["submit_by"] == [input_value]
    assert "23:59 (Europe/Berlin)" in client.get(build_object_url("task", task)).text


@pytest.mark.parametrize("input_value", ["2031-03-30T02:30", "2031-10-26T02:30"])
def test_a_time_that_a_clock_change_skips_or_repeats_is_refused(course, instructor, input_value):
    response = create_signed_in_client(instructor).post(
        build_object_url("task-create", course), {"title": "My essay", "submit_by": input_value}
    )
    assert "The clocks change then" in response.text
    assert input_value in response.text and "My essay" in response.text


def test_a_stale_form_changes_only_what_was_edited(course, instructor):
    client, task = create_signed_in_client(instructor), make_task(course, instructions="One\nTwo")
    stale_data, submit_by = get_form_data(client, build_object_url("task-edit", task)), task.submit_by
    later = task.review_by + timedelta(3)
    update_task(task=task, review_by=later, weight=2, accepts_late=False, actor=None)
    client.post(build_object_url("task-edit", task), {**stale_data, "title": "Renamed"})
    task.refresh_from_db()
    assert (task.title, task.weight, task.accepts_late) == ("Renamed", 2, False)
    assert (task.submit_by, task.review_by) == (submit_by, later)


def test_a_setting_fixed_meanwhile_is_refused_and_what_was_typed_is_kept(course, learners, instructor):
    client, task = create_signed_in_client(instructor), make_proposed_task(course)
    stale_data = get_form_data(client, build_object_url("task-edit", task))
    publish_allocation(task=task, actor=None)
    response = client.post(
        build_object_url("task-edit", task), {**stale_data, "title": "Renamed", "mark_method": "mean"}
    )
    assert "cannot change once the groups are published" in response.text
    assert 'value="Renamed"' in response.text


@pytest.mark.parametrize("state", ["draft", "open", "reviewing", "closed"])
def test_saving_an_untouched_form_changes_nothing(course, instructor, state):
    client, task = (
        create_signed_in_client(instructor),
        make_task(course, state, within_section=True, instructions="A\nB"),
    )
    assert (
        client.post(
            build_object_url("task-edit", task), get_form_data(client, build_object_url("task-edit", task))
        ).status_code
        == 302
    )
    assert not course.audit_entries.exists()


def test_a_checkbox_can_be_ticked_and_cleared(course, instructor):
    client, task = create_signed_in_client(instructor), make_task(course)
    data = {**get_form_data(client, build_object_url("task-edit", task)), "equal_workload": "on"}
    del data["accepts_late"]
    client.post(build_object_url("task-edit", task), data)
    task.refresh_from_db()
    assert (task.accepts_late, task.equal_workload) == (False, True)


def test_a_draft_without_deadlines_is_offered_some(course, instructor):
    client, task = (
        create_signed_in_client(instructor),
        make_task(course, "draft", submit_by=None, review_by=None),
    )
    client.post(
        build_object_url("task-edit", task), get_form_data(client, build_object_url("task-edit", task))
    )
    task.refresh_from_db()
    assert timezone.now() < task.submit_by < task.review_by


def test_a_stale_rubric_is_kept_on_the_page_and_not_saved(course, instructor):
    client, task = create_signed_in_client(instructor), make_task(course)
    url = build_object_url("task-rubric", task)
    data = get_form_data(client, url)
    client.post(url, {**data, "criteria-0-title": "First"})
    response = client.post(url, {**data, "criteria-0-title": "Second"})
    assert "Someone changed the rubric" in response.text and 'value="Second"' in response.text
    assert get_criteria(task.rubrics.latest())[0].title == "First"


def test_the_progress_page_tells_who_is_behind(course, learners, instructor):
    missing, late, extended, diligent = learners[:4]
    task = make_reviewing_task(course, non_submitters=[missing], max_outside=2)
    task.reports.submitted().update(submitted_at=task.submit_by)
    task.reports.filter(authors__in=[late, extended]).update(submitted_at=task.submit_by + timedelta(hours=1))
    set_extension(
        task=task, member=extended, submit_by=task.submit_by + timedelta(1), review_by=None, actor=None
    )
    for review in get_active_reviews(task).filter(rater=diligent):
        complete_review(review)
    declined_review = get_active_reviews(task).filter(report__authors=late, status="assigned").first()
    task.reviews.filter(pk=declined_review.pk).update(status="declined")
    client, url = create_signed_in_client(instructor), build_object_url("task-progress", task)
    expected_by_filter = {"no-report": [missing], "late": [late], "arranged": [extended], "short": [late]}
    for show, expected in expected_by_filter.items():
        assert get_listed_members(client.get(url, {"show": show})) == expected
    assert set(get_listed_members(client.get(url, {"show": "owing"}))) == set(learners) - {diligent}
    rows = client.get(url, {"sort": "-done"}).context["rows"]
    assert (rows[0].member, rows[0].completed_review_count) == (diligent, rows[0].required_review_count)
    assert [
        (row.member, row.missing_rating_count) for row in rows if row.is_late or row.missing_rating_count
    ] == [(late, 1)]


def test_an_assistant_extends_but_does_not_excuse(course, learners, assistant, instructor):
    task = make_task(course)
    create_signed_in_client(assistant).post(
        build_object_url("arrangement", task, learners[0]), {"submit_by": "2031-07-01T12:00"}
    )
    assert task.accommodations.get().submit_by == datetime(2031, 7, 1, 10, tzinfo=UTC)
    excuse = build_object_url("learner-excuse", task, learners[0])
    assert create_signed_in_client(assistant).post(excuse, {"excused": True}).status_code == 404
    create_signed_in_client(instructor).post(excuse, {"excused": True})
    assert task.accommodations.get().excused


def test_learners_are_sent_to_their_own_pages_and_reach_no_others(course, learners):
    task, client = make_reviewing_task(course), create_signed_in_client(learners[0])
    assert client.get(build_object_url("course", course)).url == build_object_url("my-course", course)
    assert client.get(build_object_url("task", task)).url == build_object_url("my-task", task)
    for url in [build_object_url(name, task) for name in TASK_ROUTES[1:]] + [
        build_object_url("learner-suggestions", course)
    ]:
        assert client.get(url).status_code == 404


def test_a_task_is_copied_only_into_a_course_that_one_teaches(course, instructor):
    task, taught_course, enrolled_course = make_task(course), make_course(), make_course()
    make_member(taught_course, "instructor", user=instructor.user)
    make_member(enrolled_course, user=instructor.user)
    for target in taught_course, enrolled_course:
        create_signed_in_client(instructor).post(
            build_object_url("task-copy", task), {"title": "Again", "course": target.pk}
        )
    assert (taught_course.tasks.count(), enrolled_course.tasks.count()) == (1, 0)


def test_a_learner_is_found_by_what_staff_type(course, instructor):
    ada, namesake, bo = (make_member(course, name=name, email="") for name in ("Ada Ng", "Ada Ng", "Bo Li"))
    client, url = create_signed_in_client(instructor), build_object_url("blocked-pairs", course)
    assert "Several learners match" in client.post(url, {"first": "Ada Ng", "second": "bo"}).text
    assert "No learner of this course" in client.post(url, {"first": instructor.name, "second": "bo"}).text
    labels = client.get(build_object_url("learner-suggestions", course), {"first": "ada"}).context["labels"]
    assert labels == [f"Ada Ng (#{ada.pk})", f"Ada Ng (#{namesake.pk})"]
    client.post(url, {"first": labels[1], "second": "bo"})
    assert list(course.blocked_pairs.values_list("first", "second")) == [(namesake.pk, bo.pk)]


def test_an_imported_task_has_its_pages(course, instructor):
    task = Task.objects.create(course=course, title="Upload", state="closed", is_imported=True, scale_high=30)
    client = create_signed_in_client(instructor)
    for name in *TASK_ROUTES, "task-edit", "task-rubric":
        assert client.get(build_object_url(name, task), follow=True).status_code == 200
    assert "1 is 20% and 30 is 100%" in client.get(build_object_url("task", task)).text
    client.post(
        build_object_url("task-edit", task),
        {**get_form_data(client, build_object_url("task-edit", task)), "mark_method": "mean"},
    )
    assert course.jobs.get().kind == "mark"


def test_the_number_of_queries_does_not_grow_with_the_class(db):
    counts = []
    for size in 8, 60:
        course = make_course()
        make_learners(course, size)
        task, client = make_reviewing_task(course), create_signed_in_client(make_member(course, "instructor"))
        with CaptureQueriesContext(connection) as queries:
            for url in (
                build_object_url("course", course),
                *(build_object_url(name, task) for name in TASK_ROUTES),
            ):
                assert client.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
