"""The content of a review: its answers and overall comment, in a draft or in a revision."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from assessment.models import Answer, Review, ReviewRevision
from assessment.selectors.rubrics import CriterionAnswer, DisplayedLevel, RubricCriterion
from courses.db.prepared_queries import PreparedQuery

# Kana, Han and Hangul. review-form.js receives this pattern, so it must be valid in JavaScript too.
DOUBLE_LENGTH_PATTERN = re.compile(
    "[\u3041-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\ufa0e-\ufa29\U00020000-\U000323af]"
)


@dataclass(frozen=True)
class ReviewContent:
    answers: tuple[CriterionAnswer, ...] = ()
    comment: str = ""

    @property
    def text(self) -> str:
        """The criterion comments and the overall comment, joined as autosave.js joins unsent text."""
        comments = (*(answer.comment for answer in self.answers), self.comment)
        return "\n\n".join(filter(None, map(str.strip, comments)))


@dataclass(frozen=True)
class DisplayedAnswer:
    criterion: RubricCriterion
    level: DisplayedLevel | None
    comment: str


@dataclass(frozen=True)
class Submission:
    revision: ReviewRevision
    content: ReviewContent


def compute_comment_length(text: str) -> int:
    """Count characters. A run of whitespace is one, and a Chinese, Japanese or Korean character is two."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return len(text) + len(DOUBLE_LENGTH_PATTERN.findall(text))


def serialize_content(content: ReviewContent) -> dict[str, Any]:
    """Return the form of `Review.draft`. It omits empty answers, so equal contents give equal results."""
    answers = {
        str(answer.criterion_id): {"level": answer.level, "comment": answer.comment}
        for answer in content.answers
        if answer.level is not None or answer.comment
    }
    return {"answers": answers, "comment": content.comment}


def get_draft_content(review: Review) -> ReviewContent | None:
    if review.draft is None:
        return None
    answers = (CriterionAnswer(int(key), **values) for key, values in review.draft["answers"].items())
    return ReviewContent(tuple(answers), review.draft["comment"])


def get_revision_content(revision: ReviewRevision) -> ReviewContent:
    """For several revisions, use `prefetch_related("answers")`."""
    return _build_content(revision, revision.answers.all())


def get_latest_submission(review: Review) -> Submission | None:
    """Return the latest revision with its rubric and content, in one query."""
    answers = _revision_answers_query(review.pk, review.revision) if review.revision else []
    return Submission(answers[0].revision, _build_content(answers[0].revision, answers)) if answers else None


def get_editable_content(review: Review, submission: Submission | None) -> ReviewContent:
    """Return the draft, or else the content of `submission`."""
    return get_draft_content(review) or (submission.content if submission else ReviewContent())


def align_content(content: ReviewContent, criteria: Sequence[RubricCriterion]) -> ReviewContent:
    """Return one answer per criterion, in order. Comments on removed criteria join the overall comment."""
    remaining = {answer.criterion_id: answer for answer in content.answers}
    ids = [criterion.id for criterion in criteria if criterion.id]
    answers = tuple(remaining.pop(pk, CriterionAnswer(pk, None)) for pk in ids)
    comments = (*(answer.comment for answer in remaining.values()), content.comment)
    return ReviewContent(answers, "\n\n".join(filter(None, comments)))


def build_displayed_answers(
    criteria: Sequence[RubricCriterion], answers: Iterable[CriterionAnswer]
) -> list[DisplayedAnswer]:
    """Return one item per criterion. A missing or invalid level, which a draft may have, becomes None."""
    answers_by_id: dict[int | None, CriterionAnswer] = {answer.criterion_id: answer for answer in answers}
    return [
        DisplayedAnswer(criterion, criterion.get_displayed_level(answer.level), answer.comment)
        if (answer := answers_by_id.get(criterion.id))
        else DisplayedAnswer(criterion, None, "")
        for criterion in criteria
    ]


def _build_content(revision: ReviewRevision, rows: Iterable[Answer]) -> ReviewContent:
    answers = (CriterionAnswer(row.criterion_id, row.level, row.comment) for row in rows)
    return ReviewContent(tuple(answers), revision.comment)


@PreparedQuery
def _revision_answers_query(review_id: int, number: int) -> QuerySet[Answer]:
    answers = Answer.objects.filter(revision__review=review_id, revision__number=number)
    return answers.select_related("revision__rubric")
