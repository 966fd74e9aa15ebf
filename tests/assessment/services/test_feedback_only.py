"""Feedback-only tasks: their release, by hand and on closing, and changing `is_graded`."""

import pytest

from assessment.jobs.scheduler import process_feedback_releases
from assessment.models import Review, Task
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.exports import build_gradebook, build_ranking_table
from assessment.selectors.feedback_releases import get_due_feedback_marksheets, get_feedback_release_blocker
from assessment.selectors.marks import get_latest_marksheet, get_released_marksheet
from assessment.selectors.release_preview import compute_release_preview
from assessment.selectors.releases import get_release_marksheets
from assessment.selectors.staff_actions import get_next_task_action
from assessment.services.accommodations import set_extension
from assessment.services.appeals import create_appeal
from assessment.services.feedback_releases import release_due_feedback
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import reopen_review, set_staff_mark, void_review
from assessment.services.notifications import build_result_messages
from assessment.services.reports import submit_report
from assessment.services.staff_reviews import claim_report, submit_staff_review
from assessment.services.task_states import close_task
from assessment.services.tasks import update_task
from courses.exceptions import ActionError
from courses.models import Course, Mail
from courses.services.members import withdraw_member
from peerassess.lti.models import Platform
from tests.support.api import ApiTestClient
from tests.support.factories import get_time_in_hours, make_rated_task, make_task, run_jobs
from tests.support.marking import get_report, make_staff_only_task, mark_report
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import release_all_marks


def make_marked_task(course, learners, **fields):
    task = make_rated_task(course, learners, **fields)
    invalidate_marks(task)
    run_jobs()
    return task


def make_draft_task(course, learners, **fields):
    # Reversed, so that its marks differ from those of the graded task.
    return make_marked_task(course, learners[::-1], title="First draft", is_graded=False, **fields)


def get_grades(release):
    return [row | {"id": 0, "release_id": 0} for row in release.course_grades.order_by("member").values()]


def test_first_release_of_feedback_gives_no_score_and_no_grade(course, instructor, learners, api):
    draft = make_draft_task(course, learners)

    release = release_all_marks(instructor)

    feedback = get_feedback(draft, learners[0])
    assert feedback.comments and (feedback.points, feedback.mark) == (None, None)
    assert get_grades(release) == [] and api.get_results(f"courses/{course.pk}/ranking/") == []
    ApiTestClient(learners[0]).expect_error(404, "GET", f"courses/{course.pk}/mine/grade/")
    page = get_response_text(create_signed_in_client(learners[0]).get(build_url("my-course", course.pk)))
    assert "Feedback released" in page and "%" not in page and "Grade so far" not in page
    staff_client = create_signed_in_client(instructor)
    assert "The ranking appears once" in get_response_text(staff_client.get(build_url("ranking", course.pk)))
    assert "First draft" in get_response_text(staff_client.get(build_url("release", course.pk, 1)))
    assert api("GET", f"courses/{course.pk}/releases/1/exports/ranking/")
    with pytest.raises(ActionError, match="no mark to appeal"):
        create_appeal(task=draft, author=learners[0], text="Why?")


def test_grades_rankings_gradebooks_and_passback_leave_it_out(course, instructor, learners, api, task):
    draft = make_draft_task(course, learners)

    release = release_all_marks(instructor)

    points = dict(get_released_marksheet(task).marks.values_list("member", "points"))
    assert dict(release.course_grades.values_list("member", "task_average")) == points
    assert set(release.course_grades.values_list("required_review_count", flat=True)) == {3}
    assert not any("First draft" in column for column in build_ranking_table(release))
    assert b"First draft" not in build_gradebook(release, lms="canvas").data
    assert {len(row["marks"]) for row in api.get_results(f"courses/{course.pk}/ranking/")} == {1}
    platform = Platform.objects.create(name="LMS", issuer="https://lms.invalid", client_id="1")
    platform.links.create(course=course, deployment_id="1", context_id="1")
    client = create_signed_in_client(instructor)
    assert client.get(build_url("lms-marks", course.pk, task.pk)).status_code == 200
    assert client.post(build_url("lms-marks", course.pk, draft.pk), {"release": 1}).status_code == 404


def test_release_on_close_takes_effect_once_and_changes_nothing_else(
    course, instructor, learners, task, settings
):
    first_release = release_all_marks(instructor)
    # Each of these would change a grade in an ordinary release.
    Course.objects.filter(pk=course.pk).update(credit_weight=50)
    task.reviews.update(helpful=False)
    set_staff_mark(task, author=learners[0], score=5, actor=instructor.user)
    withdraw_member(learners[1], actor=instructor.user)
    unreleased_task = make_marked_task(course, learners)
    draft = make_draft_task(course, learners, release_on_close=True)
    stale_marksheet, settings.MAIL_ENABLED = get_due_feedback_marksheets().get(), True

    for _ in range(2):
        process_feedback_releases()
    assert release_due_feedback(stale_marksheet) is None
    run_jobs()

    release = course.releases.latest()
    assert (release.number, release.created_by) == (2, None)
    assert get_grades(release) == get_grades(first_release)
    assert release.credit_weight == first_release.credit_weight
    assert release.analysis_run == first_release.analysis_run
    assert get_release_marksheets(release) == get_release_marksheets(first_release)
    assert get_released_marksheet(draft) and not get_released_marksheet(unreleased_task)
    assert Mail.objects.filter(member=learners[0], subject__contains="First draft").count() == 1

    void_review(draft.reviews.first(), reason="Off topic", actor=instructor.user)
    run_jobs()
    process_feedback_releases()
    assert course.releases.count() == 2


