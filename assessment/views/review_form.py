"""The context of `parts/review_form.html` and the autosave's response, for a review of any purpose."""

import secrets
from collections.abc import Callable
from typing import Any

from django.http import JsonResponse
from django.template.loader import render_to_string

from assessment.models import Review
from assessment.models.reviews import EDITOR_ID_LENGTH
from assessment.selectors.answers import (
    DOUBLE_LENGTH_PATTERN,
    ReviewContent,
    Submission,
    align_content,
    build_displayed_answers,
    get_editable_content,
    get_latest_submission,
)
from assessment.selectors.reviews import get_draft_version_values
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from assessment.services.review_content import ReviewInput, get_input_answers
from assessment.views.learner.draft_storage import get_draft_storage
from courses.exceptions import ActionError, StaleWriteError
from courses.utils.versions import compute_version


def get_review_form_context(
    review: Review,
    submission: Submission | None,
    *,
    page_url: str,
    autosave_url: str,
    report_key: str,
    posted: ReviewInput | None = None,
    error: ActionError | None = None,
) -> dict[str, Any]:
    """`submission` is `get_latest_submission(review)`. After a rejected POST, pass `posted` and `error`."""
    rubric = get_current_rubric(review.task)
    criteria = get_criteria(rubric)
    stored_content = get_editable_content(review, submission)
    content = stored_content
    if posted is not None:
        content = ReviewContent(tuple(get_input_answers(posted, criteria)), posted.get("comment", ""))
    content = align_content(content, criteria)
    context = {
        "page_url": page_url,
        "autosave_url": autosave_url,
        "report_key": report_key,
        "reviewer_instructions": review.task.reviewer_instructions,
        "answers": build_displayed_answers(criteria, content.answers),
        "comment": content.comment,
        "all_comments": content.text,
        "revision": review.revision,
        "version": compute_version(get_draft_version_values(review)),
        "editor_id": (posted or {}).get("editor_id") or secrets.token_hex(EDITOR_ID_LENGTH // 2),
        "rubric_version": rubric.version,
        "double_length_pattern": DOUBLE_LENGTH_PATTERN.pattern,
        "draft_storage": get_draft_storage(review.rater, "review", review.token),
        "error": str(error or ""),
    }
    if isinstance(error, StaleWriteError):
        # The page shows the stored text beside the posted one, so it gets the current version.
        context["conflict"] = _get_conflict(review, stored_content)
    elif error and posted is not None:
        # Keep the posted version, or the next submission could overwrite text that the rater never saw.
        context |= {"revision": posted.get("revision"), "version": posted.get("expected_version") or ""}
    return context


def build_autosave_response(review: Review, save_draft: Callable[[], object]) -> JsonResponse:
    """Call `save_draft`, which must update `review`, and return what autosave.js expects."""
    try:
        save_draft()
    except StaleWriteError as error:
        conflict = _get_conflict(review, get_editable_content(review, get_latest_submission(review)))
        html = render_to_string("parts/review_conflict.html", {"conflict": conflict})
        newer_fields = {"version": error.current_version, "revision": review.revision}
        return JsonResponse({"state": "conflict", "html": html, "newerFields": newer_fields}, status=409)
    except ActionError as error:
        return JsonResponse({"state": "refused", "message": str(error)}, status=409)
    return JsonResponse({"fields": {"version": compute_version(get_draft_version_values(review))}})


def _get_conflict(review: Review, content: ReviewContent) -> dict[str, Any]:
    criteria = get_criteria(get_current_rubric(review.task))
    content = align_content(content, criteria)
    return {"answers": build_displayed_answers(criteria, content.answers), "comment": content.comment}
