"""Job handlers that propose and repair an allocation."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.conf import settings
from django.db import transaction

from assessment.jobs.runner import JobContext
from assessment.models import Allocation, Task
from assessment.selectors.allocations.snapshot import load_allocation_snapshot
from assessment.selectors.allocations.status import get_allocation, is_manually_edited
from assessment.selectors.allocations.validation import find_hard_violations
from assessment.selectors.participants import get_participants
from assessment.selectors.reviews import UNSTARTED_STATUSES
from assessment.services.allocations.proposals import stage_proposal
from assessment.services.allocations.repair import repair_allocation
from assessment.services.allocations.repair_plan import compute_repair_plan
from assessment.services.allocations.solver import AllocationProposal, compute_proposal
from assessment.services.jobs import enqueue_job
from assessment.services.notifications import notify_additional_reviews
from courses.db import batches
from courses.db.batches import delete_in_batches


def run_proposal_job(context: JobContext) -> None:
    task = context.job.task
    assert task is not None
    keep_swaps = context.job.arguments.get("keep_swaps", False)
    if _should_keep_allocation(task, keep_swaps=keep_swaps):
        return
    proposal = compute_proposal(task, seed=context.job.pk, progress=context.report_progress)
    # A small proposal replaces the previous one in a single transaction.
    is_small = proposal.allocation.author.size + task.reviews.peer().count() <= batches.BATCH_SIZE
    with suppress(_TaskClosedError), transaction.atomic() if is_small else nullcontext():
        _replace_proposal(context, task, proposal, keep_swaps=keep_swaps)


class _TaskClosedError(Exception):
    """The task was closed or made staff-only between two batches, which discarded the earlier ones."""


def _replace_proposal(
    context: JobContext, task: Task, proposal: AllocationProposal, *, keep_swaps: bool
) -> None:
    """Until the last transaction the task has no `Allocation`, so nothing is listed or published."""

    def check_not_closed() -> None:
        if task.state == Task.State.CLOSED or task.is_staff_only:
            raise _TaskClosedError

    @contextmanager
    def lock_task() -> Iterator[None]:
        with context.atomic():
            task.acquire_lock()
            check_not_closed()
            yield

    with lock_task():
        if _should_keep_allocation(task, keep_swaps=keep_swaps):
            return
        Allocation.objects.filter(task=task).delete()
    for rows in task.reviews.peer().filter(status__in=UNSTARTED_STATUSES), task.group_memberships.all():
        delete_in_batches(rows, before_batch=context.check_lease)
    is_participant = proposal.member_index.get_mask(get_participants(task))
    allocation = stage_proposal(task, proposal, is_participant=is_participant, atomic=lock_task)
    # The solver knows one section per learner, and a repair can also draw on their others.
    needs_repair = (
        proposal.is_copied_from_draft
        or not is_participant.all()
        or proposal.member_index.has_overlapping_sections
        or find_hard_violations(load_allocation_snapshot(task, allocation))
    )
    with context.commit():
        check_not_closed()
        allocation.save()
        if needs_repair or get_participants(task).count() != len(is_participant):
            repair_allocation(task, allocation)


def _should_keep_allocation(task: Task, *, keep_swaps: bool) -> bool:
    allocation = get_allocation(task)
    if task.state == Task.State.CLOSED or task.is_staff_only or (allocation and allocation.published_at):
        return True
    return keep_swaps and is_manually_edited(allocation)


def run_repair_job(context: JobContext) -> None:
    """Job arguments: `absent`, the ids of raters to replace, and `announce`, set when reviewing opens."""
    task, absent_ids = context.job.task, context.job.arguments.get("absent", ())
    assert task is not None
    if not (allocation := _get_repairable_allocation(task)):
        return
    snapshot = load_allocation_snapshot(task, allocation, absent_ids=absent_ids)
    precomputed = snapshot, compute_repair_plan(snapshot, seed=task.pk)
    with context.commit():
        if not (allocation := _get_repairable_allocation(task)):
            return
        assigned_rater_ids = repair_allocation(
            task, allocation, absent_ids=absent_ids, precomputed=precomputed
        )
        if task.state == Task.State.REVIEWING and context.job.arguments.get("announce"):
            if settings.MAIL_ENABLED:
                enqueue_job("announce-reviews", course=task.course, task=task)
        elif task.state == Task.State.REVIEWING:
            notify_additional_reviews(task, raters=assigned_rater_ids, event_key=f"job{context.job.pk}")


def _get_repairable_allocation(task: Task) -> Allocation | None:
    return None if task.state == Task.State.CLOSED else get_allocation(task)
