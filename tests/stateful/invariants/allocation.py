"""Once the queued repairs have run, every allocation obeys its task's settings."""

from collections import Counter

from assessment.models import (
    Allocation,
    BlockedPair,
    GroupMembership,
    Review,
    Task,
    TaskSectionMembership,
    TaskTeamMembership,
)
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.allocations.violations import AllocationRule
from courses.models import Member
from tests.stateful.registry import register_invariant
from tests.stateful.snapshot import ACTIVE_STATUSES


def find_pairing_conflict(snapshot, task, first_id, second_id):
    """Return the rule that forbids these two learners to rate each other, if any."""
    (first,), (second,) = (snapshot.filter_rows(Member, id=pk) for pk in (first_id, second_id))
    if snapshot.filter_rows(
        BlockedPair, first_id=min(first_id, second_id), second_id=max(first_id, second_id)
    ):
        return "blocked"
    if task.teams == "apart" and first.team and first.team == second.team:
        return "teammates"
    if task.within_section and (first.section or "") != (second.section or ""):
        return "different sections"
    return None


@register_invariant
def check_allocations(term, snapshot):
    if snapshot.has_queued_jobs:
        return
    for allocation in snapshot.rows[Allocation]:
        (task,) = snapshot.filter_rows(Task, id=allocation.task_id)
        if task.state != "closed":
            _check_allocation(snapshot, task, allocation)
            _compare_with_validator(snapshot, task)
            _check_memberships(snapshot, task, allocation)


def _check_memberships(snapshot, task, allocation):
    """A running task with a published allocation groups the members as their labels do."""
    members = snapshot.rows[Member] if allocation.published_at else []
    for name, model in ("section", TaskSectionMembership), ("team", TaskTeamMembership):
        labels = {member.id: getattr(member, name) for member in members if getattr(member, name)}
        ids = {
            row.member_id: getattr(row, f"{name}_id") for row in snapshot.filter_rows(model, task_id=task.id)
        }
        assert ids.keys() == labels.keys(), f"Task {task.id}: outdated {name} memberships."
        assert len({(ids[pk], labels[pk]) for pk in ids}) == len(set(ids.values()))


def _check_allocation(snapshot, task, allocation):
    participant_ids, author_ids = snapshot.get_participant_ids(task.id), snapshot.get_author_ids(task.id)
    memberships = {
        membership.member_id: membership
        for membership in snapshot.filter_rows(GroupMembership, task_id=task.id)
    }
    reviews = snapshot.filter_rows(Review, task_id=task.id)
    assert participant_ids <= memberships.keys(), f"Task {task.id}: a participant has no group membership."
    for review in reviews:
        if review.status in ("assigned", "started"):
            assert review.rater_id in participant_ids, f"The rater does not take part: {review}"
        if review.status == "assigned":
            assert review.author_id in participant_ids, f"The author does not take part: {review}"
            assert task.state != "reviewing" or review.author_id in author_ids, (
                f"There is no report: {review}"
            )
            conflict = find_pairing_conflict(snapshot, task, review.author_id, review.rater_id)
            assert conflict is None, f"{conflict}: {review}"
            if review.kind == "group":
                groups = {memberships[review.author_id].group, memberships[review.rater_id].group}
                # Someone who must leave their group during reviewing keeps their other reviews.
                assert len(groups) == 1 or (task.state == "reviewing" and None in groups), review
    outside_counts = Counter(
        row.rater_id for row in reviews if row.kind == "outside" and row.status in ACTIVE_STATUSES
    )
    if not task.equal_workload:
        max_outside_count = max(task.max_outside, allocation.settings["max_outside"])
        for review in snapshot.filter_rows(Review, task_id=task.id, kind="outside", status="assigned"):
            # A declined group review is replaced by an outside one, which adds no work.
            declined = snapshot.filter_rows(
                Review, task_id=task.id, rater_id=review.rater_id, status="declined"
            )
            assert outside_counts[review.rater_id] <= max_outside_count + len(declined), (
                f"Over the limit of {max_outside_count}: {review}"
            )


def _compare_with_validator(snapshot, task):
    """The validator finds no hard violation, and names exactly the authors who are short of raters."""
    violations = validate_allocation(Task.objects.get(pk=task.id))
    assert [violation for violation in violations if violation.is_hard] == []
    author_ids = snapshot.get_participant_ids(task.id)
    if task.state == "reviewing":
        author_ids &= snapshot.get_author_ids(task.id)
    reviews = snapshot.filter_rows(Review, task_id=task.id)
    rater_counts = Counter(review.author_id for review in reviews if review.status in ACTIVE_STATUSES)
    short_ids = {
        membership.member_id
        for membership in snapshot.filter_rows(GroupMembership, task_id=task.id)
        if membership.member_id in author_ids
        and rater_counts[membership.member_id] < max(membership.target_rating_count, 1)
    }
    shortage_violations = [
        violation
        for violation in violations
        if violation.rule in (AllocationRule.TOO_FEW_RATERS, AllocationRule.NO_RATERS)
    ]
    assert {violation.member_ids[0] for violation in shortage_violations} == short_ids, violations
