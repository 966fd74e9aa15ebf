"""What a rater learns about their own reviewing in a released task.

The rater may know the authors, so nothing here determines one author's mark or vote:

- A comparison is one of three words about the mean of at least `MIN_REVIEW_COUNT` reports.
- It comes from the task's first release, so there is no second value to subtract from it.
- Vote totals appear only once they are final, and never show that all authors voted alike.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any

from django.db import models
from django.utils import timezone

from assessment.models import Marksheet, RaterNote, ReportMark, Review, Task
from assessment.selectors.released_reviews import (
    get_pinned_levels,
    get_released_criteria,
    get_report_pins,
    get_scoring_staff_review_id,
)
from assessment.selectors.rubrics import RubricCriterion
from courses.models import Member

MIN_REVIEW_COUNT = 3
# As fractions of the scale: the largest mean difference that counts as similar (half a star) ...
SIMILARITY_TOLERANCE = 0.125
# ... and the narrowest range to which a comparison may confine any one mark.
MIN_UNDISCLOSED_RANGE = 0.5
VOTE_COUNTING_PERIOD = timedelta(days=7)


class Comparison(models.TextChoices):
    """The rater's mean rating, relative to the mean of the final marks."""

    LOWER = "lower"
    SIMILAR = "similar"
    HIGHER = "higher"


@dataclass(frozen=True)
class CriterionComparison:
    id: int
    title: str
    comparison: Comparison


@dataclass(frozen=True)
class DisplayedVotes:
    review_count: int
    # Each is capped at `max_count`, which therefore means "at least".
    helpful_count: int
    unhelpful_count: int
    max_count: int


@dataclass(frozen=True)
class RaterFeedback:
    is_graded: bool
    # None, and `criteria` empty, with fewer than `MIN_REVIEW_COUNT` comparable reviews.
    comparison: Comparison | None
    # Empty if the rubric has one scored criterion, which `comparison` covers.
    criteria: tuple[CriterionComparison, ...]
    votes_counted_until: datetime
    is_counting_votes: bool
    # None while counting, with no votes, and with too few reviews: the last two must look alike.
    votes: DisplayedVotes | None
    note: str


def get_first_released_marksheet(task: Task) -> Marksheet | None:
    return task.marksheets.exclude(released_at=None).order_by("pk").first()


def get_vote_counting_deadline(first_marksheet: Marksheet) -> datetime:
    assert first_marksheet.released_at is not None
    return first_marksheet.released_at + VOTE_COUNTING_PERIOD


def get_rater_note(task: Task, rater: Member) -> RaterNote | None:
    return task.rater_notes.filter(rater=rater).first()


def get_rater_note_version_values(note: RaterNote | None) -> dict[str, Any]:
    """Return the values that version a note. See `courses.utils.versions`."""
    return {"text": note.text if note else ""}


def get_rater_feedback(task: Task, rater: Member) -> RaterFeedback | None:
    """Return None until the task is released, and for a rater with neither a submitted review nor a note."""
    marksheet = get_first_released_marksheet(task)
    if marksheet is None:
        return None
    note = get_rater_note(task, rater)
    # Not filtered by status: a review that was voided after the release stays in the comparison.
    reviews = rater.reviews_given.peer().filter(task=task).exclude(score=None)
    review_ids = dict(reviews.values_list("report", "pk"))
    if not review_ids and note is None:
        return None
    comparison, criteria = _compare_with_marks(task, marksheet, review_ids)
    deadline = get_vote_counting_deadline(marksheet)
    is_counting_votes = timezone.now() < deadline
    return RaterFeedback(
        is_graded=marksheet.is_graded,
        comparison=comparison,
        criteria=criteria,
        votes_counted_until=deadline,
        is_counting_votes=is_counting_votes,
        votes=None if is_counting_votes else _get_displayed_votes(task, rater),
        note=note.text if note else "",
    )


