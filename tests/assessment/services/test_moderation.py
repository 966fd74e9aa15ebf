import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from assessment.models import Review, StaffMark, TaskAccommodation
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.moderation import get_moderation_queue
from assessment.services.appeals import create_appeal
from assessment.services.moderation import (
    override_points,
    reopen_review,
    restore_review,
    set_comment_hidden,
    set_staff_mark,
    void_review,
)
from assessment.services.reviews import submit_review
from courses.exceptions import ActionError
from courses.models import Member, Role
from tests.support.factories import make_course, make_member
from tests.support.pages import create_signed_in_client
from tests.support.results import get_marks_by_member, recompute_task_marks, release_all_marks


def test_staff_marks_replace_their_reports_and_calibrate_the_rest(task, learners, assistant):
    before = get_marks_by_member(task)
    for learner in learners[4:]:
        url = reverse("staff-mark", args=[task.pk, learner.pk])
        create_signed_in_client(assistant).post(
            url, {"score": round(before[learner.pk].report_mark.mark - 1.5, 1)}
        )
    after = recompute_task_marks(task)
    assert (after[learners[7].pk].status, after[learners[7].pk].report_mark.mark) == (
        "staff",
        round(before[learners[7].pk].report_mark.mark - 1.5, 1),
    )
    assert after[learners[3].pk].report_mark.mark < before[learners[3].pk].report_mark.mark
    assert task.course.audit_entries.filter(actor=assistant.user).count() == 4


@pytest.mark.parametrize("score", ["0", "5.5", "nan", "three"])
def test_a_staff_mark_outside_the_scale_is_rejected_and_kept_in_the_form(task, learners, instructor, score):
    page = create_signed_in_client(instructor).post(
        reverse("staff-mark", args=[task.pk, learners[0].pk]), {"score": score}
    )
    assert 'role="alert"' in page.text and f'value="{score}"' in page.text
    assert not StaffMark.objects.filter(report__task=task).exists()


def test_only_the_courses_learners_can_be_marked(task, instructor):
    for outsider in instructor, make_member(make_course()):
        with pytest.raises(ActionError, match="learners of this course"):
            set_staff_mark(task, author=outsider, score=3, actor=instructor.user)


def test_an_override_needs_a_reason_changes_no_other_mark_and_can_be_removed(task, learners, instructor):
    before = {member_id: mark.points for member_id, mark in get_marks_by_member(task).items()}
    client, url = create_signed_in_client(instructor), reverse("override", args=[task.pk, learners[1].pk])
    assert "required" in client.post(url, {"points": 0, "reason": " "}).text
    client.post(url, {"points": 0, "reason": "Copied"})
    assert {member_id: mark.points for member_id, mark in recompute_task_marks(task).items()} == {
        **before,
        learners[1].pk: 0,
    }
    assert task.course.audit_entries.get().reason == "Copied"
    client.post(url, {"remove": ""})
    assert {member_id: mark.points for member_id, mark in get_marks_by_member(task).items()} == before


def test_a_voided_review_is_kept_but_does_not_count_until_restored(task, learners, instructor):
    review, before = (
        task.reviews.filter(report__authors=learners[2]).first(),
        get_marks_by_member(task)[learners[2].pk],
    )
    for _ in range(2):
        void_review(review, reason="Wrong report", actor=instructor.user)
    marks = get_marks_by_member(task)
    assert (
        marks[learners[2].pk].report_mark.rating_count,
        marks[review.rater_id].completed_review_count,
    ) == (2, 2)
    assert review.revisions.count() == task.course.audit_entries.count() == 1
    restore_review(review, actor=instructor.user)
    assert get_marks_by_member(task)[learners[2].pk].report_mark.mark == before.report_mark.mark


def test_a_reopened_review_can_be_corrected_with_its_history_kept(task, learners, instructor):
    review = task.reviews.filter(report__authors=learners[0]).first()
    with pytest.raises(ActionError):
        submit_review(review=review, levels=[5], comment="Corrected")
    reopen_review(review, until=timezone.now() + timedelta(days=1), actor=instructor.user)
    submit_review(review=review, levels=[5], comment="Corrected")
    assert [review.pk, 5] in [
        rating[:2] for rating in get_marks_by_member(task)[learners[0].pk].report_mark.ratings
    ]
    page = create_signed_in_client(instructor).get(reverse("staff-review", args=[review.pk])).text
    assert "Corrected" in page and "Remark" in page


