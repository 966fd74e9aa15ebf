"""Running a job so that it takes effect exactly once, however often it is delivered or its worker dies."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, IntegrityError, InterfaceError, OperationalError, connection, transaction
from django.db.models import Exists, F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from assessment.messages.jobs import JOB_UNEXPECTED_ERROR, JOB_WORKER_STOPPED
from assessment.messages.optimizer import encode_notices
from assessment.models import Job
from assessment.services.jobs import dispatch_job, enqueue_job
from assessment.utils.job_kinds import EXCLUSIVE_JOB_KINDS, IMPORT_JOB_KINDS, JOB_KINDS
from courses.db.batches import throttle_writes
from courses.exceptions import ActionError
from courses.models import Course
from courses.utils.stored_messages import Message, MessageError, get_error_message

logger = logging.getLogger(__name__)

MAX_ATTEMPT_COUNT = 5
PROGRESS_WRITE_INTERVAL_SECONDS = 0.3


class LeaseLostError(Exception):
    """Another worker has taken the job over."""


def _get_lease_expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


class JobContext:
    """One attempt at a job. A handler computes outside any transaction, then writes inside `commit()`.

    A large result is first staged as invisible rows, in one `atomic()` block per batch.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self._reported_at = 0.0

    @property
    def _leased_job(self) -> QuerySet[Job]:
        return Job.objects.filter(
            pk=self.job.pk, status=Job.Status.RUNNING, attempt_count=self.job.attempt_count
        )

    def report_progress(self, fraction: float, step: Message | str) -> None:
        """A string `step` is one of the optimizer's notices."""
        if time.monotonic() - self._reported_at >= PROGRESS_WRITE_INTERVAL_SECONDS:
            self._leased_job.update(progress=fraction, step_message=encode_notices(step))
            self._reported_at = time.monotonic()

    def check_lease(self) -> None:
        if not self._leased_job.exists():
            raise LeaseLostError

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """One batch's transaction. It renews the lease, or is rolled back if the lease was lost."""
        with throttle_writes(), transaction.atomic():
            yield
            # Last, because the job's row is locked after those of the course and its tasks.
            if not self._leased_job.update(due_at=_get_lease_expiry()):
                raise LeaseLostError

    @contextmanager
    def commit(self) -> Iterator[None]:
        """Write the result and mark the job done in one transaction, which first locks the job's task."""
        with throttle_writes(), transaction.atomic():
            # Before the job's row, which deleting the task also needs.
            if self.job.task:
                self.job.task.acquire_lock()
            if not self.finish(Job.Status.DONE):
                raise LeaseLostError
            yield

    def finish(self, status: str, error: Message | None = None) -> bool:
        """Return False, and change nothing, if the lease was lost."""
        return bool(
            self._leased_job.update(
                status=status, error_message=error, progress=1, finished_at=timezone.now()
            )
        )

    @transaction.atomic
    def fail(self, error: Message) -> None:
        if self.finish(Job.Status.FAILED, error) and self.job.kind in IMPORT_JOB_KINDS:
            enqueue_job("cleanup", course=self.job.course)

    @contextmanager
    def keep_lease_alive(self) -> Iterator[None]:
        finished = threading.Event()
        threading.Thread(target=self._renew_lease, args=[finished], daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _renew_lease(self, finished: threading.Event) -> None:
        while not finished.wait(settings.JOB_LEASE_SECONDS / 3):
            try:
                self._leased_job.update(due_at=_get_lease_expiry())
            except Error:
                logger.warning("Could not renew the lease of job %s.", self.job.pk)
            finally:
                connection.close()


def _get_conflicting_jobs(job: Job) -> QuerySet[Job]:
    """The jobs that must not run at the same time as `job`."""
    if job.kind in EXCLUSIVE_JOB_KINDS:
        return Job.objects.filter(course=job.course_id, kind__in=EXCLUSIVE_JOB_KINDS)
    if job.kind == "propose":
        # Whatever their arguments, they stage rows in the same task.
        return Job.objects.filter(kind=job.kind, task=job.task_id)
    return Job.objects.filter(key=job.key)


def _claim_job(job_id: int) -> Job | None:
    job = Job.objects.filter(pk=job_id, status__in=Job.ACTIVE_STATUSES, course__archived_at=None).first()
    if job is None:
        return None
    # A job waits while a conflicting one is running, which dispatches it when it ends.
    is_blocked = Exists(_get_conflicting_jobs(job).filter(status=Job.Status.RUNNING))
    is_waiting = Q(~is_blocked, status=Job.Status.QUEUED)
    is_abandoned = Q(status=Job.Status.RUNNING, due_at__lt=timezone.now())
    try:
        with transaction.atomic():
            if job.kind in (*EXCLUSIVE_JOB_KINDS, "propose"):
                # The course's lock serializes the claims of different jobs.
                Course.objects.select_for_update(no_key=True).filter(pk=job.course_id).first()
            claimed_count = Job.objects.filter(is_waiting | is_abandoned, pk=job_id).update(
                status=Job.Status.RUNNING,
                attempt_count=F("attempt_count") + 1,
                due_at=_get_lease_expiry(),
                progress=0,
            )
            return Job.objects.select_related("course", "task").get(pk=job_id) if claimed_count else None
    except IntegrityError:
        return None


def _run_handler(context: JobContext) -> None:
    job = context.job
    try:
        if job.attempt_count > MAX_ATTEMPT_COUNT:
            raise MessageError(JOB_WORKER_STOPPED(times=MAX_ATTEMPT_COUNT))
        with context.keep_lease_alive():
            import_string(JOB_KINDS[job.kind].handler)(context)
        context.finish(Job.Status.DONE)
    except LeaseLostError:
        logger.warning("Job %s was taken over by another worker.", job.pk)
    except ActionError as error:
        context.fail(get_error_message(error))
    except Exception as error:
        if isinstance(error, OperationalError | InterfaceError) and job.attempt_count < MAX_ATTEMPT_COUNT:
            logger.warning("Job %s (%s) will run again when its lease ends.", job.pk, job.kind, exc_info=True)
        else:
            logger.exception("Job %s (%s) failed.", job.pk, job.kind)
            context.fail(JOB_UNEXPECTED_ERROR(cause=repr(error)[:500]))


def run_job(job_id: int) -> None:
    job = _claim_job(job_id)
    if job is None:
        return
    started_at = time.monotonic()
    _run_handler(JobContext(job))
    logger.info(
        "Job %s (%s), attempt %d: %.1f s", job.pk, job.kind, job.attempt_count, time.monotonic() - started_at
    )
    for waiting_job in _get_conflicting_jobs(job).filter(status=Job.Status.QUEUED).order_by("pk"):
        dispatch_job(waiting_job)
