from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assessment.models.tasks import Task
from assessment.utils.job_kinds import IMPORT_JOB_KINDS, JOB_KINDS
from courses.models import Course
from courses.utils.stored_messages import render_message


class Job(models.Model):
    """A background job. This table is the source of truth; the broker only notifies workers."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")

    ACTIVE_STATUSES = (Status.QUEUED, Status.RUNNING)

    kind = models.CharField(max_length=32)
    course = models.ForeignKey(Course, models.CASCADE, related_name="jobs")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="jobs")
    arguments = models.JSONField(default=dict)
    # Deduplication key: at most one queued and one running job share it.
    key = models.CharField(max_length=64)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    attempt_count = models.PositiveSmallIntegerField(default=0)
    # While running, the end of the lease. While queued, when to notify a worker again.
    due_at = models.DateTimeField(default=timezone.now)
    progress = models.FloatField(default=0)
    # Each is a `Message`.
    step_message = models.JSONField(null=True)
    error_message = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # When staff dismissed its failure, which pages then no longer show.
    dismissed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key", "status"],
                condition=Q(status__in=["queued", "running"]),
                name="one_queued_and_one_running_job",
            )
        ]
        indexes = [models.Index(fields=["status", "due_at"])]

    @property
    def is_dismissible(self) -> bool:
        return self.status == Job.Status.FAILED and self.kind in IMPORT_JOB_KINDS

    @property
    def step(self) -> str:
        return render_message(self.step_message)

    @property
    def error(self) -> str:
        return render_message(self.error_message)

    @property
    def title(self) -> str:
        return str(JOB_KINDS[self.kind].title)
