"""Repairing an allocation after late reports, withdrawals, declines and no-shows."""

import logging
from collections.abc import Collection

import numpy as np
from django.db import transaction
from django.utils.translation import gettext as _

from assessment.messages.allocations import ALLOCATION_REASSIGNMENT_REQUESTED, ALLOCATION_REVIEWS_EXPIRED
from assessment.models import Allocation, Review, Task
from assessment.selectors.allocations.snapshot import AllocationSnapshot, load_allocation_snapshot
from assessment.selectors.allocations.validation import find_hard_violations
from assessment.selectors.allocations.violations import describe_violations
from assessment.selectors.participants import get_idle_raters
from assessment.services.allocations.assignments import (
    RESTORED_STATUS_EXPRESSION,
    assign_reviews,
    update_reviews,
)
from assessment.services.allocations.groups import separate_barred_group_members, update_group_memberships
from assessment.services.allocations.invalidation import cancel_obsolete_reviews
from assessment.services.allocations.repair_plan import RepairPlan, compute_repair_plan, simulate_repair_plan
from assessment.services.jobs import enqueue_job
from assessment.services.notifications import notify_no_replacement
from courses.exceptions import ActionError
from courses.models import Member, User
from courses.services.audit import record_audit_entry

logger = logging.getLogger(__name__)


@transaction.atomic
def reassign_idle_raters(*, task: Task, actor: User | None, member: Member | None = None) -> int:
    """Queue the reassignment of all idle raters' reviews, or only `member`'s. Return the rater count."""
    task.acquire_lock()
    if task.state != Task.State.REVIEWING:
        raise ActionError(_("Reviews can be reassigned only while the task is in review."))
    idle_raters = get_idle_raters(task).filter(pk=member.pk) if member else get_idle_raters(task)
    absent_ids = list(idle_raters.order_by("pk").values_list("pk", flat=True))
    if not absent_ids:
        raise ActionError(
            _("There is nothing to reassign: whoever has started or has an extension keeps their reviews.")
        )
    record_audit_entry(
        task.course,
        ALLOCATION_REASSIGNMENT_REQUESTED(task=task, count=len(absent_ids)),
        actor=actor,
        member=member,
    )
    enqueue_job("repair", course=task.course, task=task, absent=absent_ids)
    return len(absent_ids)


def repair_allocation(
    task: Task,
    allocation: Allocation,
    *,
    absent_ids: Collection[int] = (),
    precomputed: tuple[AllocationSnapshot, RepairPlan] | None = None,
    is_strict: bool = False,
) -> set[int]:
    """Repair the allocation, and return the ids of the raters who were assigned a review.

    Call with `task` locked. `precomputed` was computed before the lock, and is used only if still valid. If a
    hard violation would remain, `is_strict` raises `ActionError`; otherwise it is logged and the partial
    repair is stored.
    """
    cancel_obsolete_reviews(task)
    update_group_memberships(task, allocation)
    snapshot = load_allocation_snapshot(task, allocation, absent_ids=absent_ids)
    if separate_barred_group_members(task, allocation, snapshot):
        snapshot = load_allocation_snapshot(task, allocation, absent_ids=absent_ids)
    plan = (
        precomputed[1]
        if precomputed and _is_plan_valid(*precomputed, current=snapshot)
        else compute_repair_plan(snapshot, seed=task.pk)
    )
    if violations := find_hard_violations(simulate_repair_plan(snapshot, plan)):
        if is_strict:
            messages = " ".join(violation.message for violation in describe_violations(violations))
            raise ActionError(_("The groups would break a rule. %(messages)s") % {"messages": messages})
        logger.error("The repair of task %s leaves hard violations: %s", task.pk, violations)
    reviews, ids = snapshot.reviews, snapshot.member_index.ids
    update_reviews(reviews.ids[plan.cancel], status=Review.Status.CANCELLED)
    update_reviews(reviews.ids[plan.expire], status=Review.Status.EXPIRED)
    update_reviews(reviews.ids[plan.restore], status=RESTORED_STATUS_EXPRESSION, is_suspended=False)
    for origin, has_origin in (
        (Review.Origin.SUBSTITUTE, ~plan.is_extra),
        (Review.Origin.EXTRA, plan.is_extra),
    ):
        author, rater = plan.added.select(has_origin)
        assign_reviews(task, author=ids[author], rater=ids[rater], outside=True, origin=origin)
    is_unreplaced = reviews.is_newly_declined & ~plan.is_replaced
    update_reviews(reviews.ids[plan.is_replaced], has_replacement=True)
    update_reviews(reviews.ids[is_unreplaced], has_replacement=False)
    notify_no_replacement(task, review_ids=reviews.ids[is_unreplaced].tolist())
    if allocation.published_at is None:
        task.reviews.peer().filter(status=Review.Status.CANCELLED).delete()
    if expired_count := int(plan.expire.sum()):
        record_audit_entry(
            task.course, ALLOCATION_REVIEWS_EXPIRED(task=task, count=expired_count), actor=None
        )
    assigned_raters = np.concatenate([plan.added.rater, reviews.rater[plan.restore]])
    return set(ids[assigned_raters].tolist())


def _is_plan_valid(earlier: AllocationSnapshot, plan: RepairPlan, *, current: AllocationSnapshot) -> bool:
    if not current.is_equivalent_to(earlier):
        return False
    return bool(current.reviews.has_status(Review.Status.ASSIGNED)[plan.cancel | plan.expire].all())
