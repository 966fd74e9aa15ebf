"""Inviting authors to show a report to the class, and recording their answers."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.excellent_reports import EXCELLENT_REPORT_INVITED, EXCELLENT_REPORT_REMOVED
from assessment.models import DisplayConsent, ExcellentReport, Task
from assessment.selectors.excellent_reports import get_candidate_marks
from assessment.selectors.marks import get_released_marksheet
from assessment.services.notifications import notify_excellent_report_invitation
from courses.exceptions import ActionError
from courses.models import Member, User
from courses.services.audit import record_audit_entry

MAX_EXCELLENT_REPORT_COUNT = 20


def get_invitation_error(task: Task) -> str:
    """Return why no report of `task` can be invited, or "" if one can."""
    if task.is_imported:
        return _("This task's ratings were uploaded, so its reports are not here.")
    if get_released_marksheet(task) is None:
        return _("You can choose excellent reports once this task's results are released.")
    if ExcellentReport.objects.filter(report__task=task).count() >= MAX_EXCELLENT_REPORT_COUNT:
        return _("A task can have at most %(count)d excellent reports. Remove one to invite another.") % {
            "count": MAX_EXCELLENT_REPORT_COUNT
        }
    return ""


@transaction.atomic
def invite_report(task: Task, *, report_id: int, actor: User) -> ExcellentReport:
    """Ask the authors for consent to show the report's latest version. A repeated call changes nothing."""
    task.acquire_lock()
    if existing := ExcellentReport.objects.filter(report__task=task, report=report_id).first():
        return existing
    if error_message := get_invitation_error(task):
        raise ActionError(error_message)
    if (report_mark := get_candidate_marks(task).filter(report=report_id).first()) is None:
        raise ActionError(_("Choose a report that has a released mark and whose author is in the course."))
    report = report_mark.report
    excellent_report = ExcellentReport.objects.create(report=report, version=report.versions.latest())
    for author in report.authors.all():
        record_audit_entry(task.course, EXCELLENT_REPORT_INVITED(task=task), actor=actor, member=author)
        notify_excellent_report_invitation(excellent_report, author)
    return excellent_report


@transaction.atomic
def remove_excellent_report(excellent_report: ExcellentReport, *, actor: User) -> None:
    """Delete the invitation with its answers, so that a later one needs new consent."""
    task = excellent_report.report.task
    task.acquire_lock()
    if ExcellentReport.objects.filter(pk=excellent_report.pk).delete()[0]:
        for author in excellent_report.report.authors.all():
            record_audit_entry(task.course, EXCELLENT_REPORT_REMOVED(task=task), actor=actor, member=author)


def give_consent(excellent_report: ExcellentReport, *, author: Member, show_name: bool) -> None:
    _save_answer(excellent_report, author, is_given=True, show_name=show_name)


def decline_consent(excellent_report: ExcellentReport, *, author: Member) -> None:
    """Decline the invitation, or withdraw consent. Also allowed in an archived course."""
    _save_answer(excellent_report, author, is_given=False, show_name=False)


@transaction.atomic
def _save_answer(excellent_report: ExcellentReport, author: Member, **answer: bool) -> None:
    excellent_report.report.task.acquire_lock()
    if not ExcellentReport.objects.filter(pk=excellent_report.pk).exists():
        raise ActionError(_("Staff have removed this invitation, so your report is not shown."))
    if (authorship := excellent_report.report.authorships.filter(member=author).first()) is None:
        raise ActionError(_("Only an author of this report can answer the invitation."))
    if not excellent_report.consents.filter(authorship=authorship, **answer).exists():
        DisplayConsent.objects.update_or_create(
            excellent_report=excellent_report,
            authorship=authorship,
            defaults={**answer, "answered_at": timezone.now()},
        )
