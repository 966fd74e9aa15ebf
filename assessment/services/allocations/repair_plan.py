"""Computing the changes that repair an allocation, without database access."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from assessment.models import Review
from assessment.selectors.allocations.snapshot import REVIEW_STATUSES, AllocationSnapshot, ReviewArrays
from assessment.services.allocations.pair_solver import solve_repair
from optimizer.allocation.pairs import NO_PAIRS, Pairs
from optimizer.arrays import Indices, Mask

Status = Review.Status


@dataclass(frozen=True, kw_only=True)
class RepairPlan:
    """The masks have an entry per review. Only unstarted reviews are cancelled or expire."""

    cancel: Mask
    expire: Mask
    restore: Mask
    # The new pairs, and which of them have the origin EXTRA instead of SUBSTITUTE.
    added: Pairs
    is_extra: Mask
    # The newly declined reviews whose rater was given another.
    is_replaced: Mask


def compute_repair_plan(snapshot: AllocationSnapshot, *, seed: int) -> RepairPlan:
    members, reviews, pairs = snapshot.members, snapshot.reviews, snapshot.reviews.pairs
    is_unstarted = reviews.has_status(Status.ASSIGNED)
    is_allowed = (
        members.has_report[reviews.author] & members.is_participant[reviews.rater] & ~reviews.is_barred
    )
    cancel = is_unstarted & ~is_allowed
    expire = is_unstarted & is_allowed & members.is_absent[reviews.rater]
    is_started = reviews.has_status(Status.SUBMITTED) | (
        reviews.has_status(Status.STARTED) & members.is_participant[reviews.rater]
    )
    is_active = is_started | (is_unstarted & ~cancel & ~expire)

    # Submitting a late report shows activity, so its author's expired reviews are restored.
    is_late_author = members.has_report & (snapshot.count_by_member(reviews.author[is_active]) == 0)
    restore = (
        reviews.has_status(Status.EXPIRED)
        & is_allowed
        & (is_late_author & members.is_available)[reviews.rater]
    )
    is_available = members.is_available & (
        snapshot.count_by_member(reviews.rater[reviews.has_status(Status.EXPIRED) & ~restore]) == 0
    )
    # In this order, since cancelling a substitute frees its rater for a returning author's report.
    restore |= _select_restored_reviews(snapshot, is_active | restore, is_usable=is_allowed, for_raters=True)
    cancel |= _select_surplus_substitutes(
        snapshot, is_active | restore, is_cancellable=is_unstarted & is_active
    )
    is_active = (is_active | restore) & ~cancel
    restore |= _select_restored_reviews(
        snapshot, is_active, is_usable=is_allowed & is_available[reviews.rater], for_raters=False
    )
    is_active |= restore
    # Again, since a substitute may have been kept as its rater's only review until that report returned.
    cancel |= _select_surplus_substitutes(snapshot, is_active, is_cancellable=is_unstarted & is_active)
    is_active &= ~cancel

    # Group reviews never move, so every added or moved review counts against the cap on outside reviews.
    is_movable = is_unstarted & is_active & reviews.is_outside
    spare_capacity = snapshot.get_spare_capacity(is_active)
    # A rater may keep, but not exceed, the replacement for a declined group review.
    excess = snapshot.count_by_member(reviews.rater[is_active & reviews.is_outside]) - snapshot.outside_limit
    excess = np.maximum(excess if snapshot.equal_workload_count is None else -spare_capacity, 0)
    is_movable &= (is_available | (excess > 0))[reviews.rater]
    cap = (
        snapshot.count_by_member(reviews.rater[is_active])
        + np.where(is_available, np.maximum(spare_capacity, 0), 0)
        - excess
    )
    excluded_pairs = pairs.select(~is_active & ~reviews.has_status(Status.CANCELLED)).concatenate(
        snapshot.separated_pairs
    )
    dropped, added = solve_repair(
        snapshot,
        pairs.select(is_active),
        is_movable[is_active],
        excluded_pairs=excluded_pairs,
        target_rating_count=members.target_rating_count,
        cap=cap,
        seed=seed,
    )
    dropped = np.flatnonzero(is_active)[dropped]
    cancel[dropped] = True
    is_active &= ~cancel
    if snapshot.member_index.has_overlapping_sections:
        repaired = pairs.select(is_active).concatenate(added)
        added = added.concatenate(
            _add_pairs(
                snapshot,
                repaired,
                excluded_pairs=excluded_pairs,
                target_rating_count=members.target_rating_count,
                cap=cap,
                seed=seed,
            )
        )

    # A review received in exchange for a dropped one does not count as newly assigned.
    gained_count = snapshot.count_by_member(added.concatenate(pairs.select(restore)).rater)
    assigned_count = np.maximum(gained_count - snapshot.count_by_member(reviews.rater[dropped]), 0)
    repaired = pairs.select(is_active).concatenate(added)
    extra = _add_extra_pairs(
        snapshot, repaired, assigned_count=assigned_count, excluded_pairs=excluded_pairs, cap=cap, seed=seed
    )
    is_replacement = np.isin(added.rater, reviews.rater[reviews.is_newly_declined])
    is_extra = np.concatenate([is_replacement, np.ones(len(extra.rater), dtype=bool)])
    added = added.concatenate(extra)

    missing_count = (
        members.target_rating_count
        - snapshot.count_by_member(reviews.author[is_active])
        - snapshot.count_by_member(added.author)
    )
    for review in np.flatnonzero(expire):
        # If no other rater can take the review, the absent rater keeps it.
        if missing_count[reviews.author[review]] > 0:
            missing_count[reviews.author[review]] -= 1
            expire[review] = False
    return RepairPlan(
        cancel=cancel,
        expire=expire,
        restore=restore,
        added=added,
        is_extra=is_extra,
        is_replaced=_select_replaced_reviews(
            snapshot, assigned_count + snapshot.count_by_member(extra.rater)
        ),
    )


def simulate_repair_plan(snapshot: AllocationSnapshot, plan: RepairPlan) -> AllocationSnapshot:
    """Return the snapshot that storing `plan` would give, for validation. New reviews have the id 0."""
    reviews, added_count = snapshot.reviews, len(plan.added.author)
    status = reviews.status.copy()
    status[plan.cancel] = REVIEW_STATUSES.index(Status.CANCELLED)
    status[plan.expire] = REVIEW_STATUSES.index(Status.EXPIRED)
    status[plan.restore] = REVIEW_STATUSES.index(Status.ASSIGNED)
    added = {
        "author": plan.added.author,
        "rater": plan.added.rater,
        "is_outside": np.ones(added_count, dtype=bool),
        "status": np.full(added_count, REVIEW_STATUSES.index(Status.ASSIGNED)),
        "is_barred": snapshot.pairing_checker.is_barred(*plan.added),
    }
    columns: dict[str, Any] = {
        name: np.concatenate([values, added.get(name, np.zeros(added_count, dtype=values.dtype))])
        for name, values in (vars(reviews) | {"status": status}).items()
    }
    return replace(snapshot, reviews=ReviewArrays(**columns))


def _select_restored_reviews(
    snapshot: AllocationSnapshot, is_active: Mask, *, is_usable: Mask, for_raters: bool
) -> Mask:
    """Select the cancelled reviews of returning raters, or else those of reports with too few raters."""
    members, reviews = snapshot.members, snapshot.reviews
    is_cancelled = reviews.has_status(Status.CANCELLED) & ~is_active
    is_same_group = (members.group[reviews.author] == members.group[reviews.rater]) & (
        members.group[reviews.rater] >= 0
    )
    is_candidate = (
        is_cancelled & is_usable & ~snapshot.is_separated_manually & (reviews.is_outside | is_same_group)
    )
    if for_raters:
        is_candidate &= reviews.is_suspended & members.is_restorable[reviews.rater]
    missing_count = members.target_rating_count - snapshot.count_by_member(reviews.author[is_active])
    spare_capacity = snapshot.get_spare_capacity(is_active)
    is_restored = np.zeros_like(is_active)
    order = np.lexsort([reviews.is_substitute | reviews.is_extra, reviews.is_outside])
    for review in order[is_candidate[order]]:
        author, rater = reviews.author[review], reviews.rater[review]
        cost = int(reviews.is_outside[review] or snapshot.equal_workload_count is not None)
        if (for_raters or missing_count[author] > 0) and (not cost or spare_capacity[rater] >= cost):
            is_restored[review] = True
            missing_count[author] -= 1
            spare_capacity[rater] -= cost
    return is_restored


def _select_surplus_substitutes(
    snapshot: AllocationSnapshot, is_active: Mask, *, is_cancellable: Mask
) -> Mask:
    """Select the substitutes, latest first, of reports that have their planned raters again."""
    reviews = snapshot.reviews
    surplus = (
        snapshot.count_by_member(reviews.author[is_active & ~reviews.is_extra])
        - snapshot.members.target_rating_count
    )
    workload = snapshot.count_by_member(reviews.rater[is_active])
    is_selected = np.zeros_like(is_active)
    for review in np.flatnonzero(is_cancellable & reviews.is_substitute)[::-1]:
        author, rater = reviews.author[review], reviews.rater[review]
        if surplus[author] > 0 and workload[rater] > snapshot.min_workload:
            is_selected[review] = True
            surplus[author] -= 1
            workload[rater] -= 1
    return is_selected


def _select_replaced_reviews(snapshot: AllocationSnapshot, assigned_count: Indices) -> Mask:
    reviews, remaining = snapshot.reviews, assigned_count.copy()
    is_replaced = np.zeros_like(reviews.is_newly_declined)
    for review in np.flatnonzero(reviews.is_newly_declined):
        is_replaced[review] = remaining[reviews.rater[review]] > 0
        remaining[reviews.rater[review]] -= 1
    return is_replaced


def _add_extra_pairs(
    snapshot: AllocationSnapshot,
    active_pairs: Pairs,
    *,
    assigned_count: Indices,
    excluded_pairs: Pairs,
    cap: Indices,
    seed: int,
) -> Pairs:
    """Replace declined reviews and raise workloads to `min_workload`, even if no report lacks raters.

    A replacement leaves its rater's workload unchanged, so neither `cap` nor the notice period limits it.
    """
    reviews = snapshot.reviews
    replacement_count = np.maximum(
        snapshot.count_by_member(reviews.rater[reviews.is_newly_declined]) - assigned_count, 0
    )
    min_workload = np.minimum(
        snapshot.min_workload - snapshot.count_by_member(reviews.rater[reviews.has_status(Status.VOIDED)]),
        cap,
    )
    target_workload = np.maximum(
        snapshot.count_by_member(active_pairs.rater) + replacement_count, min_workload
    )
    unlimited = np.full(len(cap), len(cap))
    return _add_pairs(
        snapshot,
        active_pairs,
        excluded_pairs=excluded_pairs,
        target_rating_count=unlimited,
        cap=target_workload,
        seed=seed,
    )


def _add_pairs(
    snapshot: AllocationSnapshot,
    active_pairs: Pairs,
    *,
    excluded_pairs: Pairs,
    target_rating_count: Indices,
    cap: Indices,
    seed: int,
) -> Pairs:
    """Add pairs without moving any in `active_pairs`, trying each section of a learner who has several."""
    added, member_index = NO_PAIRS, snapshot.member_index
    for section in [
        member_index.section,
        *(member_index.all_sections.T if member_index.has_overlapping_sections else ()),
    ]:
        current = active_pairs.concatenate(added)
        if np.all(snapshot.count_by_member(current.rater) >= cap):
            break
        is_movable = np.zeros(len(current.author), dtype=bool)
        rules = replace(snapshot.rules, section=section)
        new_pairs = solve_repair(
            snapshot,
            current,
            is_movable,
            excluded_pairs=excluded_pairs,
            target_rating_count=target_rating_count,
            cap=cap,
            seed=seed,
            rules=rules,
        ).added
        added = added.concatenate(new_pairs)
    return added
