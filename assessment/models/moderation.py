"""Staff decisions about marks and ratings, and appeals."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from assessment.models.reports import Report
from assessment.models.reviews import Review, ReviewRevision
from assessment.models.tasks import Task
from courses.models import Member, User


class StaffMarkQuerySet(models.QuerySet["StaffMark"]):
    def filter_by_author(self, task: Task, author: Member) -> "StaffMarkQuerySet":
        return self.filter(report__authorships__task=task, report__authorships__member=author)

    def list_author_scores(self) -> list[tuple[int, int, float]]:
        """Return (task id, author id, score) for each author of a marked report."""
        return list(self.values_list("report__task", "report__authorships__member", "score"))


class StaffMark(models.Model):
    """Staff's own rating of a report, on the task's scale. It replaces the mark and calibrates the class."""

    report = models.OneToOneField(Report, models.CASCADE, related_name="staff_mark")
    score = models.FloatField()
    # The staff review whose feedback the next release shows. It stays if a plain number replaces `score`.
    revision = models.ForeignKey(ReviewRevision, models.SET_NULL, null=True, related_name="+")
    # The change in the task's mean mark from adding this staff mark to those with lower ids. The marking job
    # sets it. Null if it calibrated nothing.
    class_shift = models.FloatField(null=True)

    objects = StaffMarkQuerySet.as_manager()


class MarkingClaim(models.Model):
    """One marker's exclusive right to review a report. Anyone may replace it after `expires_at`."""

    report = models.OneToOneField(Report, models.CASCADE, related_name="marking_claim")
    marker = models.ForeignKey(Member, models.CASCADE, related_name="marking_claims")
    expires_at = models.DateTimeField()
    # `StaffMark.score` when the claim was made. The marker may replace only that score.
    staff_score = models.FloatField(null=True)


class MarkOverride(models.Model):
    """One learner's points, set by the instructor for any reason. It affects no other mark."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="overrides")
    author = models.ForeignKey(Member, models.CASCADE, related_name="+")
    points = models.FloatField()
    reason = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "author"], name="one_override_per_report"),
            models.CheckConstraint(condition=Q(points__range=(0, 100)), name="override_is_a_percentage"),
        ]


class KeptRating(models.Model):
    """Staff's decision that a rating of a replaced report version still counts."""

    review = models.OneToOneField(Review, models.CASCADE, related_name="kept_rating")
    # The report's latest version at that time. A later one needs a new decision.
    latest_version_number = models.PositiveIntegerField()


class Appeal(models.Model):
    report = models.ForeignKey(Report, models.CASCADE, related_name="appeals")
    # The member who appealed.
    author = models.ForeignKey(Member, models.CASCADE, related_name="appeals")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    answer = models.TextField(blank=True)
    answered_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    answered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["report", "author"], condition=Q(answered_at=None), name="one_open_appeal_per_author"
            )
        ]
