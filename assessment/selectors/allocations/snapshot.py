"""A snapshot of a task's stored allocation, as arrays."""

from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np

from assessment.models import Allocation, Review, Task
from assessment.selectors.allocations.arrays import MemberIndex, PairingChecker, build_pairing_rules
from assessment.selectors.allocations.draft_pairs import DraftPairs, load_draft_pairs
from assessment.selectors.allocations.status import get_default_rating_count, get_max_outside_review_count
from assessment.selectors.participants import (
    get_available_raters,
    get_idle_raters,
    get_no_show_raters,
    get_participants,
    get_restorable_raters,
)
from optimizer.allocation import AllocationRules
from optimizer.allocation.pairs import Pairs, PairSet
from optimizer.arrays import Indices, Mask

REVIEW_STATUSES = Review.Status.values


@dataclass(frozen=True, kw_only=True)
class MemberArrays:
    """One entry per member of the course."""

    is_participant: Mask
    # Until reviewing opens, True for every participant.
    has_report: Mask
    is_available: Mask
    is_restorable: Mask
    # Raters whose unstarted reviews should be reassigned.
    is_absent: Mask
    group: Indices
    target_rating_count: Indices


@dataclass(frozen=True, kw_only=True)
class ReviewArrays:
    """One entry per review, ordered by id."""

    ids: Indices
    author: Indices
    rater: Indices
    is_outside: Mask
    status: Indices
    is_barred: Mask
    # Declined, and no repair has yet looked for a replacement.
    is_newly_declined: Mask
    # Declined, and no other report was available.
    is_unreplaced: Mask
    is_suspended: Mask
    is_substitute: Mask
    is_extra: Mask

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.author, self.rater)

    def has_status(self, *statuses: str) -> Mask:
        return np.isin(self.status, [REVIEW_STATUSES.index(status) for status in statuses])


@dataclass(frozen=True, kw_only=True)
class AllocationSnapshot:
    member_index: MemberIndex
    rules: AllocationRules
    pairing_checker: PairingChecker
    max_outside_count: int
    # Each rater's total review count under equal workloads, where it replaces `max_outside_count`.
    equal_workload_count: int | None
    # A repair assigns more reviews to raters whose workload is below this.
    min_workload: int
    members: MemberArrays
    reviews: ReviewArrays
    # Pairs that staff removed in a manual edit. A repair never assigns them again.
    separated_pairs: Pairs
    draft_pairs: DraftPairs

    @property
    def is_separated_manually(self) -> Mask:
        return PairSet(self.separated_pairs, len(self.member_index)).contains(
            self.reviews.author, self.reviews.rater
        )

    @property
    def outside_limit(self) -> Indices:
        """Each member's limit: `max_outside_count` plus one replacement per declined group review."""
        reviews = self.reviews
        cap = self.max_outside_count if self.equal_workload_count is None else len(self.member_index)
        return cap + self.count_by_member(
            reviews.rater[reviews.has_status(Review.Status.DECLINED) & ~reviews.is_outside]
        )

    def count_by_member(self, indexes: Indices) -> Indices:
        """Count how often each member occurs in `indexes`."""
        return np.bincount(indexes, minlength=len(self.member_index))

    def get_spare_capacity(self, is_active: Mask) -> Indices:
        """Return how many outside reviews each member may take in addition to those in `is_active`."""
        reviews = self.reviews
        is_voided = reviews.has_status(Review.Status.VOIDED)
        if self.equal_workload_count is not None:
            return self.equal_workload_count - self.count_by_member(reviews.rater[is_active | is_voided])
        return self.max_outside_count - self.count_by_member(
            reviews.rater[(is_active & reviews.is_outside) | is_voided]
        )

    def is_equivalent_to(self, earlier: "AllocationSnapshot") -> bool:
        """Whether this differs from `earlier` only in reviews having been started or submitted."""

        def get_repair_inputs(snapshot: AllocationSnapshot) -> list[np.ndarray]:
            reviews = snapshot.reviews
            return [
                *(
                    getattr(part, field.name)
                    for part in (snapshot.member_index, snapshot.members)
                    for field in fields(part)
                ),
                *(
                    reviews.ids,
                    reviews.is_outside,
                    reviews.is_barred,
                    reviews.is_newly_declined,
                    reviews.is_suspended,
                    *snapshot.separated_pairs,
                    *snapshot.draft_pairs.preferred,
                    *snapshot.draft_pairs.avoided,
                    snapshot.rules.blocked_pairs,
                ),
                np.where(reviews.has_status(*Review.ACTIVE_STATUSES), -1, reviews.status),
                np.array(
                    [snapshot.max_outside_count, snapshot.equal_workload_count or 0, snapshot.min_workload]
                ),
            ]

        return all(map(np.array_equal, get_repair_inputs(self), get_repair_inputs(earlier)))


