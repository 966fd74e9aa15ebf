"""Writing a draft or a revision of a review of any purpose.

The service of each purpose opens a transaction, calls `lock_review`, evaluates its own rules, and passes
their outcome as `write_error`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict, Unpack, cast

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assessment.models import Answer, Review, ReviewRevision, Rubric
from assessment.selectors.answers import (
    ReviewContent,
    compute_comment_length,
    get_latest_submission,
    serialize_content,
)
from assessment.selectors.deadlines import Deadlines, annotate_rater_accommodation, get_rater_deadlines
from assessment.selectors.reports import resolve_report_version_id
from assessment.selectors.reviews import get_draft_version_values
from assessment.selectors.rubrics import (
    CriterionAnswer,
    RubricCriterion,
    compute_rubric_score,
    get_criteria,
    get_current_rubric,
)
from assessment.services.validation import normalize_text
from courses.db.prepared_queries import PreparedQuery, refresh_instance, update_instance
from courses.exceptions import ActionError, StaleWriteError
from courses.utils.request_context import get_request_time
from courses.utils.versions import check_version, compute_version

MAX_COMMENT_LENGTH = 10_000
MAX_ANSWER_COMMENT_LENGTH = 5_000

CANCELLED_REVIEW_MESSAGE = gettext_lazy(
    "This review is no longer needed, through no fault of yours. It does not count against you, "
    "and we are sorry for any time you spent on it."
)


class ReviewInput(TypedDict, total=False):
    """What a rater sends. `ReviewForm` and the review serializers produce it."""

    answers: Sequence[CriterionAnswer]
    # Instead of `answers`: the level of each criterion that is not a question, in the rubric's order.
    levels: Sequence[int | None]
    comment: str
    # The next four describe the state that the rater saw. Each defaults to the current state.
    revision: int | None
    report_key: str | None
    rubric_version: int | None
    expected_version: str | None
    # Identifies one open form, which may overwrite its own last draft without that draft's version.
    editor_id: str


def lock_review(review: Review) -> Deadlines:
    """Lock and reload `review` and its task, and return its rater's deadlines.

    The shared task lock blocks closing, repairs and rubric changes.
    """
    review.task.acquire_shared_lock()
    locked_review = _locked_review_query.first(review.pk, review.rater_id)
    if locked_review is None:
        raise ActionError(str(CANCELLED_REVIEW_MESSAGE))
    refresh_instance(review, fresh=locked_review)
    refresh_instance(review.task, fresh=locked_review.task)
    return get_rater_deadlines(review)


def write_draft(review: Review, *, write_error: str = "", **values: Unpack[ReviewInput]) -> None:
    """Store a draft, or raise `write_error`. A draft never changes a submitted revision."""
    # A form's draft is not checked against the rubric, so that its text survives a change of the rubric.
    is_checked = "levels" in values or values.get("rubric_version") is None
    criteria = get_criteria(get_current_rubric(review.task)) if is_checked else []
    content = _build_content(values, criteria)
    if not content.text and not any(answer.level for answer in content.answers):
        raise ActionError(_("There is nothing to save yet."))
    _check_writable(review, write_error, values)
    if is_checked:
        _check_criterion_ids(criteria, content)
    draft = serialize_content(content)
    if draft != review.draft:
        _check_draft_version(review, values)
    is_open = review.status in Review.OPEN_STATUSES
    update_instance(
        review,
        draft=None if _find_identical_revision(review, content) else draft,
        draft_editor_id=values.get("editor_id", ""),
        status=Review.Status.STARTED if is_open else review.status,
        # A submitted rating stays with the version that it was given to.
        version_id=_require_report_version_id(review, values) if is_open else review.version_id,
    )


def write_revision(
    review: Review, *, write_error: str = "", **values: Unpack[ReviewInput]
) -> tuple[ReviewRevision, bool]:
    """Submit or revise `review`, and return (its revision, whether that is new).

    Repeating the latest revision succeeds despite `write_error`, so that a retry works after a deadline.
    """
    rubric = get_current_rubric(review.task)
    criteria = get_criteria(rubric)
    content = _build_content(values, criteria)
    scored_count = sum(not criterion.is_question for criterion in criteria)
    has_extra_levels = len(values.get("levels", ())) > scored_count
    revision = None if has_extra_levels else _find_identical_revision(review, content)
    if revision and not _is_for_newer_version(review, values.get("report_key")):
        if values.get("revision") == review.revision:
            if review.draft is not None:
                _check_draft_version(review, values)
            update_instance(review, draft=None, reopened_revision=None)
        return revision, False
    _check_writable(review, write_error, values)
    if review.draft != serialize_content(content):
        _check_draft_version(review, values)
    _check_rubric_version(values, rubric)
    if has_extra_levels:
        raise ActionError(_("Rate each of the %(count)d criteria.") % {"count": scored_count})
    _check_criterion_ids(criteria, content)
    score = compute_rubric_score(criteria, content.answers)
    rows = _build_answer_rows(criteria, content)
    version_id = _require_report_version_id(review, values)
    revision = ReviewRevision.objects.create(
        review=review,
        number=review.revision + 1,
        rubric=rubric,
        score=score,
        comment=content.comment,
        created_at=get_request_time(),
    )
    for row in rows:
        row.revision_id = revision.pk
    Answer.objects.bulk_create(rows)
    update_instance(
        review,
        status=Review.Status.SUBMITTED,
        version_id=version_id,
        draft=None,
        draft_editor_id=values.get("editor_id", ""),
        revision=revision.number,
        score=score,
        comment=content.comment,
        submitted_at=revision.created_at,
    )
    return revision, True


def clean_rating(values: ReviewInput, rubric: Rubric) -> tuple[ReviewContent, float]:
    """Validate a rating that is not stored as a review, and return its score too. Comments are optional."""
    criteria = [replace(criterion, min_comment_length=0) for criterion in get_criteria(rubric)]
    content = _build_content(values, criteria)
    _check_rubric_version(values, rubric)
    _check_criterion_ids(criteria, content)
    _build_answer_rows(criteria, content)
    return content, compute_rubric_score(criteria, content.answers)


def get_input_answers(values: ReviewInput, criteria: Sequence[RubricCriterion]) -> Sequence[CriterionAnswer]:
    """Return `answers`, or else pair `levels` with the scored criteria and drop any surplus."""
    if "levels" not in values:
        return values.get("answers", ())
    ids = [criterion.id for criterion in criteria if criterion.id and not criterion.is_question]
    return [CriterionAnswer(pk, level) for pk, level in zip(ids, values["levels"], strict=False)]


@PreparedQuery
def _locked_review_query(review_id: int, rater_id: int) -> QuerySet[Review]:
    # The rater may have been erased while the request waited for the task's lock.
    reviews = Review.objects.filter(pk=review_id, rater=rater_id, rater__withdrawn_at=None)
    return annotate_rater_accommodation(reviews.select_related("task")).select_for_update(
        no_key=True, of=["self"]
    )


def _build_content(values: ReviewInput, criteria: Sequence[RubricCriterion]) -> ReviewContent:
    answers = [
        replace(answer, comment=normalize_text(answer.comment, max_length=MAX_ANSWER_COMMENT_LENGTH))
        for answer in get_input_answers(values, criteria)
    ]
    if len({answer.criterion_id for answer in answers}) < len(answers):
        raise ActionError(_("Answer each criterion only once."))
    comment = normalize_text(values.get("comment", ""), max_length=MAX_COMMENT_LENGTH)
    return ReviewContent(tuple(answers), comment)


def _check_rubric_version(values: ReviewInput, rubric: Rubric) -> None:
    if values.get("rubric_version") not in (None, rubric.version):
        raise ActionError(_("The rubric changed while you wrote. Check your ratings, then submit again."))


def _check_criterion_ids(criteria: Sequence[RubricCriterion], content: ReviewContent) -> None:
    known_ids = {criterion.id for criterion in criteria}
    for answer in content.answers:
        if answer.criterion_id not in known_ids:
            raise ActionError(_("The rubric has no criterion with id %(id)d.") % {"id": answer.criterion_id})


def _build_answer_rows(criteria: Sequence[RubricCriterion], content: ReviewContent) -> list[Answer]:
    """Return an unsaved row per criterion. Raise `ActionError` for a short comment or a rated question."""
    answers: dict[int | None, CriterionAnswer] = {answer.criterion_id: answer for answer in content.answers}
    rows = []
    for criterion in criteria:
        answer = answers.get(criterion.id)
        level, comment = (answer.level, answer.comment) if answer else (None, "")
        if criterion.is_question and level is not None:
            raise ActionError(_("“%(title)s” is a question, and has no levels.") % {"title": criterion.title})
        minimum = criterion.min_comment_length
        if minimum and (length := compute_comment_length(comment)) < minimum:
            raise ActionError(
                _("Write at least %(minimum)d characters for “%(title)s”. You have written %(length)d.")
                % {"minimum": minimum, "title": criterion.title, "length": length}
            )
        rows.append(Answer(criterion_id=cast(int, criterion.id), level=level, comment=comment))
    return rows


def _check_writable(review: Review, write_error: str, values: ReviewInput) -> None:
    if write_error:
        raise ActionError(write_error)
    if values.get("revision") not in (None, review.revision):
        raise StaleWriteError(
            _("You submitted this review from another window. To replace it with this one, submit again."),
            current_version=compute_version(get_draft_version_values(review)),
            changed_values={"revision": review.revision},
        )


def _check_draft_version(review: Review, values: ReviewInput) -> None:
    editor_id = values.get("editor_id")
    if not editor_id or editor_id != review.draft_editor_id:
        message = _("This review was changed in another window or on another device.")
        check_version(values.get("expected_version"), get_draft_version_values(review), message=message)


def _find_identical_revision(review: Review, content: ReviewContent) -> ReviewRevision | None:
    if review.status != Review.Status.SUBMITTED or review.comment != content.comment:
        return None
    submission = get_latest_submission(review)
    if submission and serialize_content(submission.content) == serialize_content(content):
        return submission.revision
    return None


def _is_for_newer_version(review: Review, report_key: str | None) -> bool:
    """Whether `report_key` is later than `review.version`. An identical review is then not a retry."""
    return bool(
        report_key
        and review.version_id
        and (resolve_report_version_id(review, report_key) or 0) > review.version_id
    )


def _require_report_version_id(review: Review, values: ReviewInput) -> int:
    report_key = values.get("report_key")
    version_id = resolve_report_version_id(review, report_key)
    if version_id is None:
        raise ActionError(
            _("The report has changed. Read it again, then submit.")
            if report_key
            else _("This report has not been handed in yet.")
        )
    return version_id
