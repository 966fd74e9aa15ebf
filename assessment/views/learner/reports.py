"""Submitting and previewing a learner's own report."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from assessment.anonymization.uploads import ACCEPTED_FORMATS_TEXT, MAX_UPLOAD_BYTES
from assessment.forms.reports import ReportCheckForm, ReportForm
from assessment.models import Task
from assessment.permissions import get_task_for_user
from assessment.selectors.comparisons import build_identified_report, get_author_draft
from assessment.selectors.reports import (
    find_identifying_strings_in_text,
    get_identifying_strings_in_files,
    get_report_status,
    latest_report_version_query,
    report_files_query,
)
from assessment.services.report_files import read_upload
from assessment.services.reports import (
    MAX_CHANGE_NOTE_LENGTH,
    IdentifyingFileError,
    IdentifyingTextError,
    StaleReportError,
    get_identifying_text_warning,
    submit_report,
)
from assessment.views.learner.draft_storage import get_draft_storage
from courses.exceptions import ActionError
from courses.forms.errors import get_cleaned_data
from courses.permissions import LEARNER_ROLES, CourseAccess
from courses.tabular.limits import MEGABYTE
from courses.utils.http import require_get_or_post


@require_get_or_post
def submit_report_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=LEARNER_ROLES)
    if task.is_imported:
        return redirect("my-task", task.pk)
    if request.method == "GET":
        return _render_report_page(request, access, task)
    form = ReportForm(request.POST, request.FILES)
    try:
        values = get_cleaned_data(form)
        file = values["file"]
        version = submit_report(
            task=task,
            author=access.learner,
            text=values["text"],
            upload=read_upload(file),
            change_note=values["change_note"],
            keep_file=values["keep_file"],
            expected_version_number=values["replaces"],
            allow_identifying_text=values["warned"],
            allow_identifying_file=values["allow_identifying_file"],
        )
    except ActionError as error:
        return _render_report_page(request, access, task, _get_retry_values(form, error), error=str(error))
    messages.success(
        request, _("Version %(number)d of your report is handed in.") % {"number": version.number}
    )
    return redirect("my-report", task.pk)


@require_POST
def check_report_view(request: HttpRequest, task_id: int) -> HttpResponse:
    """Warn of identifying text before the form is submitted, which would clear its file input."""
    access, task = get_task_for_user(request.user, task_id, roles=LEARNER_ROLES)
    values = get_cleaned_data(ReportCheckForm(request.POST))
    if not values["warned"] and (
        warning := get_identifying_text_warning(
            task, access.learner, values["text"], change_note=values["change_note"]
        )
    ):
        return JsonResponse({"state": "warning", "message": warning, "fields": {"warned": "yes"}}, status=409)
    return JsonResponse({})


def _get_retry_values(form: ReportForm, error: ActionError) -> dict[str, Any]:
    """Return the posted values, changed so that a second submission confirms what `error` warned of."""
    values = dict(form.cleaned_data)
    match error:
        case StaleReportError():
            del values["replaces"]
        case IdentifyingTextError():
            values["warned"] = True
        case IdentifyingFileError():
            values["allow_identifying_file"] = True
    return values


def _render_report_page(
    request: HttpRequest,
    access: CourseAccess,
    task: Task,
    posted_values: dict[str, Any] | None = None,
    *,
    error: str = "",
) -> HttpResponse:
    learner = access.learner
    version = latest_report_version_query.first(task.pk, learner.pk)
    files = report_files_query(version.pk) if version else []
    draft = get_author_draft(task, learner, version)
    initial_version = version or (draft and draft.version)
    initial_values = {
        "text": initial_version.text if initial_version else "",
        "change_note": version.change_note if version else "",
        "keep_file": True,
        "replaces": version.number if version else 0,
    }
    context = {
        "access": access,
        "task": task,
        "task_status": get_report_status(task, learner),
        "version": version,
        "draft": draft,
        "max_change_note_length": MAX_CHANGE_NOTE_LENGTH,
        "preview": version and build_identified_report(version),
        "identifying_strings": version and find_identifying_strings_in_text(version, learner),
        "files": files,
        "file_names": [file.original_name for file in files],
        "identifying_strings_in_files": get_identifying_strings_in_files(files),
        "form_values": initial_values | (posted_values or {}),
        "error": error,
        "accepted_formats": ACCEPTED_FORMATS_TEXT,
        "max_upload_bytes": MAX_UPLOAD_BYTES,
        "max_upload_megabytes": MAX_UPLOAD_BYTES // MEGABYTE,
        "draft_storage": get_draft_storage(learner, "report", task.pk),
    }
    return render(request, "learner/report.html", context)
