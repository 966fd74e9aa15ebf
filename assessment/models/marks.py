"""Analysis runs and marksheets. The marking job writes them, and they are immutable once released."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assessment.models.reports import Report
from assessment.models.reviews import ReviewRevision
from assessment.models.tasks import Task
from courses.models import Course, Member, VisibleManager


class AnalysisRunManager(VisibleManager["AnalysisRun"]):
    def get_queryset(self) -> models.QuerySet["AnalysisRun"]:
        return super().get_queryset().defer("inputs")


class AnalysisRun(models.Model):
    """One analysis of all the closed tasks of a course."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="analysis_runs")
    created_at = models.DateTimeField(default=timezone.now)
    # The serialized input arrays, from which its marks can be reproduced.
    inputs = models.BinaryField()
    # {task id: {"discrimination": ..., "thresholds": [...]}}
    task_parameters = models.JSONField(default=dict)
    # {task id: a row of `Marks.task_statistics`}. Empty in a run from release 0.1.0.
    task_statistics = models.JSONField(default=dict)
    report_spread = models.FloatField(default=0)
    # Lists of the member ids that may have colluded.
    collusion_rings = models.JSONField(default=list)
    summary = models.JSONField(default=dict)
    is_visible = models.BooleanField(default=True)

    objects = AnalysisRunManager()
    all_objects = models.Manager["AnalysisRun"]()

    @property
    def severity_scale(self) -> list[float] | None:
        """The lowest and highest score of the widest scale that was rated on. None in a run from 0.1.0."""
        return self.summary.get("marks", {}).get("severity_scale")


class Estimate(models.Model):
    """One member's author and rater parameters in one analysis run. Null where not estimable."""

    analysis_run = models.ForeignKey(AnalysisRun, models.CASCADE, related_name="estimates", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="estimates")
    ability = models.FloatField(null=True)
    se = models.FloatField(null=True)
    given_rating_count = models.PositiveIntegerField()
    severity = models.FloatField(null=True)
    severity_se = models.FloatField(null=True)
    # The correction added to each of their scores, on the run's `severity_scale`.
    severity_points = models.FloatField(null=True)
    severity_points_se = models.FloatField(null=True)
    consistency = models.FloatField(null=True)
    consistency_se = models.FloatField(null=True)
    variance = models.FloatField(null=True)
    signed_variance = models.FloatField(null=True)
    accuracy = models.FloatField(null=True)
    # Flag names, separated by spaces.
    flags = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["analysis_run", "member"], name="one_estimate_per_person")
        ]


class Marksheet(models.Model):
    """One task's marks, with the settings used to compute them. At most one per task is unreleased."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="marksheets")
    task_revision = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    released_at = models.DateTimeField(null=True)
    method = models.CharField(max_length=16, choices=Task.MarkMethod)
    lowest_points = models.FloatField()
    weight = models.FloatField()
    # False for a feedback-only task: learners see no score, and no grade includes it.
    is_graded = models.BooleanField(default=True)
    is_visible = models.BooleanField(default=True)

    objects = VisibleManager["Marksheet"]()
    all_objects = models.Manager["Marksheet"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["task"],
                condition=Q(released_at=None, is_visible=True),
                name="one_unreleased_marksheet",
            )
        ]


class ReportMark(models.Model):
    """One report's mark, which its authors share. Scores are on the task's scale."""

    marksheet = models.ForeignKey(Marksheet, models.CASCADE, related_name="report_marks", db_index=False)
    report = models.ForeignKey(Report, models.CASCADE, related_name="marks")
    # The source of the values below. Null if the report has no ratings.
    analysis_run = models.ForeignKey(AnalysisRun, models.RESTRICT, null=True, related_name="+")
    # The staff mark if there is one, else the result of `Marksheet.method`.
    mark = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    mean = models.FloatField(null=True)
    median = models.FloatField(null=True)
    adaptive = models.FloatField(null=True)
    staff_score = models.FloatField(null=True)
    calibration = models.FloatField(null=True)
    check_priority = models.FloatField(null=True)
    rating_count = models.PositiveIntegerField(default=0)
    # [[review id, score, corrected score, weight], ...]. For staff only: a correction identifies its rater.
    ratings = models.JSONField(default=list)
    # {review id: number of the revision whose comment the author sees}. Revision 1 is omitted.
    review_revisions = models.JSONField(default=dict)
    # The revision of the staff review that the authors see.
    staff_revision = models.ForeignKey(ReviewRevision, models.RESTRICT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["marksheet", "report"], name="one_mark_per_report")]


class Mark(models.Model):
    """One learner's result in one task. Points are out of 100."""

    class Status(models.TextChoices):
        PEERS = "peers", _("Marked by peers")
        STAFF = "staff", _("Marked by staff")
        OVERRIDE = "override", _("Set by the instructor")
        WAITING = "waiting", _("Waiting for staff")
        MISSING = "missing", _("Missing")
        EXCUSED = "excused", _("Excused")

    marksheet = models.ForeignKey(Marksheet, models.CASCADE, related_name="marks", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="marks")
    status = models.CharField(max_length=16, choices=Status)
    # Null if the status is EXCUSED or WAITING; 0 if it is MISSING.
    points = models.FloatField(null=True)
    override_reason = models.TextField(blank=True)
    # Null if they have no report with a rating or a staff mark.
    report_mark = models.ForeignKey(ReportMark, models.CASCADE, null=True, related_name="author_marks")
    required_review_count = models.PositiveIntegerField(default=0)
    completed_review_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["marksheet", "member"], name="one_mark_per_learner")]

    @property
    def report_mark_or_empty(self) -> ReportMark:
        """`report_mark` or, if it is null, an unsaved one with no mark and no ratings."""
        return self.report_mark or ReportMark()
