"""Updating group memberships when participants or pairing rules change."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from assessment.models import Allocation, GroupMembership, Review, Task
from assessment.selectors.allocations.arrays import MemberIndex, PairingChecker, build_pairing_rules
from assessment.selectors.allocations.draft_pairs import DraftPairs, load_draft_pairs
from assessment.selectors.allocations.snapshot import AllocationSnapshot
from assessment.selectors.allocations.status import get_applied_settings, get_default_rating_count
from assessment.selectors.participants import get_participants
from assessment.services.allocations.assignments import assign_reviews, update_reviews
from courses.db.bulk import insert_rows
from optimizer.allocation.pairs import Pairs, list_group_pairs
from optimizer.arrays import Indices, Mask

MAX_PARTNER_ATTEMPT_COUNT = 50


def update_group_memberships(task: Task, allocation: Allocation) -> None:
    """Create memberships for new participants. Until reviewing opens, also update the groups."""
    participants = get_participants(task)
    may_regroup = task.state != Task.State.REVIEWING
    if may_regroup:
        task.group_memberships.exclude(member__in=participants).delete()
    newcomers = participants.exclude(pk__in=task.group_memberships.values("member")).order_by("pk")
    if not (ids := list(newcomers.values_list("pk", flat=True))):
        return
    groups, former_memberships = {}, _get_former_group_memberships(task)
    if may_regroup:
        size = get_applied_settings(allocation, task)["group_size"]
        groups = _add_members_to_groups(task, ids, size=size, former_memberships=former_memberships)
    default_rating_count = min(get_default_rating_count(allocation, task), participants.count() - 1)
    rating_counts = {
        pk: membership.target_rating_count
        for pk, membership in former_memberships.items()
        if groups.get(pk) == membership.group
    }
    columns: dict[str, Sequence[int | None]] = {
        "member_id": ids,
        "group": [groups.get(newcomer) for newcomer in ids],
        "target_rating_count": [rating_counts.get(newcomer, default_rating_count) for newcomer in ids],
    }
    insert_rows(GroupMembership, columns, task=task)


def _get_former_group_memberships(task: Task) -> dict[int, GroupMembership]:
    """Map each learner who left a group to a former group mate's membership, via a suspended review."""
    suspended = (
        task.reviews.peer()
        .filter(kind=Review.Kind.GROUP, status=Review.Status.CANCELLED, is_suspended=True)
        .annotate_author_id()
    )
    memberships = task.group_memberships.filter(member__in=suspended.values("author_id")).exclude(group=None)
    memberships_by_member = {membership.member_id: membership for membership in memberships}
    return {
        rater_id: memberships_by_member[author_id]
        for rater_id, author_id in suspended.order_by("pk").values_list("rater", "author_id")
        if author_id in memberships_by_member
    }


def separate_barred_group_members(task: Task, allocation: Allocation, snapshot: AllocationSnapshot) -> bool:
    """Move one learner of each barred pair out of their group. Return whether there was such a pair.

    Until reviewing opens, the learner is swapped with another, or else regrouped like a new participant.
    After that they are only removed from the group, so that no other reviews change.
    """
    member_index, pairing_checker = snapshot.member_index, snapshot.pairing_checker
    group = np.where(snapshot.members.is_participant, snapshot.members.group, -1)
    mates = list_group_pairs(group)
    conflict_counts = snapshot.count_by_member(mates.author[pairing_checker.is_barred(*mates)])
    if not conflict_counts.any():
        return False
    is_pinned = np.isin(member_index.ids, allocation.summary.get("moved", []))
    may_regroup, original_group = task.state != Task.State.REVIEWING, group.copy()
    for learner in np.lexsort([is_pinned, -conflict_counts])[: np.count_nonzero(conflict_counts)].tolist():
        if not _has_conflict(pairing_checker, group, learner, in_place_of=learner):
            continue
        may_swap = may_regroup and task.teams != Task.TeamPolicy.GROUPS
        partner = (
            _find_swap_partner(member_index, pairing_checker, group, learner, is_pinned=is_pinned)
            if may_swap
            else None
        )
        if partner is None:
            group[learner] = -1
        else:
            group[[learner, partner]] = group[[partner, learner]]
            swap_group_memberships(task, *member_index.ids[[learner, partner]].tolist())
    removed_memberships = task.group_memberships.filter(
        member__in=member_index.ids[(group < 0) & (original_group >= 0)].tolist()
    )
    if not may_regroup:
        removed_memberships.update(group=None)
        return True
    removed_memberships.delete()
    has_moved, mates = group != original_group, list_group_pairs(group)
    moved_ids = set(member_index.ids[has_moved].tolist())
    rows = (
        task.reviews.peer()
        .filter(kind=Review.Kind.GROUP, status=Review.Status.ASSIGNED)
        .annotate_author_id()
        .values_list("pk", "author_id", "rater")
    )
    obsolete_ids = [pk for pk, *member_ids in rows if moved_ids.intersection(member_ids)]
    update_reviews(np.array(obsolete_ids, dtype=np.int64), status=Review.Status.CANCELLED)
    author, rater = mates.select(has_moved[mates.author] | has_moved[mates.rater])
    assign_reviews(task, author=member_index.ids[author], rater=member_index.ids[rater], outside=False)
    update_group_memberships(task, allocation)
    return True


