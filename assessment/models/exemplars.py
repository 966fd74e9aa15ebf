"""Sample reports that learners rate for practice."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assessment.models.answers import Criterion
from assessment.models.reports import Report
from assessment.models.reviews import ReviewRevision

MAX_EXEMPLAR_TITLE_LENGTH = 100


class ExemplarQuerySet(models.QuerySet["Exemplar"]):
    def rated(self) -> "ExemplarQuerySet":
        """Keep the exemplars that learners may see."""
        return self.filter(staff_score__isnull=False)

    def get_first_attempts(self) -> models.QuerySet[ReviewRevision]:
        """Return the revisions that learners submitted before they saw staff's rating."""
        return ReviewRevision.objects.filter(review__report__in=self.rated().values("pk"), number=1)


class Exemplar(models.Model):
    """Staff's rating of a report that has no author. A learner's attempts are the revisions of one `Review`.

    The report has one version, and its `submitted_at` stays null, so `reports.submitted()` excludes it.
    """

    report = models.OneToOneField(Report, models.CASCADE, primary_key=True, related_name="exemplar")
    title = models.CharField(_("title"), max_length=MAX_EXEMPLAR_TITLE_LENGTH)
    # On the task's scale. Null while a change of the rubric has left a criterion without a staff level.
    staff_score = models.FloatField(null=True)
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ExemplarQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.title


class ExemplarAnswer(models.Model):
    """Staff's level and reason for one criterion of the task's current rubric."""

    exemplar = models.ForeignKey(Exemplar, models.CASCADE, related_name="answers", db_index=False)
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="+")
    # From 1. Null for a question, or if the criterion's levels have changed since.
    level = models.PositiveSmallIntegerField(null=True)
    comment = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["exemplar", "criterion"], name="one_exemplar_answer_per_criterion"
            )
        ]
