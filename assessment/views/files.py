"""Downloading a report's file."""

from typing import Any
from uuid import UUID

from django.http import FileResponse, Http404, HttpRequest
from django.views.decorators.http import require_GET

from assessment.forms.reports import ReportFileForm
from assessment.permissions import get_report_version_for_user, get_review_for_rater
from assessment.selectors.report_files import (
    build_anonymized_file_response,
    build_original_file_response,
    build_review_file_response,
)


@require_GET
def serve_report_file_view(request: HttpRequest, version_id: int) -> FileResponse:
    """Serve the author and staff the anonymized file, or with `?original=1` the uploaded one."""
    version = get_report_version_for_user(request.user, version_id)
    query = get_file_query(request)
    if query["original"]:
        return build_original_file_response(version, query["position"])
    return build_anonymized_file_response(version, query["position"])


@require_GET
def serve_review_file_view(request: HttpRequest, token: UUID, key: str) -> FileResponse:
    _access, review = get_review_for_rater(request.user, token)
    return build_review_file_response(review, key, get_file_query(request)["position"])


def get_file_query(request: HttpRequest) -> dict[str, Any]:
    form = ReportFileForm(request.GET)
    if not form.is_valid():
        raise Http404
    return form.cleaned_data