def test_release_on_close_waits_for_a_report_without_reviews(course, instructor, learners):
    draft = make_draft_task(course, learners, release_on_close=True)
    for review in Review.objects.filter_by_authors(draft, learners[:1]):
        void_review(review, reason="Off topic", actor=instructor.user)
    # The marksheet is out of date until the job has run.
    process_feedback_releases()
    run_jobs()
    process_feedback_releases()
    assert not course.releases.exists()
    assert get_feedback_release_blocker(get_latest_marksheet(draft)) == "1 report has no review."
    assert "waiting for a staff mark" in get_next_task_action(draft).description

    set_staff_mark(draft, author=learners[0], score=3, actor=instructor.user)
    run_jobs()
    process_feedback_releases()

    assert get_released_marksheet(draft)


def test_release_on_close_waits_for_a_staff_review_of_the_latest_version(course, instructor, learners):
    draft = make_staff_only_task(course, learners[:1], is_graded=False, release_on_close=True)
    report = get_report(draft, learners[0])
    mark_report(report, instructor, 2, "Too short.")
    set_extension(task=draft, member=learners[0], submit_by=get_time_in_hours(1), review_by=None, actor=None)
    submit_report(task=draft, author=learners[0], text="Rewritten.")
    close_task(task=draft, actor=None)
    run_jobs()
    process_feedback_releases()
    assert not course.releases.exists()
    assert "replaced after staff marked" in get_feedback_release_blocker(get_latest_marksheet(draft))

    submit_staff_review(review=claim_report(report, marker=instructor), levels=[4], comment="Complete.")
    run_jobs()
    process_feedback_releases()

    assert get_feedback(draft, learners[0]).staff_comment == "Complete."


def test_release_on_close_waits_for_an_extension_granted_after_closing(course, learners):
    draft = make_draft_task(course, learners, release_on_close=True)
    review = draft.reviews.first()
    draft.reviews.filter(pk=review.pk).update(status=Review.Status.STARTED)
    extension = {"task": draft, "member": review.rater, "submit_by": None, "actor": None}
    set_extension(review_by=get_time_in_hours(500), **extension)
    process_feedback_releases()
    assert not course.releases.exists()

    set_extension(review_by=None, **extension)
    process_feedback_releases()

    assert get_released_marksheet(draft)


def test_release_on_close_waits_for_a_reopened_review(course, instructor, learners):
    draft = make_draft_task(course, learners, release_on_close=True)
    reopen_review(draft.reviews.first(), until=get_time_in_hours(5), actor=instructor.user)
    run_jobs()

    process_feedback_releases()

    assert not course.releases.exists() and "reopened" in get_next_task_action(draft).description


def test_release_on_close_waits_if_nothing_was_submitted(course, learners):
    draft = make_task(course, Task.State.CLOSED, is_graded=False, release_on_close=True)
    invalidate_marks(draft)
    run_jobs()

    process_feedback_releases()

    assert not course.releases.exists() and "Nobody" in get_next_task_action(draft).description


@pytest.mark.parametrize("fields", [{"is_graded": True}, {"release_on_close": False}])
def test_release_on_close_rechecks_the_settings(course, instructor, learners, fields):
    draft = make_draft_task(course, learners, release_on_close=True)
    marksheet = get_due_feedback_marksheets().get()
    update_task(task=draft, actor=instructor.user, **fields)

    assert release_due_feedback(marksheet) is None
    run_jobs()
    process_feedback_releases()
    assert not course.releases.exists()


def test_archived_course_releases_nothing(course, learners):
    make_draft_task(course, learners, release_on_close=True)
    Course.objects.filter(pk=course.pk).update(archived_at=get_time_in_hours(0))

    process_feedback_releases()

    assert not course.releases.exists()


def test_mail_does_not_disclose_a_change_to_feedback_only_points(course, instructor, learners):
    draft = make_draft_task(course, learners)
    release_all_marks(instructor)
    previous_points = get_released_marksheet(draft).marks.get(member=learners[1]).points

    update_task(task=draft, actor=instructor.user, lowest_points=50)
    review = draft.reviews.filter(report__authors=learners[0]).first()
    void_review(review, reason="Off topic", actor=instructor.user)
    release_all_marks(instructor)

    marksheet = get_released_marksheet(draft)
    assert marksheet.marks.get(member=learners[1]).points != previous_points
    (message,) = build_result_messages(marksheet)
    assert message.member == learners[0] and "Your feedback for “First draft” has changed" in message.body


def test_changing_is_graded_needs_a_release_and_keeps_earlier_ones(course, instructor, learners, settings):
    draft = make_draft_task(course, learners, release_on_close=True)
    process_feedback_releases()
    settings.MAIL_ENABLED = True

    update_task(task=draft, actor=instructor.user, is_graded=True)
    run_jobs()
    assert get_feedback(draft, learners[0]).points is None
    preview = compute_release_preview(course, marksheet_ids=[get_latest_marksheet(draft).pk])
    assert preview.grade_change_count == len(learners) and not preview.is_feedback_only
    graded_release = release_all_marks(instructor)
    run_jobs()
    grades = get_grades(graded_release)
    assert get_feedback(draft, learners[0]).points == grades[0]["task_average"] > 0
    assert Mail.objects.filter(member=learners[0], subject__contains="First draft").count() == 1

    update_task(task=draft, actor=instructor.user, is_graded=False)
    run_jobs()
    process_feedback_releases()
    assert course.releases.count() == 2 and get_feedback(draft, learners[0]).points is not None
    preview = compute_release_preview(course, marksheet_ids=[get_latest_marksheet(draft).pk])
    assert preview.grade_change_count == len(learners)
    assert get_grades(release_all_marks(instructor)) == []
    assert get_grades(graded_release) == grades and len(get_release_marksheets(graded_release)) == 1
