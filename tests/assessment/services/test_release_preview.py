"""A release changes exactly what its preview showed."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from assessment.selectors.anonymized import get_feedback
from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.release_preview import CourseResult, OutdatedPreviewError, compute_release_preview
from assessment.selectors.releases import get_latest_release, get_releasable_marksheets
from assessment.services import releases
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import (
    override_points,
    recompute_released_marks,
    reopen_review,
    restore_review,
    set_comment_hidden,
    set_staff_mark,
    void_review,
)
from assessment.services.releases import release_marks
from assessment.services.reviews import submit_review
from assessment.services.tasks import update_task
from assessment.services.votes import vote_on_comment
from courses.exceptions import ActionError
from courses.models import Course
from courses.services.members import withdraw_member
from tests.support.factories import make_rated_task, run_jobs
from tests.support.pages import create_signed_in_client, load_form, parse_form
from tests.support.results import get_marks_by_member, release_all_marks


@pytest.fixture
def course(course):
    course.credit_weight = 20
    course.save()
    return course


@pytest.fixture
def released_task(task, instructor):
    release_all_marks(instructor)
    return task


def get_preview(course, *tasks):
    run_jobs()
    return compute_release_preview(course, marksheet_ids=[get_latest_marksheet(task).pk for task in tasks])


def get_course_results(course):
    rows = get_latest_release(course).course_grades.values_list("member", *CourseResult._fields)
    return {row[0]: CourseResult(*row[1:]) for row in rows}


def release_and_verify_preview(instructor, *tasks):
    """Release `tasks`, assert that the grades changed as previewed, and return the preview."""
    course = instructor.course
    preview, before = get_preview(course, *tasks), get_course_results(course)
    marksheet_ids = [changes.marksheet.pk for changes in preview.tasks]
    release_marks(
        course, marksheet_ids=marksheet_ids, actor=instructor.user, expected_version=preview.version
    )
    after = get_course_results(course)
    changed_grades = {
        pk: (before.get(pk), after.get(pk)) for pk in before | after if before.get(pk) != after.get(pk)
    }
    assert changed_grades == {pk: (change.before, change.after) for pk, change in preview.grades.items()}
    return preview


def get_regraded_ids(preview):
    return {pk for pk, change in preview.grades.items() if change.affects("grade", "credit")}


def rewrite_review(review, instructor, comment):
    reopen_review(review, until=timezone.now() + timedelta(days=1), actor=instructor.user)
    submit_review(review=review, levels=[round(review.score)], comment=comment)


def get_comment_votes(task, author):
    return {comment.text: comment.helpful for comment in get_feedback(task, author).comments}


def test_a_correction_ignores_unreleased_tasks_votes_and_a_new_credit_weight(course, learners, instructor):
    task = make_rated_task(course, learners)
    # Three identical scores are too few to lower a rater's accuracy. The second task adds the evidence.
    task.reviews.filter(rater=learners[2]).update(score=3)
    invalidate_marks(task)
    release_all_marks(instructor)
    unreleased_task = make_rated_task(course, learners[::-1], rater_count=5)
    unreleased_task.reviews.filter(rater=learners[2]).update(score=3)
    invalidate_marks(unreleased_task)
    task.reviews.update(helpful=True)
    task.reviews.filter(rater=learners[4]).update(helpful=False)
    Course.objects.update(credit_weight=50)
    set_staff_mark(task, author=learners[0], score=5, actor=instructor.user)

    assert get_regraded_ids(release_and_verify_preview(instructor, task)) == {learners[0].pk}
    assert get_latest_release(course).credit_weight == 20

    credit = get_course_results(course)[learners[2].pk].credit
    assert release_and_verify_preview(instructor).grades[learners[4].pk].affects("credit")
    assert get_latest_release(course).credit_weight == 50
    assert get_course_results(course)[learners[2].pk].credit == credit
    release_and_verify_preview(instructor, unreleased_task)
    assert get_course_results(course)[learners[2].pk].credit < credit


def test_voiding_a_released_review_regrades_only_its_author_and_rater(released_task, learners, instructor):
    review = released_task.reviews.filter(report__authors=learners[3]).earliest("score")
    void_review(review, reason="Wrong report", actor=instructor.user)
    assert get_regraded_ids(release_and_verify_preview(instructor, released_task)) == {
        review.report.author.pk,
        review.rater_id,
    }


def test_updating_the_grades_adopts_estimates_of_released_corrections(released_task, learners, instructor):
    def get_ability():
        return get_latest_release(instructor.course).course_grades.get(member=learners[0]).ability

    original_ability = get_ability()
    released_task.reviews.filter(report__authors=learners[0]).update(score=5)
    invalidate_marks(released_task)
    assert get_preview(instructor.course).is_empty
    release_and_verify_preview(instructor, released_task)
    assert get_ability() == original_ability
    assert release_and_verify_preview(instructor).ability_change_count
    assert get_ability() > original_ability


def test_a_weight_change_is_previewed_with_the_grades_that_it_changes(task, course, learners, instructor):
    invalidate_marks(make_rated_task(course, learners[::-1]))
    release_all_marks(instructor)
    update_task(task=task, weight=5, actor=instructor.user)
    preview = get_preview(course, task)
    assert preview.tasks[0].points_change_count == 0 < preview.grade_change_count
    page = create_signed_in_client(instructor).get(reverse("marks", args=[task.pk])).text
    assert "weight goes from 1 to 5" in page and f"{preview.grade_change_count} course grades change" in page
    with pytest.raises(ActionError, match=f"changes to “{task}” need their own release"):
        release_marks(course, marksheet_ids=[], actor=instructor.user)
    release_and_verify_preview(instructor, task)


def test_a_recomputation_that_changes_nothing_clears_its_flag(released_task, course, learners, instructor):
    recompute_released_marks(released_task, enabled=True, actor=instructor.user)
    run_jobs()
    assert not get_releasable_marksheets(course).exists()
    set_staff_mark(released_task, author=learners[0], score=5, actor=instructor.user)
    assert set(get_preview(course, released_task).tasks[0].results) == {learners[0].pk}


def test_ranking_names_a_recomputation_and_offers_its_undo(released_task, course, learners, instructor):
    for learner in learners[:4]:
        set_staff_mark(released_task, author=learner, score=5, actor=instructor.user)
    run_jobs()
    client = create_signed_in_client(instructor)
    assert "changes only its own report" in client.get(reverse("moderation", args=[released_task.pk])).text
    assert "Recompute with the latest" in client.get(reverse("marks", args=[released_task.pk])).text
    recompute_released_marks(released_task, enabled=True, actor=instructor.user)
    assert get_preview(course, released_task).tasks[0].points_change_count > 4
    assert "Undo the recomputation" in client.get(reverse("ranking", args=[course.pk])).text


def test_ranking_releases_one_pending_task_without_the_other(released_task, course, learners, instructor):
    unmoderated_task = make_rated_task(course, learners)
    invalidate_marks(unmoderated_task)
    override_points(released_task, author=learners[0], points=99, reason="Appeal", actor=instructor.user)
    run_jobs()
    client, action = create_signed_in_client(instructor), reverse("release-marks", args=[course.pk])
    ranking = client.get(reverse("ranking", args=[course.pk])).text
    assert f'action="{action}"' not in ranking
    page = client.get(re.search(rf'href="([^"]*preview/\?task={released_task.pk})"', ranking)[1])
    assert "1 result changes" in page.text and unmoderated_task.title in page.text
    parse_form(page, containing=action).submit(client)
    assert get_feedback(released_task, learners[0]).points == 99
    assert get_feedback(unmoderated_task, learners[0]) is None


@pytest.mark.parametrize("task_id", ["0", "x", "9" * 30])
def test_the_preview_of_an_unknown_task_offers_no_release(released_task, course, instructor, task_id):
    Course.objects.update(credit_weight=50)
    page = (
        create_signed_in_client(instructor)
        .get(reverse("release-preview", args=[course.pk]), {"task": task_id})
        .text
    )
    assert "not waiting for release" in page and "Update the grades" not in page


@pytest.mark.parametrize("change", ["credit_weight", "withdrawal", "hidden_comment", "other_release"])
def test_a_release_from_an_outdated_page_is_rejected(task, course, learners, instructor, change):
    other_task = make_rated_task(course, learners)
    invalidate_marks(other_task)
    run_jobs()
    client, action = create_signed_in_client(instructor), reverse("release-marks", args=[course.pk])
    form = load_form(client, reverse("marks", args=[task.pk]), containing=action)
    if change == "credit_weight":
        Course.objects.update(credit_weight=50)
    elif change == "withdrawal":
        withdraw_member(learners[7], actor=instructor.user)
    elif change == "hidden_comment":
        set_comment_hidden(task.reviews.first(), hidden=True, actor=instructor.user)
    else:
        release_marks(course, marksheet_ids=[get_latest_marksheet(other_task).pk], actor=instructor.user)
    assert "Nothing was released" in form.submit(client, follow=True, without_staff_marks="on").text
    assert get_feedback(task, learners[0]) is None


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("change", ["staff_mark", "withdrawal"])
def test_a_release_computes_outside_its_transaction_and_verifies_inside(
    task, course, learners, instructor, monkeypatch, change
):
    def compute_then_change(*args, **kwargs):
        assert not connection.in_atomic_block
        preview = compute_release_preview(*args, **kwargs)
        if change == "staff_mark":
            set_staff_mark(task, author=learners[0], score=5, actor=instructor.user)
        else:
            withdraw_member(learners[7], actor=instructor.user)
        return preview

    monkeypatch.setattr(releases, "compute_release_preview", compute_then_change)
    with pytest.raises(OutdatedPreviewError):
        release_marks(course, marksheet_ids=[get_latest_marksheet(task).pk], actor=instructor.user)
    assert not course.releases.exists()


def test_a_rewritten_comment_and_its_vote_change_only_with_a_release(released_task, learners, instructor):
    author = learners[3]
    review = released_task.reviews.get(report__authors=author, comment="Remark 1.")
    for comment in get_feedback(released_task, author).comments:
        vote_on_comment(task=released_task, author=author, key=comment.key, helpful=True)
    before = get_feedback(released_task, author)
    rewrite_review(review, instructor, "Rewritten.")
    run_jobs()
    assert get_feedback(released_task, author) == before

    changes = release_and_verify_preview(instructor, released_task).tasks[0]
    assert (changes.points_change_count, changes.comment_change_count) == (0, 1)
    assert changes.results[author.pk].after.comments[review.pk] == "Rewritten."
    assert get_comment_votes(released_task, author) == {
        "Rewritten.": None,
        "Remark 2.": True,
        "Remark 3.": True,
    }
    rewrite_review(review, instructor, "")
    assert "Rewritten." in get_comment_votes(released_task, author)


def test_a_voided_comment_does_not_reappear_when_its_review_is_rewritten(released_task, learners, instructor):
    review = released_task.reviews.get(report__authors=learners[3], comment="Remark 1.")
    void_review(review, reason="Rude", actor=instructor.user)
    rewrite_review(review, instructor, "Polite.")
    assert set(get_comment_votes(released_task, learners[3])) == {"Remark 2.", "Remark 3."}
    release_and_verify_preview(instructor, released_task)
    assert set(get_comment_votes(released_task, learners[3])) == {"Polite.", "Remark 2.", "Remark 3."}


def test_a_voided_and_reopened_review_can_be_restored(released_task, learners, instructor):
    review, before = (
        released_task.reviews.filter(report__authors=learners[3])[0],
        get_marks_by_member(released_task),
    )
    void_review(review, reason="By mistake", actor=instructor.user)
    reopen_review(review, until=timezone.now() + timedelta(days=1), actor=instructor.user)
    assert (
        "Count it again"
        in create_signed_in_client(instructor).get(reverse("staff-review", args=[review.pk])).text
    )
    restore_review(review, actor=instructor.user)
    assert get_marks_by_member(released_task) == before
    assert review.comment in get_comment_votes(released_task, learners[3])
