"""Rating an exemplar, and comparing the rating with staff's."""

from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.reviews import ReviewForm
from assessment.models import Exemplar, Review
from assessment.permissions import get_exemplar_for_user
from assessment.selectors.answers import get_latest_submission
from assessment.selectors.exemplar_attempts import (
    get_attempt,
    get_attempt_write_error,
    get_comparison,
    get_displayed_work,
    get_exemplar_statuses,
)
from assessment.selectors.exemplars import get_exemplar_work
from assessment.selectors.report_files import build_anonymized_file_response
from assessment.services.exemplar_attempts import save_attempt_draft, submit_attempt
from assessment.views.files import get_file_query
from assessment.views.review_form import build_autosave_response, get_review_form_context
from courses.exceptions import ActionError
from courses.permissions import LEARNER_ROLES, CourseAccess
from courses.utils.http import require_get_or_post


@require_get_or_post
def submit_attempt_view(request: HttpRequest, exemplar_id: int) -> HttpResponse:
    access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=LEARNER_ROLES)
    posted, error = None, None
    if request.method == "POST":
        posted = ReviewForm(request.POST).get_review_input()
        try:
            submit_attempt(attempt=get_attempt(exemplar, access.learner), **posted)
        except ActionError as action_error:
            error = action_error
            access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=LEARNER_ROLES)
        else:
            return redirect(reverse("my-exemplar-comparison", args=[exemplar.pk], fragment="your-review"))
    attempt = get_attempt(exemplar, access.learner)
    context = _get_page_context(access, exemplar, attempt)
    context |= get_review_form_context(
        attempt,
        get_latest_submission(attempt),
        page_url=reverse("my-exemplar", args=[exemplar.pk]),
        autosave_url=reverse("my-exemplar-draft", args=[exemplar.pk]),
        report_key=context["report"].key,
        posted=posted,
        error=error,
    )
    return render(request, "learner/exemplar.html", context)


@require_POST
def save_attempt_draft_view(request: HttpRequest, exemplar_id: int) -> HttpResponse:
    access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=LEARNER_ROLES)
    attempt, posted = get_attempt(exemplar, access.learner), ReviewForm(request.POST).get_review_input()
    return build_autosave_response(attempt, lambda: save_attempt_draft(attempt=attempt, **posted))


@require_GET
def show_comparison_view(request: HttpRequest, exemplar_id: int) -> HttpResponse:
    access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=LEARNER_ROLES)
    attempt = get_attempt(exemplar, access.learner)
    if not (comparison := get_comparison(exemplar, attempt)):
        return redirect("my-exemplar", exemplar.pk)
    statuses = get_exemplar_statuses([attempt.task], [access.learner])
    context = _get_page_context(access, exemplar, attempt) | {
        "comparison": comparison,
        "next_exemplar": next((status for status in statuses if not status.is_done), None),
    }
    return render(request, "learner/exemplar.html", context)


@require_GET
def serve_exemplar_file_view(request: HttpRequest, exemplar_id: int) -> FileResponse:
    _access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=LEARNER_ROLES)
    return build_anonymized_file_response(get_exemplar_work(exemplar), get_file_query(request)["position"])


def _get_page_context(access: CourseAccess, exemplar: Exemplar, attempt: Review) -> dict[str, Any]:
    return {
        "access": access,
        "task": attempt.task,
        "exemplar": exemplar,
        "report": get_displayed_work(
            exemplar, attempt, file_url=reverse("my-exemplar-file", args=[exemplar.pk])
        ),
        "read_only_reason": get_attempt_write_error(attempt.task),
    }
