"""A revising task keeps or avoids the raters of its draft, as far as the class allows."""

import pytest

from assessment.models import Review, Task
from assessment.selectors.allocations.status import describe_allocation_quality, get_allocation
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.allocations.violations import describe_violations
from assessment.services.accommodations import set_excused
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.reviews import DeclineReason, decline_review
from assessment.services.tasks import update_task
from courses.services.members import withdraw_member
from courses.utils.stored_messages import render_message
from tests.support.allocations import (
    count_raters_by_author,
    count_workloads,
    get_active_pairs,
    get_active_reviews,
    get_group_members,
    get_group_number,
    get_violations,
    make_proposed_task,
    make_published_task,
    make_reviewing_task,
)
from tests.support.factories import make_learners, make_task, run_jobs


@pytest.fixture
def learners(course):
    return make_learners(course, 24)


@pytest.fixture
def draft(course, learners):
    return make_reviewing_task(course)


def get_missing_pairs(task):
    """Map each (author, rater) that validation reports as not kept to its cause."""
    return {
        violation.member_ids[::-1]: violation.cause
        for violation in validate_allocation(task)
        if violation.rule == "draft_rater_missing"
    }


def test_same_raters_copies_groups_and_pairs(course, draft):
    final = make_published_task(course, revises=draft)

    assert get_active_pairs(final) == get_active_pairs(draft)
    assert get_group_members(final, 1) == get_group_members(draft, 1)
    assert get_violations(final) == {}
    assert "raters of its draft" in describe_allocation_quality(get_allocation(final))[0]


def test_same_raters_uses_the_drafts_sizes(course, learners):
    draft = make_reviewing_task(course, group_size=1, outside=4, max_outside=4)
    final = make_published_task(course, revises=draft)

    assert get_active_pairs(final) == get_active_pairs(draft)
    assert get_violations(final) == {}


def test_same_raters_reports_each_pair_that_the_class_rules_out(course, instructor, learners, draft):
    withdrawn = learners[0]
    blocked = next(
        review
        for review in get_active_reviews(draft).filter(kind="outside")
        if withdrawn not in (review.rater, review.report.author)
    )
    Task.objects.filter(pk=draft.pk).update(state=Task.State.CLOSED)
    withdraw_member(withdrawn, actor=instructor.user)
    block_pair(course=course, first=blocked.rater, second=blocked.report.author, actor=instructor.user)
    (newcomer,) = make_learners(course, 1)

    final = make_published_task(course, revises=draft)

    lost_pairs = {
        pair for pair in get_active_pairs(draft) - get_active_pairs(final) if pair[0] != withdrawn.pk
    }
    missing_pairs = get_missing_pairs(final)
    assert set(missing_pairs) == lost_pairs
    assert missing_pairs[blocked.report.author.pk, blocked.rater_id] == "barred"
    assert set(missing_pairs.values()) == {"barred", "rater_left"}
    assert min(count_raters_by_author(final).values()) >= 4
    assert count_raters_by_author(final)[newcomer.pk] == 5 and count_workloads(final)[newcomer.pk] >= 3
    messages = [item.message for item in describe_violations(validate_allocation(final))]
    assert any(withdrawn.name in message and "withdrawn or excused" in message for message in messages)


def test_same_raters_gives_raters_to_a_learner_without_a_draft(course, learners):
    draft = make_reviewing_task(course, non_submitters=learners[:1])
    final = make_published_task(course, revises=draft)

    assert get_active_pairs(final) >= get_active_pairs(draft)
    assert count_raters_by_author(final)[learners[0].pk] == 5


def test_same_raters_omits_a_declined_pair(course, draft):
    declined = get_active_reviews(draft).filter(kind="group").first()
    decline_review(review=declined, reason=DeclineReason.values[0])
    run_jobs()

    final = make_published_task(course, revises=draft)

    assert (declined.report.author.pk, declined.rater_id) not in get_active_pairs(final)
    assert count_raters_by_author(final)[declined.report.author.pk] >= 5


