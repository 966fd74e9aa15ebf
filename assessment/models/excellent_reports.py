"""Reports that staff want to show to the class, and their authors' consent."""

import uuid

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from assessment.models.reports import Authorship, Report, ReportVersion
from courses.models import Role


class ExcellentReportQuerySet(models.QuerySet["ExcellentReport"]):
    def annotate_is_shown(self) -> "ExcellentReportQuerySet":
        """Every author must consent and still be a learner, since a former one could not withdraw consent."""
        authorships = Authorship.objects.filter(report=OuterRef("report"))
        consenting = Q(consent__is_given=True, member__role=Role.LEARNER, member__withdrawn_at=None)
        is_shown = Exists(authorships) & ~Exists(authorships.exclude(consenting))
        return self.annotate(is_shown=is_shown)  # type: ignore[no-redef]


class ExcellentReport(models.Model):
    """An invitation to show one version of a report to the class."""

    # From `annotate_is_shown`.
    is_shown: bool

    report = models.OneToOneField(Report, models.CASCADE, related_name="excellent_report")
    # Never changes, so that consent covers exactly this version.
    version = models.ForeignKey(ReportVersion, models.CASCADE, related_name="+")
    # Identifies it to learners, who see no id.
    token = models.UUIDField(default=uuid.uuid4, unique=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ExcellentReportQuerySet.as_manager()


class DisplayConsent(models.Model):
    """One author's latest answer to an invitation. Without a row, they have not answered."""

    excellent_report = models.ForeignKey(ExcellentReport, models.CASCADE, related_name="consents")
    authorship = models.OneToOneField(Authorship, models.CASCADE, related_name="consent")
    is_given = models.BooleanField()
    show_name = models.BooleanField(default=False)
    answered_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(is_given=True) | Q(show_name=False), name="name_shown_only_with_consent"
            )
        ]
