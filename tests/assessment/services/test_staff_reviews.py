import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import IntegrityError, connection
from django.utils import timezone

from assessment.models import MarkingClaim, Review, StaffMark, Task
from assessment.selectors.marking_queue import MarkingQueue
from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.progress import get_task_progress
from assessment.selectors.release_preview import compute_release_preview
from assessment.selectors.staff_reviews import get_report_for_marker
from assessment.services.accommodations import set_excused, set_extension
from assessment.services.moderation import set_staff_mark
from assessment.services.reports import submit_report
from assessment.services.staff_reviews import (
    claim_next_report,
    claim_report,
    save_staff_draft,
    submit_staff_review,
)
from assessment.services.task_states import close_task, reopen_task
from courses.exceptions import ActionError
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.api import ApiTestClient
from tests.support.factories import get_time_in_hours, run_jobs
from tests.support.marking import get_report, make_staff_only_task, mark_report
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import get_marks_by_member, release_all_marks
from tests.support.terms import dump_database_rows


@pytest.fixture
def report(task, learners):
    return get_report(task, learners[0])


def read_result(task, learner):
    return get_response_text(create_signed_in_client(learner).get(build_url("my-task", task.pk)))


def test_a_staff_review_sets_the_mark_and_is_no_peer_rating(task, report, learners, assistant, api):
    progress, ratings = get_task_progress(task), get_marks_by_member(task)[learners[0].pk].report_mark.ratings
    revision = mark_report(report, assistant, 4)
    assert mark_report(report, assistant, 4) == revision
    mark = get_marks_by_member(task)[learners[0].pk]
    assert (mark.status, mark.points, len(mark.report_mark.ratings)) == ("staff", 80, len(ratings))
    assert get_task_progress(task) == progress
    assert task.course.audit_entries.filter(message__code="staff_review.submitted").count() == 1
    assert not MarkingClaim.objects.exists()
    api.expect_error(404, "GET", f"reviews/{revision.review_id}/")


def test_feedback_is_previewed_and_frozen_by_a_release(task, report, learners, instructor):
    release_all_marks(instructor)
    mark_report(report, instructor, 4, "First wording.")
    run_jobs()
    assert "First wording." not in read_result(task, learners[0])
    release_all_marks(instructor)
    mark_report(report, instructor, 4, "Second wording.")
    run_jobs()
    result = read_result(task, learners[0])
    assert "First wording." in result and "Second wording." not in result and instructor.name not in result
    (changes,) = compute_release_preview(task.course, marksheet_ids=[get_latest_marksheet(task).pk]).tasks
    assert (changes.points_change_count, changes.comment_change_count) == (0, 1)
    release_all_marks(instructor)
    assert "Second wording." in read_result(task, learners[0])
    assert "Second wording." in str(ApiTestClient(learners[0])("GET", f"tasks/{task.pk}/mine/result/"))
    assert "wording." not in read_result(task, learners[1])


def test_markers_get_different_reports(task, instructor, assistant):
    first, second = (
        claim_next_report(MarkingQueue(task), marker=marker) for marker in (instructor, assistant)
    )
    assert first != second
    assert claim_next_report(MarkingQueue(task), marker=assistant) == second
    with pytest.raises(ActionError, match=instructor.name):
        claim_report(first, marker=assistant)
    with pytest.raises(IntegrityError):
        MarkingClaim.objects.create(report=first, marker=assistant, expires_at=timezone.now())


def test_a_claim_expires_and_a_draft_renews_it(task, instructor, assistant):
    report = claim_next_report(MarkingQueue(task), marker=instructor)
    review = report.reviews.get(rater=instructor)
    MarkingClaim.objects.update(expires_at=timezone.now())
    save_staff_draft(review=review, levels=[2], comment="Unfinished")
    assert claim_next_report(MarkingQueue(task), marker=assistant) != report
    MarkingClaim.objects.update(expires_at=timezone.now())
    mark_report(report, assistant, 5)
    with pytest.raises(ActionError, match="has marked"):
        submit_staff_review(review=review, levels=[2], comment="Unfinished")


def test_skipping_releases_a_claim_unless_it_has_a_draft(task, instructor):
    queue = MarkingQueue(task)
    first = claim_next_report(queue, marker=instructor)
    second = claim_next_report(queue, marker=instructor, current=first)
    save_staff_draft(review=second.reviews.get(rater=instructor), levels=[2])
    third = claim_next_report(queue, marker=instructor, current=second)
    assert [first.pk, second.pk, third.pk] == queue.required_ids[:3]
    assert set(MarkingClaim.objects.values_list("report", flat=True)) == {second.pk, third.pk}


def test_a_take_over_keeps_the_other_markers_draft(report, instructor, assistant):
    review = claim_report(report, marker=assistant)
    save_staff_draft(review=review, levels=[2], comment="Unfinished")
    claim_report(report, marker=instructor, take_over=True)
    for write in save_staff_draft, submit_staff_review:
        with pytest.raises(ActionError, match="is marking"):
            write(review=review, levels=[1])
    mark_report(report, instructor, 5)
    assert Review.objects.get(pk=review.pk).draft["comment"] == "Unfinished"
    assert StaffMark.objects.get().score == 5


