"""What a rater is told about their reviewing in a task."""

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from assessment.models.tasks import Task
from courses.models import Member


class RaterNote(models.Model):
    """Staff's note to one rater, who sees it once the task is released."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="rater_notes", db_index=False)
    rater = models.ForeignKey(Member, models.CASCADE, related_name="rater_notes")
    text = models.TextField()
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "rater"], name="one_note_per_rater")]


class VoteTotal(models.Model):
    """Authors' votes on one rater's comments. Updated only before the rater can see it.

    A total that changed while visible would reveal the vote that changed it.
    """

    task = models.ForeignKey(Task, models.CASCADE, related_name="vote_totals", db_index=False)
    rater = models.ForeignKey(Member, models.CASCADE, related_name="vote_totals")
    # The rater's reviews whose comments an enrolled author can vote on.
    review_count = models.PositiveIntegerField(default=0)
    helpful_count = models.PositiveIntegerField(default=0)
    unhelpful_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "rater"], name="one_vote_total_per_rater"),
            models.CheckConstraint(
                condition=Q(review_count__gte=F("helpful_count") + F("unhelpful_count")),
                name="one_vote_per_review",
            ),
        ]
