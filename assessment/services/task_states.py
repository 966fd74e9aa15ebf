"""A task's state transitions: opening, starting reviewing, closing and reopening."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.tasks import (
    STAFF_ONLY_TASK_REOPENED,
    TASK_CLOSED,
    TASK_OPENED,
    TASK_REOPENED,
    TASK_REVIEW_DEADLINE_POSTPONED,
    TASK_REVIEWING_STARTED,
)
from assessment.models import Review, Task
from assessment.selectors.allocations.status import (
    is_allocation_published,
)
from assessment.selectors.deadlines import (
    DEADLINE_FIELDS,
    get_closing_time,
    get_postponed_review_by,
    has_required_deadlines,
)
from assessment.selectors.marks import get_released_marksheet
from assessment.selectors.tasks import (
    get_task_version_values,
)
from assessment.services.allocations.invalidation import (
    cancel_obsolete_reviews,
    discard_proposal,
)
from assessment.services.jobs import enqueue_job
from assessment.services.marks import invalidate_marks
from assessment.services.memberships import update_task_memberships
from assessment.services.notifications import notify_task_opened
from assessment.services.validation import check_deadlines, check_future_deadline
from courses.exceptions import ActionError
from courses.models import User
from courses.services.audit import record_audit_entry
from courses.utils.request_context import get_request_time
from courses.utils.versions import check_version


@transaction.atomic
def open_task(*, task: Task, actor: User | None) -> None:
    task.acquire_lock()
    if task.state != Task.State.DRAFT:
        return
    if not task.submit_by and task.is_staff_only:
        raise ActionError(_("Set the deadline before you open the task."))
    if not (task.submit_by and has_required_deadlines(task)):
        raise ActionError(_("Set both deadlines before you open the task."))
    if task.submit_by <= timezone.now():
        raise ActionError(_("The deadline for reports has passed. Move it before you open the task."))
    task.state, task.events_processed_until = Task.State.OPEN, timezone.now()
    task.save(update_fields=["state", "events_processed_until"])
    record_audit_entry(task.course, TASK_OPENED(task=task), actor=actor)
    notify_task_opened(task)


@transaction.atomic
def start_reviewing(*, task: Task, actor: User | None, expected_version: str | None = None) -> None:
    task.acquire_lock()
    if task.state == Task.State.REVIEWING:
        return
    _check_phase_version(task, expected_version)
    if task.is_staff_only:
        raise ActionError(_("This task is marked by staff alone, so it has no reviewing."))
    if task.state != Task.State.OPEN or not (task.submit_by and task.review_by):
        raise ActionError(_("Reviewing can start only in a task that is open for reports."))
    if not is_allocation_published(task):
        raise ActionError(_("Publish the groups first, so that everyone has reviews to do."))
    now = timezone.now()
    task.submit_by = min(task.submit_by, now)
    postponed_review_by = get_postponed_review_by(task)
    task.state, task.reviewing_started_at, task.events_processed_until = Task.State.REVIEWING, now, now
    record_audit_entry(task.course, TASK_REVIEWING_STARTED(task=task), actor=actor)
    if postponed_review_by:
        task.review_by = postponed_review_by
        record_audit_entry(
            task.course,
            TASK_REVIEW_DEADLINE_POSTPONED(task=task, when=task.review_by),
            actor=None,
        )
    task.save(
        update_fields=["state", "submit_by", "review_by", "reviewing_started_at", "events_processed_until"]
    )
    cancel_obsolete_reviews(task)
    enqueue_job("repair", course=task.course, task=task, announce=True)


@transaction.atomic
def close_task(*, task: Task, actor: User | None, expected_version: str | None = None) -> None:
    task.acquire_lock()
    if task.state == Task.State.CLOSED:
        return
    _check_phase_version(task, expected_version)
    if task.state == Task.State.DRAFT or not (task.submit_by and has_required_deadlines(task)):
        raise ActionError(_("This task has not been opened."))
    if task.state == Task.State.REVIEWING:
        cancel_obsolete_reviews(task)
    elif is_allocation_published(task):
        # Reviews that were never visible must not count as incomplete.
        task.reviews.peer().filter(status=Review.Status.ASSIGNED).update(status=Review.Status.CANCELLED)
    else:
        discard_proposal(task)
    now = timezone.now()
    task.state, task.submit_by, task.review_by = (
        Task.State.CLOSED,
        min(task.submit_by, now),
        task.review_by and min(task.review_by, now),
    )
    task.closed_at = get_request_time()
    task.save(update_fields=["state", "submit_by", "review_by", "closed_at"])
    record_audit_entry(task.course, TASK_CLOSED(task=task), actor=actor)
    invalidate_marks(task)


def can_reopen_task(task: Task) -> bool:
    return task.state == Task.State.CLOSED and not task.is_imported and get_released_marksheet(task) is None


@transaction.atomic
def reopen_task(
    *, task: Task, actor: User | None, review_by: datetime | None = None, submit_by: datetime | None = None
) -> None:
    """Return a closed task to its previous state, and delete its marksheets.

    It needs `review_by`, except in a staff-only task, which ignores it and needs `submit_by`.
    """
    task.acquire_lock()
    if task.state != Task.State.CLOSED:
        return
    if not can_reopen_task(task):
        raise ActionError(
            _("A task cannot be reopened once its marks are released, or if its ratings were uploaded.")
        )
    if task.is_staff_only:
        review_by = None
    else:
        check_future_deadline(review_by, label=_("Reviews due"))
    if submit_by or task.is_staff_only:
        check_future_deadline(submit_by, label=_("Reports due"))
    check_deadlines(submit_by or task.submit_by, review_by)
    # Before the state changes, so that a job recomputes the course's estimates without this task.
    invalidate_marks(task)
    task.marksheets.all().delete()
    was_reviewed = (
        task.reviewing_started_at or task.reviews.peer().filter(status__in=Review.REQUIRED_STATUSES).exists()
    )
    task.state = Task.State.REVIEWING if was_reviewed else Task.State.OPEN
    task.submit_by, task.review_by, task.events_processed_until = (
        submit_by or task.submit_by,
        review_by,
        timezone.now(),
    )
    task.save(update_fields=["state", "submit_by", "review_by", "events_processed_until"])
    update_task_memberships(task)
    record_audit_entry(
        task.course,
        TASK_REOPENED(task=task, when=review_by)
        if review_by
        else STAFF_ONLY_TASK_REOPENED(task=task, when=submit_by),
        actor=actor,
    )
    if is_allocation_published(task):
        cancel_obsolete_reviews(task)
        enqueue_job("repair", course=task.course, task=task)
    advance_task_state(task)


def advance_task_state(task: Task) -> None:
    """Move `task` to its next state if its deadline has passed. The caller holds the task's lock."""
    now = timezone.now()
    if (
        task.state == Task.State.OPEN
        and task.submit_by
        and task.submit_by < now
        and is_allocation_published(task)
    ):
        start_reviewing(task=task, actor=None)
    elif (
        task.state == (Task.State.OPEN if task.is_staff_only else Task.State.REVIEWING)
        and (closing_time := get_closing_time(task))
        and closing_time < now
    ):
        close_task(task=task, actor=None)


def _check_phase_version(task: Task, expected_version: str | None) -> None:
    """Ending a phase overwrites its deadline, which someone may have extended meanwhile."""
    message = _("Nothing was done: the task's phase or deadlines changed after you opened it.")
    check_version(
        expected_version,
        get_task_version_values(task),
        field_names=("state", *DEADLINE_FIELDS),
        message=message,
    )