def test_a_repeated_submission_does_not_replace_a_later_mark(report, instructor, assistant):
    review = mark_report(report, assistant, 2).review
    claim_report(report, marker=instructor, take_over=True)
    mark_report(report, instructor, 5)
    with pytest.raises(ActionError, match="has marked"):
        submit_staff_review(review=review, levels=[2])
    claim_report(report, marker=assistant, take_over=True)
    submit_staff_review(review=review, levels=[2])
    assert StaffMark.objects.get().score == 2


def test_a_number_is_not_overwritten_unseen_and_keeps_the_feedback(
    task, report, learners, instructor, assistant
):
    review = claim_report(report, marker=assistant)
    set_staff_mark(task, author=learners[0], score=3.5, actor=instructor.user)
    with pytest.raises(ActionError, match="as a number"):
        submit_staff_review(review=review, levels=[2], comment="Cite more.")
    claim_report(report, marker=assistant, take_over=True)
    submit_staff_review(review=review, levels=[2], comment="Cite more.")
    set_staff_mark(task, author=learners[0], score=3.5, actor=instructor.user)
    release_all_marks(instructor)
    assert get_marks_by_member(task)[learners[0].pk].points == 70
    assert "Cite more." in read_result(task, learners[0])


def test_a_replaced_report_returns_to_the_queue(course, learners, instructor):
    task = make_staff_only_task(course, learners[:1])
    report = get_report(task, learners[0])
    mark_report(report, instructor, 2)
    assert MarkingQueue(task).pending_ids == []
    set_extension(task=task, member=learners[0], submit_by=get_time_in_hours(1), review_by=None, actor=None)
    submit_report(task=task, author=learners[0], text="Rewritten.")
    assert MarkingQueue(task).pending_ids == [report.pk]
    close_task(task=task, actor=instructor.user)
    run_jobs()
    text = get_response_text(create_signed_in_client(instructor).get(build_url("marks", task.pk)))
    assert "1 report was replaced after staff marked it" in text
    review = claim_report(report, marker=instructor)
    key = get_report_for_marker(report, review, build_file_url=str).key
    submit_staff_review(review=review, levels=[2], report_key=key)
    assert MarkingQueue(task).pending_ids == []


def test_a_number_for_a_replaced_report_is_not_overwritten_without_a_take_over(
    course, learners, instructor, assistant
):
    task = make_staff_only_task(course, learners[:1])
    report = get_report(task, learners[0])
    mark_report(report, assistant, 2)
    set_extension(task=task, member=learners[0], submit_by=get_time_in_hours(1), review_by=None, actor=None)
    submit_report(task=task, author=learners[0], text="Rewritten.")
    set_staff_mark(task, author=learners[0], score=4.5, actor=instructor.user)
    assert MarkingQueue(task).pending_ids == []
    with pytest.raises(ActionError, match="as a number"):
        claim_report(report, marker=assistant)


def test_an_excused_author_leaves_the_queue(task, report, learners, instructor):
    review = claim_report(report, marker=instructor)
    set_excused(task=task, member=learners[0], excused=True, actor=instructor.user)
    with pytest.raises(ActionError, match="excused"):
        submit_staff_review(review=review, levels=[2])
    queue = MarkingQueue(task)
    assert report.pk not in queue.required_ids + queue.optional_ids


def test_a_staff_review_survives_reopening(task, report, learners, instructor):
    mark_report(report, instructor, 2)
    reopen_task(task=task, review_by=get_time_in_hours(9), actor=instructor.user)
    run_jobs()
    assert task.state == Task.State.REVIEWING
    close_task(task=task, actor=instructor.user)
    assert get_marks_by_member(task)[learners[0].pk].points == 40
    assert report.reviews.get(rater=instructor).status == Review.Status.SUBMITTED


def test_staff_reviews_are_exported_and_erased(task, report, learners, instructor, assistant):
    mark_report(report, assistant, 2, "Distinctive remark.")
    review = claim_report(report, marker=assistant)
    release_all_marks(instructor)
    for member in assistant, learners[0]:
        file = io.BytesIO()
        export_personal_data(DataSubject.from_member(member), output_file=file, actor=instructor.user)
        assert b"Distinctive remark." in zipfile.ZipFile(file).read("data.json")
    erase_personal_data(DataSubject.from_member(learners[0]), actor=instructor.user)
    assert "Distinctive" not in str(dump_database_rows())
    with pytest.raises(ActionError, match="erased"):
        submit_staff_review(review=review, levels=[2], comment="Distinctive remark.")


@pytest.mark.django_db(transaction=True)
def test_concurrent_claims_get_different_reports(task, instructor, assistant):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite serializes writers.")
    barrier = Barrier(2)

    def claim_with_own_connection(marker):
        with closing(connection):
            queue = MarkingQueue(Task.objects.get(pk=task.pk))
            assert queue.pending_ids
            barrier.wait(timeout=60)
            return claim_next_report(queue, marker=marker).pk

    with ThreadPoolExecutor(2) as pool:
        report_ids = set(pool.map(claim_with_own_connection, [instructor, assistant]))
    assert report_ids == set(MarkingQueue(task).required_ids[:2])


def test_an_uploaded_number_keeps_the_feedback(task, report, learners, instructor, api):
    revision = mark_report(report, instructor, 2, "Cite more.")
    file = SimpleUploadedFile(
        "marks.csv", f"task,author,score\n{task.title},{learners[0].email},3\n".encode()
    )
    api("POST", f"courses/{task.course_id}/staff-marks/import/", file=file)
    assert StaffMark.objects.values_list("score", "revision").get() == (3, revision.pk)
