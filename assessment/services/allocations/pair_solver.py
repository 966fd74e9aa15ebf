"""Calling the optimizer's repair on a snapshot, within the preferences of a revising task."""

from functools import partial
from typing import NamedTuple

import numpy as np

from assessment.selectors.allocations.snapshot import AllocationSnapshot
from optimizer.allocation import AllocationRules, PairState, compute_repair
from optimizer.allocation.pairs import Pairs, PairSet
from optimizer.arrays import Indices, Mask


class PairChanges(NamedTuple):
    # Indexes into the active pairs.
    dropped: Indices
    added: Pairs


def solve_repair(
    snapshot: AllocationSnapshot,
    active_pairs: Pairs,
    is_movable: Mask,
    *,
    excluded_pairs: Pairs,
    target_rating_count: Indices,
    cap: Indices,
    seed: int,
    rules: AllocationRules | None = None,
) -> PairChanges:
    """Bring each report to `target_rating_count`, with at most `cap` reviews per rater.

    In a revising task a first pass keeps the draft's preferred pairs and adds none of its avoided ones. A
    second pass then fills what is still missing without those preferences.
    """
    solve = partial(
        _solve_pass,
        snapshot,
        target_rating_count=target_rating_count,
        cap=cap,
        seed=seed,
        rules=rules or snapshot.rules,
    )
    if snapshot.draft_pairs.is_empty:
        return solve(active_pairs, is_movable, excluded_pairs)

    def is_among(pairs: Pairs, others: Pairs) -> Mask:
        return PairSet(others, len(snapshot.member_index)).contains(*pairs)

    preferred, avoided = snapshot.draft_pairs
    candidates = preferred.select(~is_among(preferred, active_pairs.concatenate(excluded_pairs)))
    pairs = active_pairs.concatenate(
        _select_fitting_pairs(
            snapshot, candidates, active_pairs, target_rating_count=target_rating_count, cap=cap
        )
    )
    locked_pairs = active_pairs.select(~is_movable)
    for pinned_pairs, skipped_pairs in (
        (locked_pairs.concatenate(preferred), excluded_pairs.concatenate(avoided)),
        (locked_pairs, excluded_pairs),
    ):
        dropped, added = solve(pairs, ~is_among(pairs, pinned_pairs), skipped_pairs)
        pairs = pairs.select(np.delete(np.arange(pairs.author.size), dropped)).concatenate(added)
    return PairChanges(
        np.flatnonzero(~is_among(active_pairs, pairs)), pairs.select(~is_among(pairs, active_pairs))
    )


def _select_fitting_pairs(
    snapshot: AllocationSnapshot,
    candidates: Pairs,
    active_pairs: Pairs,
    *,
    target_rating_count: Indices,
    cap: Indices,
) -> Pairs:
    """Select allowed `candidates` while their report lacks raters and their rater is below `cap`."""
    members = snapshot.members
    missing_count = target_rating_count - snapshot.count_by_member(active_pairs.author)
    spare_capacity = cap - snapshot.count_by_member(active_pairs.rater)
    is_allowed = (
        members.has_report[candidates.author]
        & members.is_participant[candidates.rater]
        & ~snapshot.pairing_checker.is_barred(*candidates)
    )
    is_selected = np.zeros_like(is_allowed)
    for index in np.flatnonzero(is_allowed):
        author, rater = candidates.author[index], candidates.rater[index]
        if missing_count[author] > 0 and spare_capacity[rater] > 0:
            is_selected[index] = True
            missing_count[author] -= 1
            spare_capacity[rater] -= 1
    return candidates.select(is_selected)


def _solve_pass(
    snapshot: AllocationSnapshot,
    active_pairs: Pairs,
    is_movable: Mask,
    excluded_pairs: Pairs,
    *,
    target_rating_count: Indices,
    cap: Indices,
    seed: int,
    rules: AllocationRules,
) -> PairChanges:
    author, rater = active_pairs.concatenate(excluded_pairs)
    # `compute_repair` would drop a movable pair whose shared section is not the home of both.
    is_movable = is_movable & (
        snapshot.member_index.section[active_pairs.author]
        == snapshot.member_index.section[active_pairs.rater]
    )
    states = np.full(len(author), PairState.EXCLUDED)
    states[: len(is_movable)] = np.where(is_movable, PairState.MOVABLE, PairState.LOCKED)
    result = compute_repair(
        author=author,
        rater=rater,
        state=states,
        has_report=snapshot.members.has_report,
        can_rate=snapshot.members.is_participant,
        target_rating_count=target_rating_count,
        capacity=cap,
        rules=rules,
        seed=seed,
    )
    return PairChanges(result.dropped, result.added)
