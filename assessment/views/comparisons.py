"""Comparing a report with its draft."""

from uuid import UUID

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET

from assessment.anonymization.tokens import compute_report_label
from assessment.permissions import get_report_version_for_user, get_review_for_rater, get_task_for_user
from assessment.selectors.comparisons import (
    compare_version,
    compare_version_for_rater,
    get_draft_version_for_rater,
)
from assessment.selectors.report_files import build_anonymized_file_response
from assessment.views.files import get_file_query
from courses.permissions import PARTICIPANT_ROLES


@require_GET
def compare_report_view(request: HttpRequest, version_id: int) -> HttpResponse:
    """For the author and staff. It names no author, so that a marker can open it."""
    version = get_report_version_for_user(request.user, version_id)
    access, task = get_task_for_user(request.user, version.report.task_id, roles=PARTICIPANT_ROLES)
    if (comparison := compare_version(version)) is None:
        raise Http404
    context = {
        "access": access,
        "task": task,
        "comparison": comparison,
        "back_url": reverse("task" if access.is_staff else "my-report", args=[task.pk]),
    }
    return render(request, "learner/comparison.html", context)


@require_GET
def compare_reviewed_report_view(request: HttpRequest, token: UUID, key: str) -> HttpResponse:
    access, review = get_review_for_rater(request.user, token)
    if (comparison := compare_version_for_rater(review, key)) is None:
        raise Http404
    context = {
        "access": access,
        "task": review.task,
        "comparison": comparison,
        "label": compute_report_label(token),
        "back_url": reverse("review", args=[token]),
    }
    return render(request, "learner/comparison.html", context)


@require_GET
def serve_earlier_file_view(request: HttpRequest, token: UUID, key: str) -> FileResponse:
    _access, review = get_review_for_rater(request.user, token)
    if (draft := get_draft_version_for_rater(review, key)) is None:
        raise Http404
    return build_anonymized_file_response(draft, get_file_query(request)["position"])
