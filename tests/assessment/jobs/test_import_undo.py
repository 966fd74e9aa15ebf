import pytest
from django.urls import reverse

from assessment.jobs.runner import run_job
from assessment.models import AnalysisRun, Marksheet
from assessment.selectors.exports import build_ratings_archive
from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.releases import get_releasable_marksheets
from assessment.services.appeals import create_appeal
from assessment.services.imports import request_import_undo
from assessment.services.moderation import set_staff_mark
from assessment.services.releases import release_marks
from assessment.services.tasks import update_task
from courses.exceptions import ActionError
from tests.support.allocations import make_proposed_task
from tests.support.api import ApiTestClient
from tests.support.exemplars import make_exemplar
from tests.support.factories import make_user, run_jobs
from tests.support.imports import build_rating_rows, get_stored_state, import_rows, undo_import
from tests.support.pages import create_signed_in_client, load_form
from tests.support.results import get_marks_by_member, release_all_marks

ROWS = build_rating_rows()


def get_points(task):
    return {member_id: mark.points for member_id, mark in get_marks_by_member(task).items()}


def test_undo_removes_all_that_the_import_added_and_allows_another_scale(instructor, course):
    expected_state = get_stored_state(course)
    ratings_import = import_rows(instructor, [*ROWS, ("t1", "p0", "guest", 5)], add_next_task=True)
    assert course.tasks.last().reviews.exists()
    client, url = (
        create_signed_in_client(instructor),
        reverse("import-undo", args=[course.pk, ratings_import.pk]),
    )
    assert url in client.get(reverse("ratings-upload", args=[course.pk])).text
    load_form(client, url, containing="Undo the import").submit(client)
    run_jobs()
    assert get_stored_state(course) == expected_state
    assert not (
        AnalysisRun.all_objects.exists() or Marksheet.all_objects.exists() or course.ratings_imports.exists()
    )
    import_rows(instructor, ROWS, scale=(0, 10))
    assert course.tasks.get().scale_high == 10


def test_undo_restores_replaced_ratings_roles_and_the_absence_rule(instructor, course):
    import_rows(instructor, [*ROWS, ("t1", "p0", "guest", 5)])
    release_all_marks(instructor)
    expected_state, task = get_stored_state(course), course.tasks.get()
    expected_marksheet = get_latest_marksheet(task)
    rows = [*build_rating_rows(tasks=["t1", "t2"], person_count=8, shift=1), ("t1", "guest", "p0", 2)]
    ratings_import = import_rows(instructor, rows, absent_is_missing=True)
    assert course.members.get(name="guest").role == "learner"
    api = ApiTestClient(instructor)
    summary = api.get_results(f"courses/{course.pk}/ratings/imports/")[0]
    assert (summary["corrected_rating_count"], summary["added_rating_count"]) == (13, 36)
    assert (summary["added_member_count"], summary["undo_error"]) == (2, "")
    api("POST", f"courses/{course.pk}/ratings/imports/{ratings_import.pk}/undo/")
    run_jobs()
    assert get_stored_state(course) == expected_state
    assert get_latest_marksheet(task) == expected_marksheet and not get_releasable_marksheets(course)


def test_undo_recomputes_the_unreleased_marks_of_other_tasks(instructor, task, learners):
    expected_points = get_points(task)
    rows = [("t1", author.email, learners[0].email, 1) for author in learners[1:]]
    rows += [("t1", author.email, learners[1].email, 5) for author in learners[2:]]
    ratings_import = import_rows(instructor, [*rows, *ROWS])
    assert get_points(task) != expected_points
    undo_import(instructor, ratings_import)
    assert get_points(task) == expected_points


def test_undo_keeps_people_and_a_draft_that_were_used_since(instructor, task, course):
    ratings_import = import_rows(instructor, ROWS, add_next_task=True)
    course.members.filter(name="p0").update(user=make_user())
    course.members.filter(name="p1").update(email="p1@example.edu")
    set_staff_mark(task, author=course.members.get(name="p2"), score=3, actor=instructor.user)
    set_staff_mark(
        course.tasks.get(title="t1"), author=course.members.get(name="p5"), score=3, actor=instructor.user
    )
    import_rows(instructor, [("other", "p3", "p4", 2)])
    update_task(task=course.tasks.get(title="Next task"), instructions="Write.", actor=instructor.user)
    undo_import(instructor, ratings_import)
    imported_names = course.members.exclude(student_id="").values_list("name", flat=True)
    assert sorted(imported_names) == ["p0", "p1", "p2", "p3", "p4"]
    assert [course_task.title for course_task in course.tasks.all()] == [task.title, "Next task", "other"]
    assert course.tasks.get(title="Next task").group_memberships.count() == course.members.learners().count()


