"""The levels and comments that an author sees, as part of `anonymized.Feedback`.

Levels are only counted. No level is linked to a comment, whose style may identify its rater.
"""

from collections import Counter
from dataclasses import dataclass

from assessment.anonymization.tokens import compute_comment_key
from assessment.models import Mark, Review
from assessment.selectors.answers import ReviewContent, get_latest_submission
from assessment.selectors.released_reviews import (
    ReviewComments,
    get_commented_reviews,
    get_pinned_levels,
    get_released_criteria,
    get_report_pins,
    get_scoring_staff_review_id,
)
from assessment.selectors.reviews import get_submitted_self_review
from assessment.selectors.rubrics import DisplayedLevel


@dataclass(frozen=True)
class FeedbackComment:
    """One peer review that has comments. `text` is empty if they are all on criteria."""

    key: str
    # From 1, in the order of `key`. The page labels the review's comments with it.
    number: int
    text: str
    helpful: bool | None


@dataclass(frozen=True)
class CriterionComment:
    # `key` and `number` are those of the review's `FeedbackComment`.
    key: str
    number: int
    text: str


@dataclass(frozen=True)
class LevelCount:
    level: DisplayedLevel
    count: int


@dataclass(frozen=True)
class CriterionFeedback:
    id: int
    title: str
    # Every level, from the lowest, with the number of peers who gave it. A question has none.
    levels: tuple[LevelCount, ...]
    comments: tuple[CriterionComment, ...]
    staff_level: int | None
    staff_comment: str
    # From the author's self-assessment.
    self_level: int | None
    self_comment: str

    @property
    def rating_count(self) -> int:
        return sum(level.count for level in self.levels)

    @property
    def has_descriptions(self) -> bool:
        return any(result.level.description for result in self.levels)


@dataclass(frozen=True)
class WrittenFeedback:
    criteria: tuple[CriterionFeedback, ...]
    comments: tuple[FeedbackComment, ...]
    staff_comment: str
    self_comment: str


def get_written_feedback(mark: Mark) -> WrittenFeedback:
    """Return the levels and comments of a released mark. A criterion that nobody answered is omitted."""
    report_mark = mark.report_mark_or_empty
    staff_comments, reviews_by_key = ReviewComments("", {}), {}
    for review, comments in get_commented_reviews([report_mark]):
        if review.purpose == Review.Purpose.STAFF:
            staff_comments = comments
        else:
            reviews_by_key[compute_comment_key(review.token)] = review, comments
    commented_reviews = [
        (FeedbackComment(key, number, comments.overall, review.helpful), comments.by_criterion)
        for number, (key, (review, comments)) in enumerate(sorted(reviews_by_key.items()), start=1)
    ]

    pinned_revisions = get_report_pins([report_mark])
    levels = get_pinned_levels(Review.objects.filter(pk__in=pinned_revisions), pinned_revisions)
    level_counts = Counter(
        item for rating in report_mark.ratings for item in levels.get(rating[0], {}).items()
    )
    staff_levels = levels.get(get_scoring_staff_review_id(report_mark) or 0, {})
    self_assessment = _get_self_assessment(mark)
    self_levels = {answer.criterion_id: answer.level for answer in self_assessment.answers}
    self_comments = {answer.criterion_id: answer.comment for answer in self_assessment.answers}

    criteria = (
        CriterionFeedback(
            id=criterion.id,
            title=criterion.title,
            levels=tuple(
                LevelCount(level, level_counts[criterion.id, level.number])
                for level in criterion.displayed_levels
            ),
            comments=tuple(
                CriterionComment(comment.key, comment.number, texts[criterion.id])
                for comment, texts in commented_reviews
                if criterion.id in texts
            ),
            staff_level=staff_levels.get(criterion.id),
            staff_comment=staff_comments.by_criterion.get(criterion.id, ""),
            self_level=self_levels.get(criterion.id),
            self_comment=self_comments.get(criterion.id, ""),
        )
        for criterion in get_released_criteria(mark.marksheet, pinned_revisions)
        if criterion.id is not None
    )
    return WrittenFeedback(
        criteria=tuple(filter(_is_answered, criteria)),
        comments=tuple(comment for comment, _texts in commented_reviews),
        staff_comment=staff_comments.overall,
        self_comment=self_assessment.comment,
    )


def _is_answered(criterion: CriterionFeedback) -> bool:
    has_level = criterion.rating_count or criterion.staff_level or criterion.self_level
    return bool(has_level or criterion.comments or criterion.staff_comment or criterion.self_comment)


def _get_self_assessment(mark: Mark) -> ReviewContent:
    review = get_submitted_self_review(mark.marksheet.task_id, mark.member_id)
    submission = get_latest_submission(review) if review else None
    return submission.content if submission else ReviewContent()
