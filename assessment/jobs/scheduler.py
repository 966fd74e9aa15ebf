"""Periodic work: processing task deadlines, resending overdue jobs and deleting expired data."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from assessment.models import Job, Task, TaskAccommodation
from assessment.selectors.deadlines import REMINDER_LEAD_TIME
from assessment.selectors.feedback_releases import get_due_feedback_marksheets, get_feedback_release_blocker
from assessment.selectors.participants import get_no_show_cutoff, get_no_show_raters
from assessment.services.courses import purge_deleted_courses
from assessment.services.feedback_releases import release_due_feedback
from assessment.services.jobs import dispatch_job, enqueue_job, get_next_resend_time
from assessment.services.notifications import notify_allocation_unpublished, send_due_reminders
from assessment.services.task_states import advance_task_state
from courses.db.batches import delete_in_batches
from courses.services.idempotency import delete_expired_idempotency_records
from courses.services.uploads import delete_expired_uploads
from courses.utils.heartbeats import has_recent_heartbeat, record_heartbeat

logger = logging.getLogger(__name__)

FINISHED_JOB_RETENTION = timedelta(days=90)

RUNNING_TASK_STATES = (Task.State.OPEN, Task.State.REVIEWING)


def run_scheduler_tick() -> None:
    _shorten_future_leases()
    resend_overdue_jobs()
    process_task_deadlines()
    process_feedback_releases()
    record_tick()


def record_tick() -> None:
    record_heartbeat("tick", max_age_seconds=max(60, 3 * settings.TICK_SECONDS))


def has_recent_tick() -> bool:
    return has_recent_heartbeat("tick")


def resend_overdue_jobs() -> None:
    """Dispatch each job that is still queued at its resend time, or whose lease has expired."""
    overdue_jobs = Job.objects.filter(
        status__in=Job.ACTIVE_STATUSES, due_at__lt=timezone.now(), course__archived_at=None
    )
    if not overdue_jobs.exists():
        return
    with transaction.atomic():
        # A locked job is being written by its worker or by a request, and the tick must not wait for it.
        jobs = list(overdue_jobs.select_for_update(skip_locked=True, of=["self"]).order_by("due_at")[:500])
        Job.objects.filter(pk__in=[job.pk for job in jobs], status=Job.Status.QUEUED).update(
            due_at=get_next_resend_time()
        )
    for job in jobs:
        dispatch_job(job)


def expire_all_leases() -> None:
    """Make every unfinished job due at the next tick. Call it only when no worker is running."""
    Job.objects.filter(status__in=Job.ACTIVE_STATUSES).update(due_at=timezone.now())


def delete_expired_data() -> None:
    delete_in_batches(Job.objects.filter(finished_at__lt=timezone.now() - FINISHED_JOB_RETENTION))
    purge_deleted_courses()
    SessionStore.clear_expired()
    # A job can wait longer than an upload is kept, such as while the server is down.
    active_imports = Job.objects.filter(kind="import", status__in=Job.ACTIVE_STATUSES)
    delete_expired_uploads(keep_ids=[job.arguments["upload"] for job in active_imports])
    delete_expired_idempotency_records()


def process_task_deadlines() -> None:
    """Advance or process each running task with a due event. It costs two queries when there is none."""
    now = timezone.now()
    extensions: dict[int, list[datetime]] = defaultdict(list)
    accommodations = TaskAccommodation.objects.filter(
        task__state__in=RUNNING_TASK_STATES, excused=False, member__withdrawn_at=None
    )
    for task_id, *timestamps in accommodations.values_list("task", "submit_by", "review_by"):
        extensions[task_id] += filter(None, timestamps)
    running_tasks = Task.objects.filter(state__in=RUNNING_TASK_STATES, course__archived_at=None).annotate(
        published_at=F("allocation__published_at")
    )
    for task in running_tasks.defer("instructions"):
        try:
            if task.events_processed_until and task.events_processed_until > now:
                _reset_event_cursor(task, now)
            if _has_phase_ended(task, extensions[task.pk], now, is_published=bool(task.published_at)):
                _lock_and_advance_task(task)
            elif _has_due_event(task, _get_event_times(task, extensions[task.pk]), now):
                _process_due_events(task, now)
        except Exception:
            logger.exception("Task %s could not be advanced.", task.pk)


def process_feedback_releases() -> None:
    """Release each due feedback-only task. One that waits for staff is checked again at every tick."""
    for marksheet in get_due_feedback_marksheets():
        try:
            # Checked without a lock first, since a task can wait for days.
            if not get_feedback_release_blocker(marksheet):
                release_due_feedback(marksheet)
        except Exception:
            logger.exception("The feedback of task %s could not be released.", marksheet.task_id)


def _shorten_future_leases() -> None:
    """After the system clock steps back, a lease or a resend would be due that much later."""
    now, lease = timezone.now(), timedelta(seconds=settings.JOB_LEASE_SECONDS)
    jobs = Job.objects.filter(status__in=Job.ACTIVE_STATUSES, due_at__gt=now + 2 * lease)
    if jobs.exists():
        with transaction.atomic():
            job_ids = list(jobs.select_for_update(skip_locked=True).values_list("pk", flat=True))
            Job.objects.filter(pk__in=job_ids).update(due_at=now + lease)


def _reset_event_cursor(task: Task, now: datetime) -> None:
    """Without this, a backward clock step would skip events between `now` and `events_processed_until`."""
    Task.objects.filter(pk=task.pk, events_processed_until=task.events_processed_until).update(
        events_processed_until=now
    )
    task.events_processed_until = now


def _has_phase_ended(task: Task, extensions: list[datetime], now: datetime, *, is_published: bool) -> bool:
    if task.is_staff_only:
        return not task.accepts_late and max(filter(None, [task.submit_by, *extensions]), default=now) < now
    if task.state == Task.State.OPEN:
        return is_published and task.submit_by is not None and task.submit_by < now
    return task.review_by is not None and max([task.review_by, *extensions]) < now


def _get_event_times(task: Task, extensions: list[datetime]) -> list[datetime | None]:
    deadlines = filter(None, [task.submit_by, task.review_by, *extensions])
    return [
        task.submit_by,
        get_no_show_cutoff(task),
        *(deadline - REMINDER_LEAD_TIME for deadline in deadlines),
    ]


def _has_due_event(task: Task, timestamps: Iterable[datetime | None], now: datetime) -> bool:
    since = task.events_processed_until
    return any(
        timestamp <= now and (since is None or since < timestamp) for timestamp in filter(None, timestamps)
    )


@transaction.atomic
def _lock_and_advance_task(task: Task) -> None:
    task.acquire_lock()
    advance_task_state(task)


@transaction.atomic
def _process_due_events(task: Task, now: datetime) -> None:
    task.acquire_lock()
    send_due_reminders(task, since=task.events_processed_until, now=now)
    if (
        task.state == Task.State.OPEN
        and not task.is_staff_only
        and _has_due_event(task, [task.submit_by], now)
    ):
        notify_allocation_unpublished(task)
    if task.state == Task.State.REVIEWING and get_no_show_raters(task).exists():
        enqueue_job("repair", course=task.course, task=task)
    Task.objects.filter(pk=task.pk).update(events_processed_until=now)
