"""The levels and visible comments of the revisions that a marksheet pins.

In this module `pinned_revisions` maps a review id to a revision number, and `reviews` only narrows a query.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from assessment.models import Answer, Marksheet, ReportMark, Review, ReviewRevision, Rubric
from assessment.selectors.reviews import get_pinned_revisions
from assessment.selectors.rubrics import RubricCriterion, get_criteria


class ReviewComments(NamedTuple):
    overall: str
    # By criterion id, without empty comments.
    by_criterion: dict[int, str]


def get_report_pins(report_marks: Iterable[ReportMark]) -> dict[int, int]:
    """Return `pinned_revisions` for the peer and staff reviews. Use `select_related("staff_revision")`."""
    pinned_revisions: dict[int, int] = {}
    for report_mark in report_marks:
        pinned_revisions |= get_pinned_revisions(report_mark.ratings, report_mark.review_revisions)
        if revision := report_mark.staff_revision:
            pinned_revisions[revision.review_id] = revision.number
    return pinned_revisions


def get_scoring_staff_review_id(report_mark: ReportMark) -> int | None:
    """Return the staff review whose levels give the mark, or None if a plain number replaced them."""
    revision = report_mark.staff_revision
    return revision.review_id if revision and revision.score == report_mark.staff_score else None


def get_released_criteria(marksheet: Marksheet, review_ids: Iterable[int] = ()) -> list[RubricCriterion]:
    """Return the criteria as worded at the release, or none for an imported task.

    The first revisions of `review_ids` give a lower bound on the version, which holds if the clock was reset.
    """
    first_revisions = ReviewRevision.objects.filter(review__in=review_ids, number=1)
    rubrics = Rubric.objects.filter(
        Q(created_at__lte=marksheet.released_at) | Q(pk__in=first_revisions.values("rubric")) | Q(version=1),
        task=marksheet.task_id,
        task__is_imported=False,
    )
    rubric = rubrics.order_by("version").last()
    return get_criteria(rubric) if rubric else []


def get_pinned_levels(
    reviews: QuerySet[Review], pinned_revisions: Mapping[int, int]
) -> dict[int, dict[int, int]]:
    """Return {review id: {criterion id: level}}. Like its score, a review's levels outlast its voiding."""
    answers = Answer.objects.filter(revision__review__in=reviews).exclude(level=None)
    levels: dict[int, dict[int, int]] = {}
    for review_id, criterion_id, level in _iterate_pinned_answers(answers, "level", pinned_revisions):
        levels.setdefault(review_id, {})[criterion_id] = level
    return levels


def get_visible_comments(
    reviews: QuerySet[Review], pinned_revisions: Mapping[int, int]
) -> dict[int, ReviewComments]:
    """Return the comments by review id, for each review that has an overall or a criterion comment.

    Hiding and voiding apply immediately. A later revision is not visible until a release pins it.
    """
    reviews = reviews.filter(comment_hidden=False).exclude(status=Review.Status.VOIDED)
    history = ReviewRevision.objects.filter(review__in=reviews.filter(revision__gt=1))
    earlier_comments = {
        review_id: comment
        for review_id, number, comment in history.values_list("review", "number", "comment")
        if number == pinned_revisions.get(review_id)
    }
    answers = Answer.objects.filter(revision__review__in=reviews).exclude(comment="")
    criterion_comments: dict[int, dict[int, str]] = {}
    for review_id, criterion_id, text in _iterate_pinned_answers(answers, "comment", pinned_revisions):
        criterion_comments.setdefault(review_id, {})[criterion_id] = text

    comments = {}
    rows = reviews.values_list("pk", "revision", "voided_revision", "comment")
    for review_id, revision, voided_revision, latest_comment in rows:
        pinned = pinned_revisions.get(review_id, 0)
        overall = latest_comment if revision <= pinned else earlier_comments.get(review_id, "")
        if pinned > voided_revision and (overall or review_id in criterion_comments):
            comments[review_id] = ReviewComments(overall, criterion_comments.get(review_id, {}))
    return comments


def get_commented_reviews(report_marks: Iterable[ReportMark]) -> list[tuple[Review, ReviewComments]]:
    """Return each peer or staff review whose comments the authors see, with those comments."""
    pinned_revisions = get_report_pins(report_marks)
    reviews = Review.objects.filter(pk__in=pinned_revisions)
    comments = get_visible_comments(reviews, pinned_revisions)
    return [(review, comments[review.pk]) for review in reviews if review.pk in comments]


def _iterate_pinned_answers(
    answers: QuerySet[Answer], field_name: str, pinned_revisions: Mapping[int, int]
) -> Iterator[tuple[int, int, Any]]:
    """Yield (review id, criterion id, value of `field_name`)."""
    rows = answers.order_by().values_list("revision__review", "revision__number", "criterion", field_name)
    for review_id, number, criterion_id, value in rows.iterator():
        if number == pinned_revisions.get(review_id):
            yield review_id, criterion_id, value
