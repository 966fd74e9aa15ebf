import pytest
from django.urls import reverse
from django.utils import timezone

from assessment.models import Review, TaskAccommodation
from assessment.selectors.marks import get_latest_marksheet, get_released_mark
from assessment.selectors.releases import get_changed_course_grades, get_changed_marks
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import (
    override_points,
    recompute_released_marks,
    set_staff_mark,
    void_review,
)
from assessment.services.releases import release_marks
from courses.exceptions import ActionError
from courses.models import Mail
from courses.services.members import reinstate_member, withdraw_member
from tests.support.factories import make_rated_task, make_report, make_review, make_task, run_jobs
from tests.support.files import parse_csv_rows
from tests.support.pages import create_signed_in_client
from tests.support.results import get_marks_by_member, recompute_task_marks, release_all_marks


def get_grades_by_member(release):
    return {course_grade.member_id: course_grade for course_grade in release.course_grades.all()}


def test_the_grade_is_the_weighted_mean_of_released_points(course, learners, instructor):
    rated, excused, missing, unrated, overridden = learners[:5]
    first = make_task(course, "closed", weight=1, mark_method="mean")
    second = make_task(course, "closed", weight=3, mark_method="mean")
    for author in learners[:5]:
        make_report(first, author)
        make_review(first, author=author, rater=learners[7], score=3)
    make_report(second, rated), make_report(second, unrated)
    make_review(second, author=rated, rater=learners[7], score=5)
    TaskAccommodation.objects.create(task=second, member=excused, excused=True)
    override_points(second, author=overridden, points=40, reason="On paper", actor=instructor.user)
    invalidate_marks(first)

    release = release_all_marks(instructor)
    invalidate_marks(make_rated_task(course, learners))
    run_jobs()

    grades = [
        get_grades_by_member(release)[learner.pk]
        for learner in (rated, excused, unrated, overridden, missing)
    ]
    assert [course_grade.grade for course_grade in grades] == [90, 60, 60, 45, 15]
    assert [course_grade.rank for course_grade in grades] == [1, 2, 2, 4, 5]
    assert [course_grade.is_provisional for course_grade in grades] == [False, False, True, False, False]


def test_learners_see_nothing_before_a_release(task, learners, instructor):
    assert get_released_mark(task, learners[0]) is None
    release_all_marks(instructor)
    assert get_released_mark(task, learners[0]).points == get_marks_by_member(task)[learners[0].pk].points


def test_a_later_task_changes_no_released_mark(task, learners, instructor):
    release_all_marks(instructor)
    before = {member_id: mark.points for member_id, mark in get_marks_by_member(task).items()}
    invalidate_marks(make_rated_task(task.course, learners[::-1], rater_count=5))
    release_all_marks(instructor)
    assert {member_id: mark.points for member_id, mark in recompute_task_marks(task).items()} == before
    assert task.marksheets.count() == 1


def test_a_change_after_release_affects_only_its_own_report_and_only_when_released(
    task, learners, instructor
):
    release_all_marks(instructor)
    released_points = get_released_mark(task, learners[0]).points
    set_staff_mark(task, author=learners[0], score=5, actor=instructor.user)
    void_review(
        task.reviews.filter(report__authors=learners[3]).earliest("score"), reason="No", actor=instructor.user
    )
    run_jobs()
    assert get_released_mark(task, learners[0]).points == released_points

    release = release_all_marks(instructor)
    changed_marks = {mark.member_id: mark for mark in get_changed_marks(get_latest_marksheet(task))}
    assert (
        set(changed_marks)
        == {learners[0].pk, learners[3].pk}
        == {row.member_id for row in get_changed_course_grades(release)}
    )
    assert (changed_marks[learners[0].pk].points_before, changed_marks[learners[0].pk].points) == (
        released_points,
        100,
    )
    assert release.number == 2
    assert get_grades_by_member(task.course.releases.get(number=1))[learners[0].pk].grade == released_points


def test_the_release_page_lists_the_changed_marks(task, learners, instructor):
    release_all_marks(instructor)
    override_points(task, author=learners[0], points=12.5, reason="Late", actor=instructor.user)
    release_all_marks(instructor)
    client = create_signed_in_client(instructor)
    first_page, second_page = (client.get(reverse("release", args=[task.course_id, n])).text for n in (1, 2))
    assert "Released for the first time" in first_page
    assert "1 result moved" in second_page and task.title in second_page
    assert reverse("report", args=[task.pk, learners[0].pk]) in second_page


def test_the_instructor_can_recompute_a_released_task_and_undo_that(task, learners, instructor):
    set_staff_mark(task, author=learners[0], score=2, actor=instructor.user)
    release_all_marks(instructor)
    for learner in learners[:4]:
        set_staff_mark(task, author=learner, score=5, actor=instructor.user)
    original_points = get_marks_by_member(task)[learners[4].pk].points
    assert original_points == get_released_mark(task, learners[4]).points
    recompute_released_marks(task, enabled=True, actor=instructor.user)
    assert get_marks_by_member(task)[learners[4].pk].points > original_points
    recompute_released_marks(task, enabled=False, actor=instructor.user)
    assert get_marks_by_member(task)[learners[4].pk].points == original_points


