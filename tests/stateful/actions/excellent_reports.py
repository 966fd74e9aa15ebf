"""Inviting reports to be shown to the class, and answering. `invariants.anonymity` allows no name."""

from assessment.models import ExcellentReport, Report
from assessment.services import excellent_reports
from tests.stateful.registry import choose_item, register_action


@register_action(weight=2)
def invite_report(term, random):
    report = choose_item(random, Report.objects.filter(task__in=term.released_inputs))
    invitation = excellent_reports.invite_report(report.task, report_id=report.pk, actor=term.instructor)
    term.consents.setdefault(invitation.token, set())


@register_action(weight=3)
def answer_invitation(term, random):
    invitation = choose_item(random, ExcellentReport.objects.all())
    author = choose_item(random, invitation.report.authors.learners())
    if random.random() < 0.7:
        excellent_reports.give_consent(invitation, author=author, show_name=False)
        term.consents[invitation.token].add(author.pk)
    else:
        excellent_reports.decline_consent(invitation, author=author)
        term.consents[invitation.token].discard(author.pk)


@register_action()
def remove_excellent_report(term, random):
    invitation = choose_item(random, ExcellentReport.objects.all())
    excellent_reports.remove_excellent_report(invitation, actor=term.instructor)
    del term.consents[invitation.token]