def test_repair_returns_a_rater_to_their_draft_pairs(course, instructor, learners, draft):
    final = make_task(course, revises=draft)
    set_excused(task=final, member=learners[0], excused=True, actor=instructor.user)
    request_allocation(task=final, actor=None)
    run_jobs()
    publish_allocation(task=final, actor=None)
    assert set(get_missing_pairs(final).values()) == {"rater_left"}

    set_excused(task=final, member=learners[0], excused=False, actor=instructor.user)
    run_jobs()

    assert get_group_number(final, learners[0]) == get_group_number(draft, learners[0])
    own_pairs = {pair for pair in get_active_pairs(draft) if pair[0] == learners[0].pk}
    assert own_pairs <= get_active_pairs(final)


@pytest.mark.parametrize("fields", [{}, {"equal_workload": True}, {"group_size": 1, "outside": 3}])
def test_new_raters_repeats_no_pair_in_the_proposal_or_its_repairs(course, instructor, learners, fields):
    draft = make_reviewing_task(course, **fields)
    draft_pairs = get_active_pairs(draft)
    Task.objects.filter(pk=draft.pk).update(state=Task.State.CLOSED)
    final = make_reviewing_task(course, revises=draft, revision_raters="new", **fields)
    assert not get_active_pairs(final) & draft_pairs
    assert set(count_raters_by_author(final).values()) == set(count_raters_by_author(draft).values())

    for learner in learners[:4]:
        set_excused(task=final, member=learner, excused=True, actor=instructor.user)
    decline_review(review=get_active_reviews(final).last(), reason=DeclineReason.values[0])
    run_jobs()

    assert final.reviews.exclude(origin=Review.Origin.PLANNED).exists()
    assert not get_active_pairs(final) & draft_pairs


def test_new_raters_in_a_small_class_keeps_every_rating_and_lists_the_repeats(course):
    make_learners(course, 6)
    sizes = {"group_size": 1, "outside": 3}
    draft = make_reviewing_task(course, **sizes)
    final = make_published_task(course, revises=draft, revision_raters="new", **sizes)

    repeated_pairs = get_active_pairs(final) & get_active_pairs(draft)
    assert set(count_raters_by_author(final).values()) == {3}
    # Each report has two classmates who did not rate its draft, so one repeat each is the minimum.
    assert len(repeated_pairs) == 6
    violations = [item for item in validate_allocation(final) if item.rule == "draft_rater_repeated"]
    assert {violation.member_ids[::-1] for violation in violations} == repeated_pairs


def test_repair_repeats_a_pair_only_to_fill_a_report(course):
    make_learners(course, 5)
    sizes = {"group_size": 1, "outside": 2}
    draft = make_reviewing_task(course, **sizes)
    final = make_reviewing_task(course, revises=draft, revision_raters="new", **sizes)
    assert not get_active_pairs(final) & get_active_pairs(draft)

    decline_review(review=get_active_reviews(final).first(), reason=DeclineReason.values[0])
    run_jobs()

    assert min(count_raters_by_author(final).values()) == 2
    assert "draft_rater_repeated" in get_violations(final)


def test_changing_the_choice_replaces_the_proposal(course, draft):
    final = make_proposed_task(course, revises=draft)

    update_task(task=final, actor=None, revision_raters="new")
    run_jobs()

    assert get_active_pairs(final) and not get_active_pairs(final) & get_active_pairs(draft)


@pytest.mark.parametrize("choice", Task.RevisionRaters.values)
def test_unpublished_draft_is_ignored_with_a_notice(course, learners, choice):
    final = make_proposed_task(course, revises=make_proposed_task(course), revision_raters=choice)

    assert set(count_raters_by_author(final).values()) == {5}
    assert "no published raters" in render_message(get_allocation(final).notices[-1])