def test_the_time_of_a_reopening_is_in_the_course_time_zone(task, instructor):
    review = task.reviews.first()
    create_signed_in_client(instructor).post(
        reverse("review-reopen", args=[review.pk]), {"until": "2090-01-10T12:00"}
    )
    assert Review.objects.get(pk=review.pk).reopened_until.isoformat() == "2090-01-10T11:00:00+00:00"


def test_hiding_a_comment_is_immediate_and_keeps_its_rating(task, learners, instructor):
    release_all_marks(instructor)
    set_comment_hidden(
        task.reviews.filter(report__authors=learners[0]).first(), hidden=True, actor=instructor.user
    )
    feedback = get_feedback(task, learners[0])
    assert (len(feedback.comments), len(feedback.ratings)) == (2, 3)


def test_the_queue_starts_with_reports_that_have_no_mark_and_omits_staff_marked_ones(
    task, learners, instructor
):
    task.reviews.filter(report__authors=learners[5]).update(status="assigned", score=None)
    recompute_task_marks(task)
    queue = [mark.member_id for mark in get_moderation_queue(get_latest_marksheet(task))]
    assert queue[0] == learners[5].pk
    url = reverse("staff-mark", args=[task.pk, queue[0]])
    assert create_signed_in_client(instructor).post(url, {"score": 3, "next": ""}).url == reverse(
        "report", args=[task.pk, queue[1]]
    )


def test_an_appeal_is_answered_once_and_the_learner_reads_the_answer(task, learners, instructor, assistant):
    release_all_marks(instructor)
    appeal = create_appeal(task=task, author=learners[0], text="Too <b>low</b>")
    assert (
        "Too &lt;b&gt;low"
        in create_signed_in_client(assistant).get(reverse("appeals", args=[task.course_id])).text
    )
    url = reverse("appeal-answer", args=[appeal.pk])
    create_signed_in_client(assistant).post(url, {"answer": "The mark stands."})
    second_response = create_signed_in_client(instructor).post(url, {"answer": "My own answer"}).text
    assert "answered meanwhile" in second_response and "My own answer" in second_response
    assert (
        "The mark stands."
        in create_signed_in_client(learners[0]).get(reverse("my-task", args=[task.pk])).text
    )


def test_skipped_reports_do_not_return_to_the_front_of_the_queue(task, learners, assistant):
    client, queue = (
        create_signed_in_client(assistant),
        [mark.member for mark in get_moderation_queue(get_latest_marksheet(task))],
    )
    page = client.get(reverse("report", args=[task.pk, queue[0].pk]))
    page = client.get(page.context["skip_url"])
    assert page.context["author"] == queue[1]
    action = re.search(r'action="([^"]*staff-mark/[^"]*)"', page.text)[1]
    page = client.post(action, {"score": 3, "next": ""}, follow=True)
    for expected_author in queue[2:]:
        assert page.context["author"] == expected_author
        page = client.get(page.context["skip_url"])
    assert page.request["PATH_INFO"] == reverse("moderation", args=[task.pk])
    assert StaffMark.objects.filter(report__task=task).get().report.author == queue[1]


def test_a_staff_mark_that_would_not_count_is_rejected(task, learners, instructor):
    set_staff_mark(task, author=learners[0], score=4, actor=instructor.user)
    override_points(task, author=learners[0], points=10, reason="Late", actor=instructor.user)
    TaskAccommodation.objects.create(task=task, member=learners[1], excused=True)
    for learner, expected_error in (learners[0], "overridden"), (learners[1], "excused"):
        page = create_signed_in_client(instructor).post(
            reverse("staff-mark", args=[task.pk, learner.pk]), {"score": 2}
        )
        assert expected_error in page.context["staff_form"].non_field_errors()[0]
    set_staff_mark(task, author=learners[0], score=None, actor=instructor.user)
    assert not StaffMark.objects.filter(report__task=task).exists()


def test_the_report_of_a_learner_who_became_an_assistant_is_read_only(task, learners, instructor, assistant):
    Member.objects.filter(pk=learners[0].pk).update(role=Role.ASSISTANT)
    client = create_signed_in_client(instructor)
    page = client.get(reverse("report", args=[task.pk, learners[0].pk])).text
    assert "A report." in page and "Mark it yourself" not in page
    assert client.get(reverse("report", args=[task.pk, assistant.pk])).status_code == 404
