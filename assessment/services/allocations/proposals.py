"""Requesting, staging and publishing a proposed allocation."""

from datetime import datetime

import numpy as np
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.allocations import (
    ALLOCATION_PUBLISHED,
    ALLOCATION_REQUESTED,
    ALLOCATION_TOO_FEW_LEARNERS,
    ALLOCATION_UNPUBLISHED,
)
from assessment.messages.optimizer import encode_notices
from assessment.models import Allocation, GroupMembership, Job, Task
from assessment.selectors.allocations.status import (
    check_allocation_version,
    get_allocation,
    has_outdated_estimates,
    is_allocation_outdated,
    is_allocation_published,
    is_manually_edited,
)
from assessment.selectors.marks import get_latest_analysis_run
from assessment.selectors.participants import get_participants
from assessment.services.allocations.assignments import insert_reviews
from assessment.services.allocations.repair import repair_allocation
from assessment.services.allocations.solver import AllocationProposal
from assessment.services.jobs import enqueue_job
from assessment.services.memberships import update_task_memberships
from assessment.services.task_states import advance_task_state
from courses.db.bulk import AtomicFactory, insert_in_batches
from courses.exceptions import ActionError
from courses.models import Course, User
from courses.services.audit import record_audit_entry
from courses.utils.stored_messages import MessageError
from optimizer.allocation.construction.sampling import get_outside_capacities
from optimizer.allocation.pairs import count_group_mates
from optimizer.arrays import Mask

MIN_PARTICIPANT_COUNT = 2


@transaction.atomic
def publish_allocation(
    *,
    task: Task,
    actor: User | None,
    proposed_at: datetime | None = None,
    expected_version: str | None = None,
) -> Allocation:
    """Publish the proposal, and open reviewing if reports are already due.

    `expected_version` identifies the previewed allocation, including manual edits. `proposed_at` identifies
    only its proposal.
    """
    task.acquire_lock()
    allocation = get_allocation(task)
    if allocation is None:
        raise ActionError(_("There is nothing to publish yet. Form the groups first."))
    if allocation.published_at:
        return allocation
    if proposed_at and proposed_at != allocation.proposed_at:
        raise ActionError(
            _("The groups were formed again after you opened this page. Check them, then publish.")
        )
    check_allocation_version(task, allocation, expected_version)
    if is_allocation_outdated(allocation, task):
        raise ActionError(
            _("The settings have changed since these groups were formed. Form the groups again.")
        )
    _check_participant_count(task)
    repair_allocation(task, allocation, is_strict=True)
    allocation.published_at = timezone.now()
    allocation.save(update_fields=["published_at"])
    update_task_memberships(task)
    record_audit_entry(task.course, ALLOCATION_PUBLISHED(task=task), actor=actor)
    advance_task_state(task)
    return allocation


@transaction.atomic
def unpublish_allocation(*, task: Task, actor: User | None) -> None:
    """Revert to a proposal. Allowed until reviewing opens, since no learner has seen a review yet."""
    task.acquire_lock()
    if task.state not in (Task.State.DRAFT, Task.State.OPEN):
        raise ActionError(
            _("Reviewing has opened, so the groups stay. You can still swap learners and raters.")
        )
    if Allocation.objects.filter(task=task).exclude(published_at=None).update(published_at=None):
        update_task_memberships(task)
        record_audit_entry(task.course, ALLOCATION_UNPUBLISHED(task=task), actor=actor)


@transaction.atomic
def request_allocation(*, task: Task, actor: User | None, expected_version: str | None = None) -> Job:
    """Queue a proposal that replaces any earlier one, including its manual edits."""
    task.acquire_lock()
    if task.state == Task.State.CLOSED:
        raise ActionError(_("This task is closed."))
    if task.is_staff_only:
        raise ActionError(_("This task is marked by staff alone, so it has no groups."))
    if is_allocation_published(task):
        raise ActionError(_("The groups are already published."))
    if (allocation := get_allocation(task)) and is_manually_edited(allocation):
        check_allocation_version(task, allocation, expected_version)
    _check_participant_count(task)
    record_audit_entry(task.course, ALLOCATION_REQUESTED(task=task), actor=actor)
    return enqueue_job("propose", course=task.course, task=task)


def request_next_allocation(course: Course) -> Job | None:
    """Queue a proposal for the next task, unless its proposal is up to date or manually edited.

    Call in the transaction that saves a new `AnalysisRun`.
    """
    unpublished_tasks = course.tasks.exclude(state=Task.State.CLOSED).filter(
        allocation__published_at=None, is_staff_only=False
    )
    task = unpublished_tasks.order_by(F("submit_by").asc(nulls_last=True), "pk").first()
    if task is None or get_participants(task).count() < MIN_PARTICIPANT_COUNT:
        return None
    allocation = get_allocation(task)
    if allocation and (
        is_manually_edited(allocation)
        or not has_outdated_estimates(allocation, get_latest_analysis_run(course))
    ):
        return None
    return enqueue_job("propose", course=course, task=task, keep_swaps=True)


def stage_proposal(
    task: Task, proposal: AllocationProposal, *, is_participant: Mask, atomic: AtomicFactory
) -> Allocation:
    """Store the memberships and reviews of the members in `is_participant`, one `atomic()` per batch.

    They stay hidden until the caller saves the returned `Allocation`.
    """
    ids, result, rules = proposal.member_index.ids, proposal.allocation, proposal.rules
    mate_counts = count_group_mates(result.group)
    # Under equal workloads the reports of smaller groups have more outside raters.
    rating_counts = np.maximum(
        mate_counts + rules.outside_rater_count, np.bincount(result.author, minlength=len(ids))
    )
    memberships = {
        "member_id": ids[is_participant].tolist(),
        "group": [group + 1 if group >= 0 else None for group in result.group[is_participant].tolist()],
        "target_rating_count": rating_counts[is_participant].tolist(),
    }
    insert_in_batches(GroupMembership, memberships, atomic=atomic, task=task)
    is_kept = is_participant[result.author] & is_participant[result.rater]
    insert_reviews(
        task,
        author=ids[result.author[is_kept]],
        rater=ids[result.rater[is_kept]],
        outside=result.is_outside[is_kept],
        atomic=atomic,
    )
    applied = {
        "group_size": int(np.median(mate_counts)) + 1,
        "outside": rules.outside_rater_count,
        "max_outside": rules.max_outside_review_count,
    }
    if rules.equal_workload:
        applied["workload"] = int(mate_counts.max()) + rules.outside_rater_count
        applied["max_outside"] = max(
            rules.max_outside_review_count, int(get_outside_capacities(rules, result.group).max())
        )
    return Allocation(
        task=task,
        is_optimised=any(step.status != "random" for step in result.steps.values()),
        settings={**proposal.requested_settings, **applied},
        summary={
            **encode_notices(result.build_summary()),
            "asked": proposal.requested_settings,
            "fitted_tasks": proposal.fitted_task_ids,
            "first_attempts": proposal.attempt_count,
            **({"copied_from_draft": True} if proposal.is_copied_from_draft else {}),
        },
        plan=proposal.plan,
        notices=proposal.notices,
    )


def _check_participant_count(task: Task) -> None:
    if get_participants(task).count() < MIN_PARTICIPANT_COUNT:
        raise MessageError(ALLOCATION_TOO_FEW_LEARNERS())
