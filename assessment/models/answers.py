from django.db import models
from django.db.models import Q

from assessment.models.reviews import ReviewRevision
from assessment.models.tasks import Task


class Criterion(models.Model):
    """The identity of a criterion across a task's rubric versions, each of which has its own wording."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="criteria")


class Answer(models.Model):
    """A revision's level and comment for one criterion. A revision has one for each criterion."""

    revision = models.ForeignKey(ReviewRevision, models.CASCADE, related_name="answers", db_index=False)
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="answers")
    # From 1, in the revision's rubric version. Null for a question.
    level = models.PositiveSmallIntegerField(null=True)
    comment = models.TextField(blank=True)

    class Meta:
        # A revision's answers are inserted in the order of its rubric.
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["revision", "criterion"], name="one_answer_per_criterion"),
            models.CheckConstraint(condition=Q(level__gte=1), name="level_counts_from_one"),
        ]