def load_allocation_snapshot(
    task: Task, allocation: Allocation, *, absent_ids: Collection[int] = ()
) -> AllocationSnapshot:
    # `member_index` is read last, so that it contains every member that these rows reference.
    memberships = list(task.group_memberships.values_list("member", "group", "target_rating_count"))
    columns = "pk", "author_id", "rater", "kind", "status", "has_replacement", "is_suspended", "origin"
    rows = list(task.reviews.peer().annotate_author_id().order_by("pk").values_list(*columns))
    member_index = MemberIndex.from_task(task)
    rules = build_pairing_rules(member_index, task)
    pairing_checker = PairingChecker(member_index, rules)
    table = np.array(rows, dtype=object).reshape(-1, len(columns))
    ids, author, rater = (table[:, index].astype(np.int64) for index in range(3))
    author, rater = member_index.get_indexes(author), member_index.get_indexes(rater)

    def match_column(name: str, value: object) -> Mask:
        return table[:, columns.index(name)] == value

    is_declined = match_column("status", "declined")
    reviews = ReviewArrays(
        ids=ids,
        author=author,
        rater=rater,
        is_outside=~match_column("kind", "group"),
        status=np.array([REVIEW_STATUSES.index(row[4]) for row in rows], dtype=np.int64),
        is_barred=pairing_checker.is_barred(author, rater),
        is_newly_declined=is_declined & match_column("has_replacement", None),
        is_unreplaced=is_declined & match_column("has_replacement", False),
        is_suspended=match_column("is_suspended", True),
        is_substitute=match_column("origin", "substitute"),
        is_extra=match_column("origin", "extra"),
    )
    default_rating_count = get_default_rating_count(allocation, task)
    # The papers' method leaves raters idle by design.
    min_workload = int(task.allocation_method != Task.AllocationMethod.MAX_MIN)
    return AllocationSnapshot(
        member_index=member_index,
        rules=rules,
        pairing_checker=pairing_checker,
        max_outside_count=get_max_outside_review_count(allocation, task),
        equal_workload_count=default_rating_count if task.equal_workload else None,
        min_workload=default_rating_count if task.equal_workload else min_workload,
        members=_load_member_arrays(
            task, member_index, memberships, default_rating_count=default_rating_count, absent_ids=absent_ids
        ),
        reviews=reviews,
        separated_pairs=Pairs.from_rows(member_index.get_index_pairs(allocation.summary.get("parted", []))),
        draft_pairs=load_draft_pairs(member_index, task),
    )


def _load_member_arrays(
    task: Task,
    member_index: MemberIndex,
    memberships: list[tuple[int, int | None, int]],
    *,
    default_rating_count: int,
    absent_ids: Collection[int],
) -> MemberArrays:
    is_participant = has_report = member_index.get_mask(get_participants(task))
    if task.state == Task.State.REVIEWING:
        has_report = is_participant & np.isin(
            member_index.ids, list(task.authorships.submitted().values_list("member", flat=True))
        )
    is_absent = member_index.get_mask(get_no_show_raters(task))
    if absent_ids:
        is_absent |= np.isin(member_index.ids, list(absent_ids)) & member_index.get_mask(
            get_idle_raters(task)
        )
    group, target_rating_count = (
        np.full(len(member_index), -1),
        np.full(len(member_index), default_rating_count),
    )
    indexes = member_index.get_indexes([membership[0] for membership in memberships])
    group[indexes] = [-1 if membership[1] is None else membership[1] for membership in memberships]
    target_rating_count[indexes] = [membership[2] for membership in memberships]
    return MemberArrays(
        is_participant=is_participant,
        has_report=has_report,
        is_available=member_index.get_mask(get_available_raters(task)) & ~is_absent,
        is_restorable=member_index.get_mask(get_restorable_raters(task)) & ~is_absent,
        is_absent=is_absent,
        group=group,
        target_rating_count=np.where(has_report, target_rating_count, 0),
    )