@pytest.mark.parametrize(
    "edit_task",
    [make_exemplar, lambda task: update_task(task=task, reviewer_instructions="Cite.", actor=None)],
    ids=["exemplar", "reviewer_instructions"],
)
def test_undo_keeps_a_next_task_with_material_for_reviewers(instructor, course, learners, edit_task):
    ratings_import = import_rows(instructor, ROWS, add_next_task=True)
    edit_task(course.tasks.get(title="Next task"))
    undo_import(instructor, ratings_import)
    assert [course_task.title for course_task in course.tasks.all()] == ["Next task"]


def test_undo_leaves_a_later_release_of_another_task_intact(instructor, task, course):
    ratings_import = import_rows(instructor, [*ROWS, ("t1", "p0", "guest", 5)])
    release = release_marks(course, marksheet_ids=[get_latest_marksheet(task).pk], actor=instructor.user)
    expected_grades = list(release.course_grades.order_by("pk").values())
    undo_import(instructor, ratings_import)
    assert list(course.tasks.all()) == [task]
    assert list(release.course_grades.order_by("pk").values()) == expected_grades
    assert build_ratings_archive(release, pseudonymous=False).startswith(b"PK")


def test_released_import_cannot_be_undone(instructor, course):
    ratings_import = import_rows(instructor, ROWS)
    job = request_import_undo(ratings_import, actor=instructor.user)
    release_marks(course, marksheet_ids=[get_releasable_marksheets(course).get().pk], actor=instructor.user)
    expected_state = get_stored_state(course)
    run_job(job.pk)
    job.refresh_from_db()
    run_jobs()
    assert "have been released" in job.error and get_stored_state(course) == expected_state
    with pytest.raises(ActionError, match="have been released"):
        request_import_undo(ratings_import, actor=instructor.user)


def test_imports_of_one_task_are_undone_newest_first(instructor, course):
    expected_state = get_stored_state(course)
    first, second = import_rows(instructor, ROWS), import_rows(instructor, build_rating_rows(shift=1))
    # An import that changes nothing leaves nothing to undo.
    assert import_rows(instructor, build_rating_rows(shift=1)) == second
    with pytest.raises(ActionError, match="Undo that one first"):
        request_import_undo(first, actor=instructor.user)
    undo_import(instructor, second)
    undo_import(instructor, first)
    assert get_stored_state(course) == expected_state


def test_undo_keeps_staff_marks_and_appeals_on_the_reports_that_it_rated(instructor, course, learners):
    import_rows(instructor, ROWS)
    release_all_marks(instructor)
    task, authors = course.tasks.get(), learners[:3]
    marked_before, marked_after, appellant = authors
    set_staff_mark(task, author=marked_before, score=2, actor=instructor.user)
    ratings_import = import_rows(instructor, [("t1", author.email, "p0", 5) for author in authors])
    assert task.authorships.submitted().filter(member__in=authors).count() == 3
    set_staff_mark(task, author=marked_after, score=4, actor=instructor.user)
    appeal = create_appeal(task=task, author=appellant, text="Why?")
    undo_import(instructor, ratings_import)
    assert not task.authorships.submitted().filter(member__in=authors).exists()
    marks = get_marks_by_member(task)
    assert [marks[author.pk].report_mark_or_empty.staff_score for author in authors] == [2, 4, None]
    assert appellant.appeals.get() == appeal


def test_undo_leaves_no_report_of_a_removed_member_in_a_proposal(instructor, course, learners):
    task = make_proposed_task(course)
    ratings_import = import_rows(instructor, ROWS)
    assert task.reports.count() == len(learners) + 6
    undo_import(instructor, ratings_import)
    assert {report.author for report in task.reports.all()} == set(learners)
    assert {review.report.author for review in task.reviews.all()} == set(learners)
