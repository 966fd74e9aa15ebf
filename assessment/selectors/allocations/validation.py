"""Validation of an allocation, whether it comes from the solver, a manual edit or a repair."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from django.utils.translation import gettext as _
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from assessment.models import Allocation, Review, Task
from assessment.selectors.allocations.arrays import MemberIndex, PairingChecker
from assessment.selectors.allocations.snapshot import AllocationSnapshot, load_allocation_snapshot
from assessment.selectors.allocations.status import get_allocation, get_applied_settings
from assessment.selectors.allocations.violations import AllocationRule, RuleViolation
from assessment.selectors.memberships import get_task_groupings
from optimizer.allocation.pairs import Pairs, PairSet, count_group_mates, list_group_pairs, split_by_label
from optimizer.arrays import Indices, Mask

Status = Review.Status


def validate_allocation(task: Task) -> list[RuleViolation]:
    """Return every violation in the stored allocation, ordered by rule. A closed task has none.

    A hard violation lasts only from a change of roster or rules until the repair job that it queued.
    """
    allocation = get_allocation(task)
    if allocation is None or task.state == Task.State.CLOSED:
        return []
    snapshot = load_allocation_snapshot(task, allocation)
    violations = [
        *find_hard_violations(snapshot),
        *_find_rater_count_violations(snapshot),
        *_find_workload_violations(snapshot),
        *_find_past_review_violations(snapshot),
        *_find_draft_rater_violations(snapshot, task),
        *_find_group_violations(snapshot, task, allocation),
        *_find_connectivity_violations(snapshot, task),
    ]
    return sorted(violations, key=lambda violation: list(AllocationRule).index(violation.rule))


def find_hard_violations(snapshot: AllocationSnapshot) -> list[RuleViolation]:
    members, reviews = snapshot.members, snapshot.reviews
    is_unstarted = reviews.has_status(Status.ASSIGNED)
    matched_pairs = reviews.pairs.select(is_unstarted).concatenate(
        list_group_pairs(np.where(members.is_participant, members.group, -1))
    )
    is_author = snapshot.count_by_member(reviews.author[is_unstarted]) > 0
    is_rater = snapshot.count_by_member(reviews.rater[reviews.has_status(*Review.OPEN_STATUSES)]) > 0
    outside_count = snapshot.count_by_member(
        reviews.rater[reviews.has_status(*Review.ACTIVE_STATUSES) & reviews.is_outside]
    )
    # Only an unstarted review can be cancelled.
    is_over_cap = (outside_count > snapshot.outside_limit) & (
        snapshot.count_by_member(reviews.rater[is_unstarted & reviews.is_outside]) > 0
    )
    return [
        *find_barred_pairs(snapshot.member_index, snapshot.pairing_checker, matched_pairs),
        *_build_member_violations(
            snapshot, AllocationRule.NOT_PARTICIPATING, (is_author | is_rater) & ~members.is_participant
        ),
        *_build_member_violations(
            snapshot, AllocationRule.MISSING_REPORT, is_author & members.is_participant & ~members.has_report
        ),
        *_build_member_violations(
            snapshot, AllocationRule.OVER_CAP, is_over_cap, outside_count, snapshot.outside_limit
        ),
    ]


def find_barred_pairs(
    member_index: MemberIndex, pairing_checker: PairingChecker, pairs: Pairs
) -> list[RuleViolation]:
    """Return one violation per rule and unordered pair. Manual changes check their new pairs with this."""
    return [
        RuleViolation(rule, tuple(ids))
        for rule, is_broken in pairing_checker.evaluate_rules(*pairs).items()
        for ids in np.unique(
            np.sort(member_index.ids[np.column_stack(pairs.select(is_broken))]), axis=0
        ).tolist()
    ]


def _build_member_violations(
    snapshot: AllocationSnapshot, rule: AllocationRule, is_affected: Mask, *counts: Indices
) -> Iterator[RuleViolation]:
    """`counts` are the actual and the expected value per member, if the rule has them."""
    for index in np.flatnonzero(is_affected):
        actual, expected = (int(count[index]) for count in counts) if counts else (None, None)
        yield RuleViolation(rule, (int(snapshot.member_index.ids[index]),), actual, expected)


def _find_rater_count_violations(snapshot: AllocationSnapshot) -> Iterator[RuleViolation]:
    members, reviews = snapshot.members, snapshot.reviews
    is_active = reviews.has_status(*Review.ACTIVE_STATUSES)
    rater_counts, has_capacity = (
        snapshot.count_by_member(reviews.author[is_active]),
        snapshot.get_spare_capacity(is_active) > 0,
    )
    raters = np.flatnonzero(members.is_participant)
    excluded_pairs = reviews.pairs.select(~reviews.has_status(Status.CANCELLED)).concatenate(
        snapshot.separated_pairs
    )
    for author in np.flatnonzero(
        members.has_report & (rater_counts < np.maximum(members.target_rating_count, 1))
    ):
        candidates = raters[~snapshot.pairing_checker.is_barred(np.array(author), raters)]
        candidates = candidates[~np.isin(candidates, excluded_pairs.rater[excluded_pairs.author == author])]
        available = candidates[members.is_available[candidates]]
        if not available.size:
            cause = "availability" if candidates.size else "pairing"
        elif has_capacity[available].any():
            # The queued repair will assign one.
            cause = ""
        else:
            cause = "cap" if snapshot.equal_workload_count is None else "equal_workload"
        yield RuleViolation(
            AllocationRule.TOO_FEW_RATERS if rater_counts[author] else AllocationRule.NO_RATERS,
            (int(snapshot.member_index.ids[author]),),
            int(rater_counts[author]),
            int(members.target_rating_count[author]),
            cause=cause,
        )


def _find_workload_violations(snapshot: AllocationSnapshot) -> Iterator[RuleViolation]:
    # A learner without a report is assigned no additional reviews, so has no expected workload.
    is_expected = snapshot.members.has_report
    workload = snapshot.count_by_member(
        snapshot.reviews.rater[snapshot.reviews.has_status(*Review.REQUIRED_STATUSES)]
    )
    yield from _build_member_violations(snapshot, AllocationRule.NO_REVIEWS, is_expected & (workload == 0))
    if snapshot.equal_workload_count is not None and is_expected.any():
        # In a small class every workload may be equally below `equal_workload_count`.
        modal_workload = np.full_like(workload, np.bincount(workload[is_expected]).argmax())
        is_unequal = is_expected & (workload > 0) & (workload != modal_workload)
        yield from _build_member_violations(
            snapshot, AllocationRule.UNEQUAL_WORKLOAD, is_unequal, workload, modal_workload
        )


def _find_past_review_violations(snapshot: AllocationSnapshot) -> Iterator[RuleViolation]:
    reviews, is_participant = snapshot.reviews, snapshot.members.is_participant
    is_started = reviews.has_status(Status.STARTED, Status.SUBMITTED) & is_participant[reviews.author]
    for rule, is_affected in (
        (AllocationRule.NO_REPLACEMENT, reviews.is_unreplaced & is_participant[reviews.rater]),
        (AllocationRule.BARRED_REVIEW_STARTED, reviews.is_barred & is_started),
    ):
        for ids in snapshot.member_index.ids[
            np.column_stack(reviews.pairs.select(is_affected).swap_roles())
        ].tolist():
            yield RuleViolation(rule, tuple(ids))


def _find_draft_rater_violations(snapshot: AllocationSnapshot, task: Task) -> Iterator[RuleViolation]:
    """Report each pair that departs from `task.revision_raters`."""
    members, reviews, ids = snapshot.members, snapshot.reviews, snapshot.member_index.ids

    def is_reviewed(pairs: Pairs, *statuses: str) -> Mask:
        return PairSet(reviews.pairs.select(reviews.has_status(*statuses)), len(ids)).contains(*pairs)

    preferred, avoided = snapshot.draft_pairs
    if task.revision_raters == Task.RevisionRaters.NEW:
        for author, rater in zip(*avoided.select(is_reviewed(avoided, *Review.ACTIVE_STATUSES)), strict=True):
            yield RuleViolation(AllocationRule.DRAFT_RATER_REPEATED, (int(ids[rater]), int(ids[author])))
    missing = preferred.select(
        members.has_report[preferred.author] & ~is_reviewed(preferred, *Review.ACTIVE_STATUSES)
    )
    causes = np.select(
        [
            ~members.is_participant[missing.rater],
            snapshot.pairing_checker.is_barred(*missing),
            is_reviewed(missing, Status.DECLINED, Status.VOIDED, Status.EXPIRED),
        ],
        ["rater_left", "barred", "not_done"],
        default="",
    )
    for author, rater, cause in zip(*missing, causes.tolist(), strict=True):
        yield RuleViolation(
            AllocationRule.DRAFT_RATER_MISSING, (int(ids[rater]), int(ids[author])), cause=cause
        )


def _find_group_violations(
    snapshot: AllocationSnapshot, task: Task, allocation: Allocation
) -> Iterator[RuleViolation]:
    if task.state == Task.State.REVIEWING:
        # Once reviewing has opened, only pairs are validated.
        return
    is_participant, team = snapshot.members.is_participant, snapshot.member_index.team
    group = np.where(is_participant, snapshot.members.group, -1)
    is_separated = np.zeros_like(is_participant)
    if task.teams == Task.TeamPolicy.GROUPS:
        for members in split_by_label(np.where(is_participant, team, -1)):
            if team[members[0]] >= 0 and is_participant[members[0]] and len(members) > 1:
                team_group = Counter(group[members].tolist()).most_common(1)[0][0]
                is_separated[members] = (group[members] != team_group) | (group[members] < 0)
    yield from _build_member_violations(snapshot, AllocationRule.SEPARATED_FROM_TEAM, is_separated)
    if get_applied_settings(allocation, task)["group_size"] > 1:
        is_alone = is_participant & ~is_separated & (count_group_mates(group) == 0)
        yield from _build_member_violations(snapshot, AllocationRule.NO_GROUP, is_alone)


def _find_connectivity_violations(snapshot: AllocationSnapshot, task: Task) -> Iterator[RuleViolation]:
    """Report the connected components of the review graph, if there are several."""
    reviews, ids = snapshot.reviews, snapshot.member_index.ids
    pairs = reviews.pairs.select(
        reviews.has_status(*Review.ACTIVE_STATUSES) & snapshot.members.has_report[reviews.author]
    )
    graph = coo_array((np.ones(len(pairs.author)), tuple(pairs)), shape=(len(ids),) * 2)
    component_labels = connected_components(graph, directed=False)[1]
    authors = np.unique(pairs.author)
    components = [authors[indexes] for indexes in split_by_label(component_labels[authors])]
    if len(components) < 2:
        return
    groupings = get_task_groupings(task) if task.within_section else {}
    components_by_section = defaultdict(list)
    for component_members in components:
        section_counts = Counter(
            name
            for pk in ids[component_members].tolist()
            if pk in groupings
            for name in groupings[pk].sections or ("",)
        )
        components_by_section[max(section_counts, key=section_counts.__getitem__, default="")].append(
            component_members
        )
    for name, section_components in components_by_section.items():
        if len(components_by_section) > 1:
            label = name or _("The part of the class with no section")
            yield RuleViolation(
                AllocationRule.UNLINKED_SECTIONS, (), sum(map(len, section_components)), label=label
            )
        for component_members in section_components if len(section_components) > 1 else ():
            yield RuleViolation(
                AllocationRule.UNLINKED_GROUPS, (int(ids[component_members[0]]),), len(component_members)
            )
