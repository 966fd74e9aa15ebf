"""Excellent reports: staff invite, authors answer, and the class reads."""

from uuid import UUID

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.anonymization.text import find_identifying_strings
from assessment.forms.excellent_reports import ConsentForm, InvitationForm
from assessment.permissions import (
    get_excellent_report_for_author,
    get_excellent_report_for_user,
    get_task_for_user,
)
from assessment.selectors.excellent_reports import (
    build_displayed_excellent_report,
    build_excellent_report_content,
    get_author_consents,
    get_candidate_marks,
    get_excellent_reports,
)
from assessment.selectors.report_files import build_anonymized_file_response
from assessment.selectors.reports import get_identifying_strings_in_files
from assessment.services.excellent_reports import (
    decline_consent,
    get_invitation_error,
    give_consent,
    invite_report,
    remove_excellent_report,
)
from assessment.views.files import get_file_query
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import build_listing
from courses.permissions import PARTICIPANT_ROLES, STAFF_ROLES


@require_GET
def list_excellent_reports_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    context = {
        "access": access,
        "task": task,
        "invitations": [(row, get_author_consents(row)) for row in get_excellent_reports(report__task=task)],
        "invitation_error": get_invitation_error(task),
        "listing": build_listing(
            request,
            get_candidate_marks(task).distinct(),
            search=["report__authors__name"],
            sorts={"mark": "mark"},
            default="-mark",
        ),
    }
    return render(request, "staff/excellent_reports/list.html", context)


@require_POST
def invite_report_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    invite_report(task, report_id=get_cleaned_data(InvitationForm(request.POST))["report"], actor=access.user)
    messages.success(request, _("Invited. The class sees the report once its author agrees."))
    return redirect("excellent-reports", task.pk)


@require_POST
def remove_excellent_report_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, excellent_report = get_excellent_report_for_user(request.user, token, roles=STAFF_ROLES)
    remove_excellent_report(excellent_report, actor=access.user)
    messages.success(request, _("Removed. The class does not see this report."))
    return redirect("excellent-reports", excellent_report.report.task_id)


@require_GET
def show_excellent_report_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, excellent_report = get_excellent_report_for_user(request.user, token, roles=PARTICIPANT_ROLES)
    version = excellent_report.version
    displayed = build_displayed_excellent_report(
        excellent_report, None if access.is_staff else access.learner
    )
    context = {
        "access": access,
        "task": excellent_report.report.task,
        "excellent_report": displayed,
        "report": build_excellent_report_content(
            excellent_report, file_url=reverse("excellent-report-file", args=[token])
        ),
    }
    if displayed.own_consent:
        strings = find_identifying_strings(version.text, access.learner)
        strings += get_identifying_strings_in_files(version.files.all())
        context["identifying_strings"] = list(dict.fromkeys(strings))
    return render(request, "learner/excellent_report.html", context)


@require_GET
def serve_excellent_report_file_view(request: HttpRequest, token: UUID) -> FileResponse:
    _access, excellent_report = get_excellent_report_for_user(request.user, token, roles=PARTICIPANT_ROLES)
    return build_anonymized_file_response(excellent_report.version, get_file_query(request)["position"])


@require_POST
def give_consent_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, excellent_report = get_excellent_report_for_author(request.user, token)
    give_consent(excellent_report, author=access.learner, **get_cleaned_data(ConsentForm(request.POST)))
    messages.success(request, _("Saved. You can stop sharing at any time."))
    return redirect("excellent-report", token)


@require_POST
def decline_consent_view(request: HttpRequest, token: UUID) -> HttpResponse:
    access, excellent_report = get_excellent_report_for_author(request.user, token)
    decline_consent(excellent_report, author=access.learner)
    messages.success(request, _("Saved. The class does not see your report."))
    return redirect("excellent-report", token)
