import uuid
from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assessment.models.reports import Authorship, Report, ReportVersion, build_author_prefetch
from assessment.models.tasks import Rubric, Task
from courses.models import Member
from courses.utils.stored_messages import render_message

EDITOR_ID_LENGTH = 16
# For searching and sorting reviews. Like `annotate_author_id`, it joins one row per author.
AUTHOR_NAME_LOOKUP = "report__authors__name"


class ReviewQuerySet(models.QuerySet["Review"]):
    def peer(self) -> "ReviewQuerySet":
        """Keep the reviews that marks, progress, credit and allocation are based on."""
        return self.filter(purpose=Review.Purpose.PEER)

    def filter_by_authors(self, task: Task, authors: Iterable[Member | int]) -> "ReviewQuerySet":
        """Keep the reviews of the reports of `authors` in `task`.

        Start from `Review.objects`: given a condition on `Review.task`, SQLite scans the task's reviews.
        """
        return self.filter(
            report__in=Authorship.objects.filter(task=task, member__in=authors).values("report")
        )

    def annotate_author_id(self) -> models.QuerySet[Any]:
        """Add `author_id`, for callers that assume one author: a review is repeated for each."""
        return self.annotate(author_id=F("report__authorships__member"))

    def prefetch_author(self) -> "ReviewQuerySet":
        return self.select_related("report").prefetch_related(build_author_prefetch("report__authorships"))


class Review(models.Model):
    """The assignment of one rater to one report, with its rating. Only submitted reviews count."""

    class Purpose(models.TextChoices):
        PEER = "peer"
        SELF = "self"
        STAFF = "staff"
        EXEMPLAR = "exemplar"
        TEAMMATE = "teammate"

    class Kind(models.TextChoices):
        GROUP = "group", _("Group")
        OUTSIDE = "outside", _("Outside")
        IMPORTED = "imported", _("Imported")

    class Origin(models.TextChoices):
        # From the search or a manual change.
        PLANNED = "planned"
        # Fills a gap in a report's raters. A repair cancels it, if unstarted, once the gap is gone.
        SUBSTITUTE = "substitute"
        # Replaces a review that the rater declined, or brings them up to the minimum workload.
        EXTRA = "extra"

    class Status(models.TextChoices):
        ASSIGNED = "assigned", _("Not started")
        STARTED = "started", _("Started")
        SUBMITTED = "submitted", _("Handed in")
        DECLINED = "declined", _("Declined")
        # Unassigned. It does not count against the rater.
        CANCELLED = "cancelled", _("Cancelled")
        # Reassigned because the rater did not start in time. It counts as incomplete.
        EXPIRED = "expired", _("Not done")
        VOIDED = "voided", _("Voided")

    OPEN_STATUSES = (Status.ASSIGNED, Status.STARTED)
    ACTIVE_STATUSES = (*OPEN_STATUSES, Status.SUBMITTED)
    # The denominator of a rater's completion rate.
    REQUIRED_STATUSES = (*ACTIVE_STATUSES, Status.EXPIRED, Status.VOIDED)
    REOPENABLE_STATUSES = (*ACTIVE_STATUSES, Status.VOIDED)

    # The report's task, denormalized so that a task's reviews need no join. A trigger keeps them equal.
    task = models.ForeignKey(Task, models.CASCADE, related_name="reviews", db_index=False)
    report = models.ForeignKey(Report, models.CASCADE, related_name="reviews", db_index=False)
    # A trigger rejects a peer review by an author of the report. See `migrations/_triggers.py`.
    rater = models.ForeignKey(Member, models.CASCADE, related_name="reviews_given")
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.PEER)
    kind = models.CharField(max_length=16, choices=Kind)
    status = models.CharField(max_length=16, choices=Status, default=Status.ASSIGNED)
    # The only id of a review that its rater sees. Its author never does.
    token = models.UUIDField(default=uuid.uuid4, unique=True)
    assigned_at = models.DateTimeField(default=timezone.now)
    # Staff let the rater change it until then, whatever the task's deadline.
    reopened_until = models.DateTimeField(null=True)
    # The revision that staff reopened. The rater is reminded until they submit again.
    reopened_revision = models.PositiveIntegerField(null=True)
    # A `Message`: the reason that the rater chose, with their note.
    decline_message = models.JSONField(null=True)
    # For a declined review: whether its rater was assigned another. Null until the repair job has run.
    has_replacement = models.BooleanField(null=True)
    origin = models.CharField(max_length=16, choices=Origin, default=Origin.PLANNED)
    # Cancelled because its rater was excused or withdrawn, and restored if they return.
    is_suspended = models.BooleanField(default=False)

    # Set by the first save: the review stays with the version that its rater saw.
    version = models.ForeignKey(ReportVersion, models.SET_NULL, null=True, related_name="+", db_index=False)
    # See `assessment.selectors.answers.serialize_content`.
    draft = models.JSONField(null=True)
    # The random id of the open form that last saved the draft.
    draft_editor_id = models.CharField(max_length=EDITOR_ID_LENGTH, blank=True)

    # The latest revision, denormalized so that marking reads one table. 0 until the first submission.
    revision = models.PositiveIntegerField(default=0)
    score = models.FloatField(null=True)
    comment = models.TextField(blank=True)
    submitted_at = models.DateTimeField(null=True)
    # The task's scale, denormalized because a check constraint cannot read another table.
    scale_low = models.FloatField(default=1)
    scale_high = models.FloatField(default=5)

    comment_hidden = models.BooleanField(default=False)
    # The revision that staff voided, or 0. Comments up to it stay invisible after a reopening.
    voided_revision = models.PositiveIntegerField(default=0)
    # The author's vote on the released comment. A release that replaces the comment clears it.
    helpful = models.BooleanField(null=True)

    objects = ReviewQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["report", "rater", "purpose"], name="one_review_per_purpose"),
            models.CheckConstraint(
                condition=Q(score__gte=F("scale_low"), score__lte=F("scale_high")), name="score_within_scale"
            ),
            models.CheckConstraint(
                condition=~Q(status="submitted", score=None), name="submitted_review_has_score"
            ),
        ]
        indexes = [
            models.Index(fields=["task", "status", "rater", "purpose"], name="review_task_status_rater")
        ]

    @property
    def decline_reason(self) -> str:
        return render_message(self.decline_message).strip()


class ReviewRevision(models.Model):
    """One submission of a review. Immutable."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    rubric = models.ForeignKey(Rubric, models.RESTRICT, related_name="revisions")
    score = models.FloatField()
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        get_latest_by = "number"
        constraints = [models.UniqueConstraint(fields=["review", "number"], name="one_revision_per_number")]
