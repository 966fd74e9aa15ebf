"""Random feasible groups and outside raters: the paper's RndG and RndE, and the search's initial solution."""

import heapq
from collections import defaultdict

import numpy as np

from optimizer import notices
from optimizer.allocation import config
from optimizer.allocation.construction.matching import Matching
from optimizer.allocation.pairs import PairConstraints, Pairs, count_group_mates, get_labels, list_group_pairs
from optimizer.allocation.problem import AllocationRules, InfeasibleError
from optimizer.arrays import Indices


def get_fixed_groups(rules: AllocationRules, learner_count: int) -> Indices:
    """Return a new array with each learner's fixed group, or -1."""
    return np.maximum(get_labels(rules.fixed_groups, learner_count, "fixed_groups"), -1)


def get_group_count_limits(
    fixed_groups: Indices, constraints: PairConstraints
) -> tuple[list[int], list[int]]:
    """Return the minimum and maximum number of groups per section. A new group needs two learners."""
    min_counts, max_counts = [], []
    for members in constraints.sections:
        fixed_count = len(set(fixed_groups[members].tolist()) - {-1})
        min_counts.append(max(fixed_count, 1))
        max_counts.append(max(fixed_count + int(np.sum(fixed_groups[members] < 0)) // 2, 1))
    return min_counts, max_counts


def draw_groups(rules: AllocationRules, constraints: PairConstraints, rng: np.random.Generator) -> Indices:
    """Return each learner's group. Raise `InfeasibleError`, without a suggestion, if none is found."""
    fixed_groups = get_fixed_groups(rules, constraints.learner_count)
    if rules.group_count is None and np.all(fixed_groups < 0):
        return fixed_groups
    if constraints.is_forbidden(*list_group_pairs(fixed_groups)).any():
        raise InfeasibleError(notices.FIXED_GROUP_CONFLICT())
    group, next_label = fixed_groups.copy(), int(fixed_groups.max()) + 1
    group_counts = _apportion_groups(rules, fixed_groups, constraints)
    for members, group_count in zip(constraints.sections, group_counts, strict=True):
        labels = sorted(set(fixed_groups[members].tolist()) - {-1})
        new_count = group_count - len(labels)
        labels += range(next_label, next_label + new_count)
        next_label += new_count
        _fill_groups(group, members=members, labels=labels, team=constraints.team, rng=rng)
    if constraints.has_conflicts:
        _resolve_conflicts(group, fixed_groups=fixed_groups, constraints=constraints, rng=rng)
    return group


def _apportion_groups(
    rules: AllocationRules, fixed_groups: Indices, constraints: PairConstraints
) -> list[int]:
    """Divide the groups among the sections by the Sainte-Laguë method."""
    counts, max_counts = get_group_count_limits(fixed_groups, constraints)
    total = rules.group_count or sum(counts)
    if total < sum(counts):
        raise InfeasibleError(notices.TOO_FEW_GROUPS(minimum=sum(counts), count=total))
    if total > sum(max_counts):
        raise InfeasibleError(notices.TOO_MANY_GROUPS(count=total))
    quotients = [
        (-len(members) / (count + 0.5), section)
        for section, members in enumerate(constraints.sections)
        for count in range(counts[section], max_counts[section])
    ]
    for _, section in heapq.nsmallest(total - sum(counts), quotients):
        counts[section] += 1
    return counts


def _fill_groups(
    group: Indices, *, members: Indices, labels: list[int], team: Indices, rng: np.random.Generator
) -> None:
    """Add each unassigned member to a smallest group. Teammates are consecutive, which separates them."""
    assigned_labels = group[members][group[members] >= 0]
    sizes = np.bincount(np.searchsorted(labels, assigned_labels), minlength=len(labels)).tolist()
    heap = sorted(zip(sizes, rng.permutation(len(labels)).tolist(), labels, strict=True))
    unassigned = rng.permutation(members[group[members] < 0])
    teams, team_index = np.unique(team[unassigned], return_inverse=True)
    for learner in unassigned[np.argsort(rng.permutation(len(teams))[team_index], kind="stable")].tolist():
        size, tie_breaker, label = heap[0]
        group[learner] = label
        heapq.heapreplace(heap, (size + 1, tie_breaker, label))


def _resolve_conflicts(
    group: Indices, *, fixed_groups: Indices, constraints: PairConstraints, rng: np.random.Generator
) -> None:
    """Swap learners in `group` until no group contains a forbidden pair (min-conflicts search)."""
    pairs = list_group_pairs(group)
    conflicting = np.unique(pairs.author[constraints.is_forbidden(*pairs)])
    pending = conflicting[fixed_groups[conflicting] < 0].tolist()
    if not pending:
        return
    members: dict[int, set[int]] = defaultdict(set)
    for learner, label in enumerate(group.tolist()):
        members[label].add(learner)
    team, blocked_keys = constraints.team.tolist(), set(constraints.blocked.keys.tolist())

    def count_conflicts(learner: int, label: int, ignored: int) -> int:
        mates = members[label] - {ignored}
        return sum(
            team[mate] == team[learner] or mate * len(team) + learner in blocked_keys for mate in mates
        )

    def move_learner(learner: int, label: int) -> None:
        members[group[learner]].remove(learner)
        members[label].add(learner)
        group[learner] = label

    remaining_swaps = config.BASE_SWAP_COUNT + config.SWAPS_PER_CONFLICT * len(pending)
    while pending:
        learner = pending.pop(rng.integers(len(pending)))
        source = group[learner]
        if not (conflict_count := count_conflicts(learner, source, learner)):
            continue
        section = constraints.sections[constraints.section[learner]]
        if (remaining_swaps := remaining_swaps - 1) < 0:
            # In a section with fixed groups, sizes may be uneven, so a move without a swap is allowed.
            labels = set(group[section].tolist()) if np.any(fixed_groups[section] >= 0) else set()
            allowed = [label for label in labels if not count_conflicts(learner, label, learner)]
            if not allowed or len(members[source]) < 3:
                raise InfeasibleError(notices.NO_GROUPING())
            move_learner(learner, min(allowed, key=lambda label: len(members[label])))
            continue
        pending.append(learner)
        other = int(section[rng.integers(len(section))])
        target = group[other]
        if target == source or fixed_groups[other] >= 0:
            continue
        before = conflict_count + count_conflicts(other, target, other)
        after = count_conflicts(learner, target, other) + count_conflicts(other, source, learner)
        if after <= before or rng.random() < config.UPHILL_SWAP_PROBABILITY:
            move_learner(learner, target)
            move_learner(other, source)
            pending.append(other)


def get_outside_capacities(rules: AllocationRules, group: Indices) -> Indices:
    """Return each learner's maximum number of outside reviews."""
    capacities = np.full(len(group), rules.outside_capacity)
    if rules.equal_workload and rules.equal_total:
        mate_counts = count_group_mates(group)
        capacities += mate_counts.max() - mate_counts
    return np.minimum(capacities, len(group))


def draw_outside_raters(
    rules: AllocationRules, constraints: PairConstraints, group: Indices, rng: np.random.Generator
) -> Pairs:
    """Return a maximum matching of outside raters, with workloads as even as possible."""
    learner_count = constraints.learner_count
    matching = Matching(constraints, rng=rng, group=group)
    demand = [rules.outside_rater_count] * learner_count
    if rules.equal_workload and rules.equal_total:
        capacities = get_outside_capacities(rules, group).tolist()
        # The last pass uses the capacity that remains where group sizes do not balance.
        for rating_counts in demand, capacities, [learner_count] * learner_count:
            matching.fill_demand(demand=rating_counts, capacity=capacities)
        return matching.get_pairs()
    capacity = min(rules.outside_rater_count, rules.outside_capacity, learner_count)
    while True:
        matching.fill_demand(demand=demand, capacity=[capacity] * learner_count)
        is_complete = sum(matching.load) == sum(demand)
        if is_complete or capacity == rules.outside_capacity or max(matching.load) < capacity:
            matching.assign_idle_raters(capacity=[capacity] * learner_count)
            return matching.get_pairs()
        capacity += 1