@pytest.mark.parametrize("is_recomputed", [False, True])
def test_marks_that_changed_since_the_page_was_opened_are_not_released(
    task, learners, instructor, is_recomputed
):
    marksheet_id = get_latest_marksheet(task).pk
    set_staff_mark(task, author=learners[0], score=5, actor=instructor.user)
    if is_recomputed:
        run_jobs()
    with pytest.raises(ActionError, match="have changed since this preview"):
        release_marks(task.course, marksheet_ids=[marksheet_id], actor=instructor.user)
    assert not task.course.releases.exists()


def test_a_repeated_post_creates_one_release(task, instructor):
    form = {"marksheet": get_latest_marksheet(task).pk, "without_staff_marks": "on"}
    for _ in range(2):
        create_signed_in_client(instructor).post(reverse("release-marks", args=[task.course_id]), form)
    assert task.course.releases.count() == 1
    with pytest.raises(ActionError, match="Nothing has changed"):
        release_all_marks(instructor)


@pytest.mark.parametrize("data", [{"marksheet": "x"}, {"marksheet": "9" * 30}, {"version": "a\0b"}])
def test_a_malformed_release_form_releases_nothing(task, instructor, data):
    response = create_signed_in_client(instructor).post(
        reverse("release-marks", args=[task.course_id]),
        {"marksheet": get_latest_marksheet(task).pk, "without_staff_marks": "on", **data},
    )
    assert response.status_code == 302
    assert not task.course.releases.exists()


def test_a_withdrawn_learner_leaves_the_ranking_and_returns_with_their_marks(task, learners, instructor):
    withdraw_member(learners[7], actor=instructor.user)
    recompute_task_marks(task)
    grades = get_grades_by_member(release_all_marks(instructor))
    assert learners[7].pk not in grades
    assert max(course_grade.ability_rank_high for course_grade in grades.values()) <= 7
    reinstate_member(learners[7], actor=instructor.user)
    assert (
        get_grades_by_member(release_all_marks(instructor))[learners[7].pk].grade
        == get_marks_by_member(task)[learners[7].pk].points
    )


def test_skipping_reviews_costs_its_share_of_the_grade(task, learners, instructor):
    task.course.credit_weight = 20
    task.course.save()
    task.reviews.filter(rater=learners[0]).update(status=Review.Status.ASSIGNED, score=None)
    recompute_task_marks(task)
    grades = get_grades_by_member(release_all_marks(instructor))
    inactive_grade, active_grade = grades[learners[0].pk], grades[learners[1].pk]
    assert (
        inactive_grade.credit,
        inactive_grade.completed_review_count,
        inactive_grade.required_review_count,
    ) == (0, 0, 3)
    assert inactive_grade.grade == pytest.approx(0.8 * inactive_grade.task_average, abs=0.01)
    assert active_grade.credit > 50
    assert active_grade.grade == pytest.approx(
        0.8 * active_grade.task_average + 0.2 * active_grade.credit, abs=0.011
    )


def test_extra_reviews_are_rewarded_but_no_grade_exceeds_100(course, learners, instructor):
    course.credit_weight = 20
    course.save()
    task = make_rated_task(course, learners)
    make_review(task, author=learners[2], rater=learners[0], score=2)
    override_points(task=task, author=learners[0], points=100, reason="Flawless.", actor=instructor.user)
    grades = get_grades_by_member(release_all_marks(instructor))
    assert grades[learners[0].pk].credit > 100 >= grades[learners[1].pk].credit
    assert grades[learners[0].pk].grade == 100


def test_only_learners_with_a_new_or_changed_result_get_mail(task, learners, instructor, settings):
    settings.MAIL_ENABLED = True
    release_all_marks(instructor)
    run_jobs()
    assert Mail.objects.count() == len(learners)
    Mail.objects.update(sent_at=timezone.now())
    override_points(task, author=learners[2], points=1, reason="Late", actor=instructor.user)
    release_all_marks(instructor)
    run_jobs()
    mail = Mail.objects.get(sent_at=None)
    assert mail.member == learners[2] and "has changed" in mail.body


def test_learner_staff_and_export_show_one_result_when_a_peer_skipped(task, learners, instructor):
    Review.objects.filter(pk=task.reviews.filter(report__authors=learners[3])[0].pk).update(
        status="assigned", score=None
    )
    points = recompute_task_marks(task)[learners[3].pk].points
    release_all_marks(instructor)
    staff_client = create_signed_in_client(instructor)
    export = parse_csv_rows(
        staff_client.get(reverse("export-ranking", args=[task.course_id, 1, "csv"])).content
    )
    assert float(next(row for row in export if row["name"] == learners[3].name)["grade"]) == points
    assert f"{points:.2f}" in staff_client.get(reverse("ranking", args=[task.course_id])).text
    assert (
        f"{points:.1f}" in create_signed_in_client(learners[3]).get(reverse("my-task", args=[task.pk])).text
    )
