"""A learner's self-assessment, on the review form."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from assessment.forms.reviews import ReviewForm
from assessment.models import Review
from assessment.permissions import get_self_review_for_user
from assessment.selectors.answers import get_latest_submission
from assessment.selectors.deadlines import get_learner_deadlines
from assessment.selectors.self_assessments import (
    build_self_assessment_status,
    get_displayed_self_assessment,
    get_self_assessed_report,
)
from assessment.services.review_content import ReviewInput
from assessment.services.self_assessments import save_self_assessment_draft, submit_self_assessment
from assessment.views.review_form import build_autosave_response, get_review_form_context
from courses.exceptions import ActionError
from courses.permissions import CourseAccess
from courses.utils.http import require_get_or_post


@require_get_or_post
def submit_self_assessment_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, review = get_self_review_for_user(request.user, task_id)
    if request.method == "GET":
        return _render_page(request, access, review)
    posted = ReviewForm(request.POST).get_review_input()
    try:
        submit_self_assessment(review=review, **posted)
    except ActionError as error:
        return _render_page(request, access, review, posted=posted, error=error)
    messages.success(request, _("Your self-assessment is submitted."))
    return redirect("my-self-assessment", task_id)


@require_POST
def save_self_assessment_draft_view(request: HttpRequest, task_id: int) -> HttpResponse:
    _access, review = get_self_review_for_user(request.user, task_id)
    posted = ReviewForm(request.POST).get_review_input()
    return build_autosave_response(review, lambda: save_self_assessment_draft(review=review, **posted))


def _render_page(
    request: HttpRequest,
    access: CourseAccess,
    review: Review,
    *,
    posted: ReviewInput | None = None,
    error: ActionError | None = None,
) -> HttpResponse:
    task, submission = review.task, get_latest_submission(review)
    status = build_self_assessment_status(review, get_learner_deadlines(task, review.rater), has_report=True)
    report = get_self_assessed_report(review, build_file_url=lambda pk: reverse("report-file", args=[pk]))
    context: dict[str, Any] = get_review_form_context(
        review,
        submission,
        page_url=reverse("my-self-assessment", args=[task.pk]),
        autosave_url=reverse("my-self-assessment-draft", args=[task.pk]),
        report_key=report.key,
        posted=posted,
        error=error,
    )
    context |= {
        "access": access,
        "task": task,
        "report": report,
        "status": status,
        "read_only_reason": status.write_error,
        "submission": submission,
        "submitted_text": submission.content.text if submission else "",
        "self_assessment": status.write_error and get_displayed_self_assessment(task, review.rater),
        # They are written for reviewing someone else's work.
        "reviewer_instructions": "",
    }
    return render(request, "learner/self_assessment.html", context)
