"""The moderation queue, undecided ratings and the version values of moderation forms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Abs, Coalesce, Greatest, Least, NullIf
from django.utils.translation import gettext as _

from assessment.models import Mark, Marksheet, ReportVersion, Review, StaffMark, Task
from assessment.models.reviews import ReviewQuerySet
from assessment.selectors.reports import latest_report_version_query
from assessment.selectors.reviews import get_ratings_of_replaced_versions
from courses.exceptions import ActionError
from courses.models import Member
from optimizer.estimation import Z90
from optimizer.marks.calibration import compute_crossing_probability

MAX_BOUNDARY_COUNT = 20


def parse_grade_boundaries(text: str, task: Task) -> list[float]:
    """Parse scores separated by spaces. Raise `ActionError` unless each divides the task's scale."""
    try:
        boundaries = [float(token) for token in text.replace(", ", " ").split()]
    except ValueError:
        raise ActionError(_("Give the boundaries as numbers separated by spaces, such as 2.5 4.")) from None
    if len(boundaries) > MAX_BOUNDARY_COUNT:
        raise ActionError(_("Give at most %d boundaries.") % MAX_BOUNDARY_COUNT)
    for boundary in boundaries:
        if not task.scale_low < boundary <= task.scale_high:
            message = _("The boundary %(boundary)g must be above %(low)g and at most %(high)g.")
            raise ActionError(
                message % {"boundary": boundary, "low": task.scale_low, "high": task.scale_high}
            )
    return boundaries


def get_crossing_probability(mark: Mark, task: Task, boundaries: Sequence[float]) -> float | None:
    """Return the probability that a staff mark changes the grade, or None for a mark with no interval."""
    report_mark = mark.report_mark_or_empty
    if report_mark.mark is None or report_mark.low is None or report_mark.high is None:
        return None
    # The interval is symmetric unless it is clipped to the scale.
    sd = max(report_mark.high - report_mark.mark, report_mark.mark - report_mark.low) / Z90
    value, sd_array, low, high = np.array([[report_mark.mark], [sd], [task.scale_low], [task.scale_high]])
    return compute_crossing_probability(
        mark=value, sd=sd_array, low=low, high=high, boundaries=np.array(boundaries)
    ).item()


def get_moderation_queue(marksheet: Marksheet, *, boundaries: Sequence[float] = ()) -> QuerySet[Mark]:
    """Return the reports to check: those without a mark, then the rest by descending `check_priority`.

    With grade `boundaries`, the rest are ordered by their distance to the nearest, in interval widths.
    """
    priority: Combinable = F("report_mark__check_priority")
    if boundaries:
        mark, low, high = F("report_mark__mark"), F("report_mark__low"), F("report_mark__high")
        distance = Least(Value(1e9), *(Abs(mark - boundary) for boundary in boundaries))
        half_width = Greatest(high - mark, mark - low)
        priority = -distance / Coalesce(NullIf(half_width, Value(0.0)), Value(1.0))
    marked_authors = marksheet.task.authorships.filter(report__staff_mark__isnull=False).values("member")
    return (
        marksheet.marks.filter(status__in=[Mark.Status.WAITING, Mark.Status.PEERS], member__withdrawn_at=None)
        .exclude(member__in=marked_authors)
        .annotate(urgency=Case(When(status=Mark.Status.WAITING, then=1e9), default=priority))
        .select_related("report_mark")
        .order_by("-urgency", "pk")
    )


def get_suggested_staff_mark_count(marksheet: Marksheet) -> int:
    """Return 10% of the number of rated reports, rounded up."""
    marks = marksheet.marks.filter(report_mark__rating_count__gt=0, member__withdrawn_at=None)
    return math.ceil(marks.values("report_mark").distinct().count() / 10)


def get_undecided_ratings(task: Task) -> ReviewQuerySet:
    """Return the ratings of replaced report versions that staff have neither kept nor voided."""
    decided_number = Coalesce(OuterRef("kept_rating__latest_version_number"), 0)
    later_versions = ReportVersion.objects.filter(report=OuterRef("report"), number__gt=decided_number)
    return get_ratings_of_replaced_versions(task).filter(Exists(later_versions))


def get_mark_version_values(task: Task, author: Member) -> dict[str, Any]:
    """Return the values that version a staff mark or an override. See `courses.utils.versions`."""
    override = task.overrides.filter(author=author).first()
    report_version = latest_report_version_query.first(task.pk, author.pk)
    return {
        "score": StaffMark.objects.filter_by_author(task, author).values_list("score", flat=True).first(),
        "points": override and override.points,
        "reason": override and override.reason,
        "report_version": report_version and report_version.number,
    }


def get_review_version_values(review: Review) -> dict[str, Any]:
    """Return the values that version the moderation of a review."""
    return {
        "status": review.status,
        "revision": review.revision,
        "until": review.reopened_until,
        "hidden": review.comment_hidden,
    }
