"""Drafting, submitting and declining a review."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.anonymization.text import find_identifying_strings
from assessment.anonymization.tokens import compute_report_label
from assessment.forms.reviews import DeclineReviewForm, ReviewForm
from assessment.models import Review
from assessment.permissions import get_review_for_rater
from assessment.selectors.anonymized import get_report_for_rater, get_review_deadline
from assessment.selectors.answers import Submission, build_displayed_answers, get_latest_submission
from assessment.selectors.dashboard import filter_pending_assignments, get_rater_assignments
from assessment.selectors.deadlines import Deadlines, get_rater_deadlines
from assessment.selectors.exemplar_attempts import get_blocking_exemplar
from assessment.selectors.reviews import is_report_replaced
from assessment.selectors.rubrics import get_criteria
from assessment.services.review_content import ReviewInput
from assessment.services.reviews import (
    EXEMPLARS_REQUIRED_MESSAGE,
    DeclineReason,
    decline_review,
    get_decline_error,
    get_review_write_error,
    save_review_draft,
    submit_review,
)
from assessment.views.review_form import build_autosave_response, get_review_form_context
from courses.exceptions import ActionError
from courses.forms.errors import get_cleaned_data
from courses.permissions import CourseAccess
from courses.utils.http import require_get_or_post


@require_get_or_post
def submit_review_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, review = get_review_for_rater(request.user, token)
    if request.method == "GET":
        if review.status == Review.Status.ASSIGNED and (exemplar := get_blocking_exemplar(review)):
            messages.info(request, EXEMPLARS_REQUIRED_MESSAGE)
            return redirect("my-exemplar", exemplar.id)
        return _render_review_page(request, access, review)
    posted = ReviewForm(request.POST).get_review_input()
    try:
        submit_review(review=review, **posted)
    except ActionError as error:
        return _render_review_page(request, access, review, posted=posted, error=error)
    return redirect("review-receipt", token)


@require_GET
def show_review_receipt_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, review = get_review_for_rater(request.user, token)
    if review.status != Review.Status.SUBMITTED:
        return redirect("review", token)
    context = _get_review_context(access, review, get_rater_deadlines(review), get_latest_submission(review))
    return render(request, "learner/review_receipt.html", context)


@require_POST
def save_review_draft_view(request: HttpRequest, token: UUID) -> HttpResponse:
    _access, review = get_review_for_rater(request.user, token)
    posted = ReviewForm(request.POST).get_review_input()
    return build_autosave_response(review, lambda: save_review_draft(review=review, **posted))


@require_POST
def decline_review_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, review = get_review_for_rater(request.user, token)
    values = get_cleaned_data(DeclineReviewForm(request.POST))
    try:
        decline_review(review=review, **values)
    except ActionError as error:
        return _render_review_page(request, access, review, decline_error=str(error), note=values["note"])
    messages.success(
        request, _("Thank you. We are looking for another report for you: reload this page in a moment.")
    )
    return redirect("my-task", review.task_id)


def _render_review_page(
    request: HttpRequest,
    access: CourseAccess,
    review: Review,
    *,
    posted: ReviewInput | None = None,
    error: ActionError | None = None,
    **extra_context: Any,
) -> HttpResponse:
    deadlines, submission = get_rater_deadlines(review), get_latest_submission(review)
    context = _get_review_context(access, review, deadlines, submission)
    report = get_report_for_rater(review, is_final=not deadlines.can_write_review(review))
    if report and posted and posted.get("report_key") not in (None, report.key):
        context["is_report_replaced"] = True
    page_url = reverse("review", args=[review.token])
    context |= get_review_form_context(
        review,
        submission,
        page_url=page_url,
        autosave_url=reverse("review-draft", args=[review.token]),
        report_key=report.key if report else "",
        posted=posted,
        error=error,
    )
    context |= {
        "report": report,
        "is_cancelled": review.status == Review.Status.CANCELLED,
        "decline_reasons": DeclineReason.choices,
    }
    return render(request, "learner/review.html", context | extra_context)


def _get_review_context(
    access: CourseAccess, review: Review, deadlines: Deadlines, submission: Submission | None
) -> dict[str, Any]:
    """Return the context that the review page and the receipt share."""
    assignments = get_rater_assignments(access.learner, deadlines)
    tokens = [row.token for row in assignments if row.is_ready and row.status in Review.REQUIRED_STATUSES]
    declined_count = sum(row.status == Review.Status.DECLINED for row in assignments)
    context: dict[str, Any] = {
        "position": tokens.index(review.token) + 1 if review.token in tokens else None,
        "review_count": len(tokens),
        "decline_disabled_reason": get_decline_error(review, deadlines, declined_count=declined_count),
        "access": access,
        "task": review.task,
        "token": review.token,
        "label": compute_report_label(review.token),
        "deadline": get_review_deadline(review, deadlines),
        "read_only_reason": get_review_write_error(review, deadlines),
        "has_draft": review.draft is not None,
        "is_report_replaced": is_report_replaced(review),
        "submission": None,
    }
    if submission and review.status == Review.Status.SUBMITTED:
        revision, content = submission.revision, submission.content
        context |= {
            "submission": revision,
            "submitted_text": content.text,
            "submitted_answers": build_displayed_answers(get_criteria(revision.rubric), content.answers),
            "identifying_strings": find_identifying_strings(content.text, access.learner),
            "other_assignments": [
                assignment
                for assignment in filter_pending_assignments(assignments, deadlines)
                if assignment.token != review.token
            ],
        }
    return context