def compare_ratings(ratings: Sequence[float], marks: Sequence[float]) -> Comparison:
    """Compare the means of `ratings` and `marks`, which are fractions of the scale, one per report.

    A mean near an end of the scale forces every mark to be near it. So both thresholds stay `margin` away
    from the ends, and any result leaves each mark a range of at least `MIN_UNDISCLOSED_RANGE`. They depend
    only on `ratings`, because withholding a result on account of `marks` would itself disclose them.
    """
    mean_rating, mean_mark = fmean(ratings), fmean(marks)
    margin = MIN_UNDISCLOSED_RANGE / len(marks)
    lower_threshold, upper_threshold = (
        min(max(mean_rating + offset, margin), 1 - margin)
        for offset in (-SIMILARITY_TOLERANCE, SIMILARITY_TOLERANCE)
    )
    if mean_rating < upper_threshold < mean_mark:
        return Comparison.LOWER
    if mean_mark < lower_threshold < mean_rating:
        return Comparison.HIGHER
    return Comparison.SIMILAR


def _compare_with_marks(
    task: Task, marksheet: Marksheet, review_ids: Mapping[int, int]
) -> tuple[Comparison | None, tuple[CriterionComparison, ...]]:
    """`review_ids` maps a report id to the id of the rater's review of it."""

    def convert_to_fraction(score: float) -> float:
        return (score - task.scale_low) / (task.scale_high - task.scale_low)

    reports = []
    for report_mark in marksheet.report_marks.filter(report__in=review_ids).select_related("staff_revision"):
        review_id = review_ids[report_mark.report_id]
        scores = {rating[0]: convert_to_fraction(rating[1]) for rating in report_mark.ratings}
        score = scores.pop(review_id, None)
        # A mark that rests on this rating alone would always equal it.
        has_other_source = bool(scores) or report_mark.staff_score is not None
        if score is not None and report_mark.mark is not None and has_other_source:
            mark = convert_to_fraction(report_mark.mark)
            reports.append(_RatedReport(report_mark, mark, review_id, score, scores))
    if len(reports) < MIN_REVIEW_COUNT:
        return None, ()
    comparison = compare_ratings([report.score for report in reports], [report.mark for report in reports])

    pinned_revisions = get_report_pins(report.report_mark for report in reports)
    criteria = [
        criterion
        for criterion in get_released_criteria(marksheet, pinned_revisions)
        if not criterion.is_question
    ]
    if len(criteria) < 2:
        return comparison, ()
    levels = get_pinned_levels(Review.objects.filter(pk__in=pinned_revisions), pinned_revisions)
    return comparison, tuple(
        CriterionComparison(criterion.id, criterion.title, _compare_criterion(criterion, reports, levels))
        for criterion in criteria
        if criterion.id is not None
    )


@dataclass(frozen=True)
class _RatedReport:
    """A report that the rater reviewed. Marks and scores are fractions of the scale."""

    report_mark: ReportMark
    mark: float
    review_id: int
    score: float
    # By review id.
    other_scores: dict[int, float]


def _compare_criterion(
    criterion: RubricCriterion, reports: Sequence[_RatedReport], levels: Mapping[int, Mapping[Any, int]]
) -> Comparison:
    def get_fraction(review_id: int) -> float:
        return criterion.level_fractions[levels[review_id][criterion.id] - 1]

    def compute_criterion_mark(report: _RatedReport) -> float:
        """Return staff's level, or else the mark plus the other raters' offset on this criterion."""
        if staff_review_id := get_scoring_staff_review_id(report.report_mark):
            return get_fraction(staff_review_id)
        offsets = [get_fraction(review_id) - score for review_id, score in report.other_scores.items()]
        return min(max(report.mark + fmean(offsets or [0]), 0), 1)

    ratings = [get_fraction(report.review_id) for report in reports]
    return compare_ratings(ratings, [compute_criterion_mark(report) for report in reports])


def _get_displayed_votes(task: Task, rater: Member) -> DisplayedVotes | None:
    total = task.vote_totals.filter(rater=rater, review_count__gte=MIN_REVIEW_COUNT).first()
    if total is None or not (total.helpful_count or total.unhelpful_count):
        return None
    max_count = total.review_count - 1
    return DisplayedVotes(
        review_count=total.review_count,
        helpful_count=min(total.helpful_count, max_count),
        unhelpful_count=min(total.unhelpful_count, max_count),
        max_count=max_count,
    )
