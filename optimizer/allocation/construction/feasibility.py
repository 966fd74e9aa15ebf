"""The initial feasible solution or, if there is none, the reason and the nearest feasible rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from optimizer import notices
from optimizer.allocation import config
from optimizer.allocation.construction.sampling import (
    draw_groups,
    draw_outside_raters,
    get_fixed_groups,
    get_group_count_limits,
)
from optimizer.allocation.pairs import PairConstraints, Pairs, list_group_pairs
from optimizer.allocation.problem import AllocationRules, InfeasibleError
from optimizer.arrays import Indices


class InitialSolution(NamedTuple):
    group: Indices
    outside_pairs: Pairs


def build_initial_solution(
    rules: AllocationRules, constraints: PairConstraints, *, seed: int
) -> InitialSolution:
    """Return a random feasible solution, or raise `InfeasibleError` with the nearest feasible rules."""
    if constraints.learner_count < 2:
        raise InfeasibleError(notices.TOO_FEW_LEARNERS())
    _check_pair_count(rules, constraints.learner_count)
    try:
        return _draw_solution(rules, constraints, seed)
    except InfeasibleError as error:
        nearest = _find_nearest_rules(rules, constraints, seed)
        raise InfeasibleError(
            error.reason, nearest, _describe_changes(rules, nearest) if nearest else ""
        ) from None


def _check_pair_count(rules: AllocationRules, learner_count: int) -> None:
    fixed_groups = get_fixed_groups(rules, learner_count)
    sizes = np.unique(fixed_groups[fixed_groups >= 0], return_counts=True)[1]
    pair_count = learner_count * min(rules.outside_rater_count, learner_count)
    if group_count := rules.group_count or len(sizes):
        pair_count += max(learner_count**2 // group_count, int(np.sum(sizes**2))) - learner_count
    if pair_count > config.MAX_PAIR_COUNT:
        raise InfeasibleError(
            notices.TOO_MANY_REVIEWS(number=f"{pair_count:,}", limit=f"{config.MAX_PAIR_COUNT:,}")
        )


def _draw_solution(rules: AllocationRules, constraints: PairConstraints, seed: int) -> InitialSolution:
    learner_count, rng = constraints.learner_count, np.random.default_rng(seed)
    raters_text = _format_count(rules.outside_rater_count, notices.OUTSIDE_RATER_COUNT)
    if rules.max_outside_review_count < rules.outside_rater_count:
        raise InfeasibleError(
            notices.CAPACITY_BELOW_DEMAND(
                raters=raters_text,
                reviews=_format_count(rules.max_outside_review_count, notices.OUTSIDE_REVIEW_COUNT),
            )
        )
    # With blocked pairs or teams, whether there are enough outside raters depends on the grouping.
    attempt_count = min(1 + 400 // learner_count, 20) if constraints.has_conflicts else 1
    for _ in range(attempt_count):
        group = draw_groups(rules, constraints, rng)
        outside_pairs = draw_outside_raters(rules, constraints, group, rng)
        rater_counts = np.bincount(outside_pairs.author, minlength=learner_count)
        short_count = int(np.sum(rater_counts < rules.outside_rater_count))
        if not short_count or rules.allow_short:
            break
    else:
        raise InfeasibleError(
            notices.TOO_FEW_RATERS(
                raters=raters_text,
                reviews=_format_count(rules.outside_capacity, notices.OUTSIDE_REVIEW_COUNT),
                count=short_count,
                total=learner_count,
            )
        )
    rater_counts += np.bincount(list_group_pairs(group).author, minlength=learner_count)
    if not (rater_counts.any() if rules.allow_short else rater_counts.all()):
        unrated_count = int(np.sum(rater_counts == 0))
        raise InfeasibleError(notices.UNRATED_REPORTS(count=unrated_count))
    return InitialSolution(group, outside_pairs)


def _find_nearest_rules(
    rules: AllocationRules, constraints: PairConstraints, seed: int
) -> AllocationRules | None:
    for group_rules in _relax_group_rules(rules, constraints):
        try:
            group = draw_groups(group_rules, constraints, np.random.default_rng(seed))
        except InfeasibleError:
            continue
        for candidate in _relax_outside_rules(group_rules, constraints, group):
            try:
                _draw_solution(candidate, constraints, seed)
            except InfeasibleError:
                continue
            return candidate
    return None


def _relax_group_rules(rules: AllocationRules, constraints: PairConstraints) -> Iterator[AllocationRules]:
    """Yield variants of the rules on groups, nearest first."""
    fixed_groups = get_fixed_groups(rules, constraints.learner_count)
    pairs = list_group_pairs(fixed_groups)
    if (is_forbidden := constraints.is_forbidden(*pairs)).any():
        fixed_groups[np.maximum(*pairs.select(is_forbidden))] = -1
        rules = replace(rules, fixed_groups=fixed_groups)
    yield rules
    min_count, max_count = map(sum, get_group_count_limits(fixed_groups, constraints))
    group_count, step = min(max(rules.group_count or 0, min_count), max_count), 1
    while True:
        yield replace(rules, group_count=group_count)
        if group_count == max_count:
            break
        group_count, step = min(group_count + (step + 3) // 4, max_count), step * 2
    mate_count = round(len(fixed_groups) / (rules.group_count or min_count)) - 1
    extra_count = min(max(mate_count, 1), config.FALLBACK_RATER_COUNT)
    yield replace(
        rules,
        group_count=None,
        fixed_groups=None,
        outside_rater_count=rules.outside_rater_count + extra_count,
        max_outside_review_count=rules.max_outside_review_count + extra_count,
    )


def _relax_outside_rules(
    rules: AllocationRules, constraints: PairConstraints, group: Indices
) -> Iterator[AllocationRules]:
    """Yield variants of the rules on outside raters, nearest first."""
    learner_count = constraints.learner_count
    demand = min(rules.outside_rater_count, learner_count - 1)
    if not demand:
        yield rules
        demand = 1 if np.any(group >= 0) else min(config.FALLBACK_RATER_COUNT, learner_count - 1)
    capacity = max(rules.max_outside_review_count, demand)
    rules = replace(rules, outside_rater_count=demand, max_outside_review_count=capacity)
    yield rules
    if not rules.equal_workload:
        yield from (replace(rules, max_outside_review_count=capacity + extra) for extra in (1, 2))
    pairs = draw_outside_raters(rules, constraints, group, np.random.default_rng(0))
    rater_counts = np.bincount(pairs.author, minlength=learner_count)
    # One very small section should not reduce the outside raters of the whole class.
    if np.mean(rater_counts < demand) <= config.MAX_SHORT_FRACTION:
        yield replace(rules, allow_short=True)
    for count in range(min(demand - 1, int(rater_counts.mean())), max(int(rater_counts.min()) - 2, -1), -1):
        yield replace(rules, outside_rater_count=count)
    yield replace(rules, allow_short=True)


def _describe_changes(rules: AllocationRules, nearest: AllocationRules) -> str:
    changes: list[str] = []
    if nearest.group_count is None and nearest.fixed_groups is None:
        if rules.group_count is not None or rules.fixed_groups is not None:
            changes.append(notices.NO_GROUPS())
    else:
        if nearest.group_count is not None and nearest.group_count != rules.group_count:
            changes.append(_format_count(nearest.group_count, notices.GROUP_COUNT))
        if nearest.fixed_groups is not None and nearest.fixed_groups is not rules.fixed_groups:
            moved_count = int(np.sum((nearest.fixed_groups < 0) & (np.asarray(rules.fixed_groups) >= 0)))
            changes.append(_format_count(moved_count, notices.MOVED_LEARNERS))
    if nearest.outside_rater_count != rules.outside_rater_count:
        changes.append(
            notices.PER_REPORT(raters=_format_count(nearest.outside_rater_count, notices.OUTSIDE_RATER_COUNT))
        )
    if nearest.max_outside_review_count != rules.max_outside_review_count:
        changes.append(
            notices.PER_RATER(
                reviews=_format_count(nearest.max_outside_review_count, notices.OUTSIDE_REVIEW_COUNT)
            )
        )
    if nearest.allow_short and not rules.allow_short:
        changes.append(notices.SHORT_ALLOWED())
    return notices.NEAREST_RULES(changes=notices.join_notices(changes, notices.CONJUNCTION))


def _format_count(count: int, noun: notices.NoticeType) -> str:
    return noun(count=count, number=count or notices.ZERO())
