"""HTTP responses for a report's files, with headers that stop them from running script."""

from django.db.models.fields.files import FieldFile
from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404

from assessment.models import ReportFile, ReportVersion, Review
from assessment.selectors.anonymized import get_anonymous_file_name, get_report_version_for_rater

# No script may run, and only our pages may frame the file. Browsers style their own viewers inline.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; frame-ancestors 'self'"
)
_SECURITY_HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def build_original_file_response(version: ReportVersion, position: int = 1) -> FileResponse:
    file = get_object_or_404(version.files, position=position)
    return _build_response(file.original, file, content_type="application/octet-stream", as_attachment=True)


def build_anonymized_file_response(version: ReportVersion, position: int = 1) -> FileResponse:
    file = get_object_or_404(version.files, position=position)
    as_attachment = file.kind == "download"
    return _build_response(file.cleaned, file, content_type=file.content_type, as_attachment=as_attachment)


def build_review_file_response(review: Review, version_key: str, position: int = 1) -> FileResponse:
    version = get_report_version_for_rater(review, version_key)
    if version is None:
        raise Http404
    return build_anonymized_file_response(version, position)


def _build_response(
    stored_file: FieldFile, file: ReportFile, *, content_type: str, as_attachment: bool
) -> FileResponse:
    # Safari renders a PDF as a plug-in object, and not at all in a sandbox.
    directive = "object-src 'self'" if content_type == "application/pdf" else "sandbox"
    return FileResponse(
        stored_file.open(),
        as_attachment=as_attachment,
        filename=get_anonymous_file_name(file),
        content_type=content_type,
        headers={
            **_SECURITY_HEADERS,
            "Content-Security-Policy": f"{_CONTENT_SECURITY_POLICY}; {directive}",
        },
    )
