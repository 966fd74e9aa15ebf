import pytest

from assessment.models import Review
from assessment.services.accommodations import set_excused
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.manual_edits import replace_rater, swap_learners
from courses.exceptions import ActionError
from tests.support.allocations import (
    count_raters_by_author,
    get_active_pairs,
    get_active_reviews,
    get_group_members,
    get_group_number,
    get_max_outside_review_count,
    make_proposed_task,
    make_reviewing_task,
    start_review,
)
from tests.support.factories import make_course, make_member, run_jobs, set_labels


def get_unassigned_raters(task, author):
    raters = task.reviews.filter(report__authors=author).values("rater")
    return task.course.members.learners().exclude(pk__in=raters).exclude(pk=author.pk).order_by("pk")


@pytest.mark.parametrize("make_staged_task", [make_proposed_task, make_reviewing_task])
def test_two_learners_trade_groups(course, learners, make_staged_task):
    task = make_staged_task(course)
    (first, *first_mates), (second, *_) = get_group_members(task, 1), get_group_members(task, 2)
    swap_learners(task=task, first=first, second=second, actor=None)
    run_jobs()
    assert (get_group_number(task, first), get_group_number(task, second)) == (2, 1)
    assert {
        review.rater for review in get_active_reviews(task).filter(report__authors=second, kind="group")
    } == set(first_mates)
    assert set(count_raters_by_author(task).values()) == {5}
    assert get_max_outside_review_count(task) <= 3
    assert task.reviews.filter(status="cancelled").exists() is (make_staged_task is make_reviewing_task)


def test_a_swap_makes_nobody_owe_a_missing_report(course, learners):
    task = make_reviewing_task(course, non_submitters=learners[:1])
    other_learner = task.group_memberships.exclude(group=get_group_number(task, learners[0])).first().member
    swap_learners(task=task, first=learners[0], second=other_learner, actor=None)
    assert learners[0].pk not in count_raters_by_author(task)


def test_a_swap_never_joins_teammates_or_a_blocked_pair(course, learners):
    task = make_reviewing_task(course)
    first_group, second_group = get_group_members(task, 1), get_group_members(task, 2)
    for member in first_group[0], second_group[1]:
        set_labels(member, team="Red")
    first_group[0].refresh_from_db()
    block_pair(course=course, first=first_group[1], second=second_group[2], actor=None)
    before = get_active_pairs(task)
    for first, message in (
        (first_group[0], "teammates"),
        (first_group[1], "blocked pair"),
        (second_group[1], "different groups"),
    ):
        with pytest.raises(ActionError, match=message):
            swap_learners(task=task, first=first, second=second_group[0], actor=None)
    assert get_active_pairs(task) == before


def test_a_started_review_locks_its_learners_and_its_rater(course, learners):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).filter(kind="group").first()
    start_review(review)
    other_learner = (
        task.group_memberships.exclude(group=get_group_number(task, review.report.author)).first().member
    )
    with pytest.raises(ActionError, match="has been started"):
        swap_learners(task=task, first=review.report.author, second=other_learner, actor=None)
    with pytest.raises(ActionError, match="not yet started"):
        replace_rater(
            task=task, review=review, rater=get_unassigned_raters(task, review.report.author)[0], actor=None
        )


def test_a_replaced_rater_is_not_brought_back_by_a_repair(course, learners):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).filter(kind="group").first()
    rater = get_unassigned_raters(task, review.report.author)[0]
    replace_rater(task=task, review=review, rater=rater, actor=None)
    assert (review.report.author.pk, rater.pk) in get_active_pairs(task)
    set_excused(task=task, member=rater, excused=True, actor=None)
    run_jobs()
    assert Review.objects.get(pk=review.pk).status == "cancelled"
    assert count_raters_by_author(task)[review.report.author.pk] == 5


def test_a_rater_at_the_cap_trades_a_review(course, learners):
    task = make_proposed_task(course, group_size=1, outside=3, max_outside=3)
    review = get_active_reviews(task).first()
    rater = get_unassigned_raters(task, review.report.author)[0]
    replace_rater(task=task, review=review, rater=rater, actor=None)
    assert (review.report.author.pk, rater.pk) in get_active_pairs(task)
    assert set(count_raters_by_author(task).values()) == {3}
    assert get_max_outside_review_count(task) == 3


def test_a_new_rater_must_be_allowed(course, learners):
    task = make_reviewing_task(course, max_outside=2)
    review, other_review = get_active_reviews(task).filter(report__authors=learners[0], kind="group")[:2]
    teammate, rater_at_cap = get_unassigned_raters(task, review.report.author)[:2]
    for member in review.report.author, teammate:
        set_labels(member, team="Red")
    teammate.refresh_from_db()
    expected_errors = {
        review.report.author: "their own report",
        other_review.rater: "already been given",
        teammate: "teammates",
        rater_at_cap: "most outside reviews",
        make_member(make_course()): "does not take part",
    }
    for rater, message in expected_errors.items():
        with pytest.raises(ActionError, match=message):
            replace_rater(task=task, review=review, rater=rater, actor=None)