def _has_conflict(pairing_checker: PairingChecker, group: Indices, learner: int, *, in_place_of: int) -> bool:
    """Whether `learner` is barred from any group mate of `in_place_of`."""
    mates = np.flatnonzero((group == group[in_place_of]) & (group >= 0))
    return bool(pairing_checker.is_barred(mates[mates != in_place_of], np.array(learner)).any())


def _find_swap_partner(
    member_index: MemberIndex,
    pairing_checker: PairingChecker,
    group: Indices,
    learner: int,
    *,
    is_pinned: Mask,
) -> int | None:
    """Find a learner of another group who can be swapped with `learner` and is not pinned."""
    is_candidate = (
        (group >= 0)
        & (group != group[learner])
        & (member_index.section == member_index.section[learner])
        & ~is_pinned
    )
    for partner in (
        np.random.default_rng(learner)
        .permutation(np.flatnonzero(is_candidate))[:MAX_PARTNER_ATTEMPT_COUNT]
        .tolist()
    ):
        if not (
            _has_conflict(pairing_checker, group, learner, in_place_of=partner)
            or _has_conflict(pairing_checker, group, partner, in_place_of=learner)
        ):
            return partner
    return None


def swap_group_memberships(task: Task, first_id: int, second_id: int) -> None:
    """Swap `group` and `target_rating_count` between two members. The caller updates their reviews."""
    memberships = task.group_memberships.filter(member__in=[first_id, second_id])
    first, second = memberships
    first.member_id, second.member_id = second.member_id, first.member_id
    memberships.delete()
    GroupMembership.objects.bulk_create([first, second])


def _add_members_to_groups(
    task: Task, newcomers: list[int], *, size: int, former_memberships: dict[int, GroupMembership]
) -> dict[int, int]:
    """Add each newcomer to their team's group, or else to the smallest allowed group of at most `size`.

    A learner who returns tries their former group first, so that undoing an excusal restores the groups.
    Under equal workloads only a team's group grows, since its members would each have one more review.
    """
    member_index = MemberIndex.from_task(task)
    pairing_checker = PairingChecker(member_index, build_pairing_rules(member_index, task))
    members: dict[int, list[int]] = defaultdict(list)
    for member, number in task.group_memberships.exclude(group=None).values_list("member", "group"):
        members[number or 0].append(int(member_index.get_indexes(member)))
    groups_by_team = {}
    if task.teams == Task.TeamPolicy.GROUPS:
        groups_by_team = {
            member_index.team[index]: number for number, group in members.items() for index in group
        }
        groups_by_team.pop(-1, None)
    open_groups = sorted(
        (number for number in members if len(members[number]) <= size and not task.equal_workload),
        key=lambda number: len(members[number]),
    )
    groups_by_member, rows, draft_pairs = {}, [], load_draft_pairs(member_index, task)
    for newcomer in member_index.get_indexes(newcomers):
        own_group = groups_by_team.get(member_index.team[newcomer])
        candidates = _sort_by_draft_pairs(open_groups, members, draft_pairs, newcomer)
        if (
            membership := former_memberships.get(int(member_index.ids[newcomer]))
        ) and membership.group in open_groups:
            candidates = [membership.group, *candidates]
        for number in candidates if own_group is None else [own_group]:
            if not pairing_checker.is_barred(np.array(members[number]), newcomer).any():
                break
        else:
            continue
        rows += [pair for mate in members[number] for pair in ((mate, newcomer), (newcomer, mate))]
        members[number].append(newcomer)
        groups_by_member[int(member_index.ids[newcomer])] = number
        if number in open_groups:
            open_groups.remove(number)
            if len(members[number]) <= size:
                open_groups.append(number)
    author, rater = Pairs.from_rows(rows)
    assign_reviews(task, author=member_index.ids[author], rater=member_index.ids[rater], outside=False)
    return groups_by_member


def _sort_by_draft_pairs(
    group_numbers: list[int], members: dict[int, list[int]], draft_pairs: DraftPairs, learner: int
) -> list[int]:
    """Put first the groups with the most preferred and the fewest avoided partners of `learner`."""
    if draft_pairs.is_empty:
        return group_numbers
    preferred, avoided = (
        Counter(
            [*pairs.rater[pairs.author == learner].tolist(), *pairs.author[pairs.rater == learner].tolist()]
        )
        for pairs in draft_pairs
    )
    return sorted(
        group_numbers, key=lambda number: sum(avoided[mate] - preferred[mate] for mate in members[number])
    )
