"""Excellent reports: the candidates and invitations that staff see, and what learners see of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Prefetch, QuerySet
from django.utils.translation import gettext_lazy as _

from assessment.anonymization.tokens import compute_report_label
from assessment.models import Authorship, ExcellentReport, Mark, ReportMark, ReportVersion, Task
from assessment.models.reports import build_author_prefetch
from assessment.selectors.anonymized import DisplayedReport, build_displayed_report
from assessment.selectors.marks import get_released_marksheet
from courses.models import Member, Role


class ConsentStatus(models.TextChoices):
    PENDING = "pending", _("No answer yet")
    ANONYMOUS = "anonymous", _("Agreed, without name")
    NAMED = "named", _("Agreed, with name")
    # Also after withdrawing consent.
    DECLINED = "declined", _("Declined")


@dataclass(frozen=True)
class AuthorConsent:
    member: Member
    status: ConsentStatus


@dataclass(frozen=True)
class DisplayedExcellentReport:
    """All that a learner may know of an excellent report besides its content: no mark, rank, id or time."""

    token: UUID
    label: str
    is_shown: bool
    # Empty unless every author chose to be named, because one name would identify the rest of a team.
    author_names: list[str]
    # None unless the viewer is an author.
    own_consent: ConsentStatus | None


def get_candidate_marks(task: Task) -> QuerySet[ReportMark]:
    """Return the released marks of the reports that can be shown, best first. For staff only."""
    marksheet = get_released_marksheet(task)
    marks = marksheet.report_marks.all() if marksheet else ReportMark.objects.none()
    authorships = Authorship.objects.filter(report=OuterRef("report"))
    return (
        marks.filter(
            Exists(ReportVersion.objects.filter(report=OuterRef("report"))),
            Exists(authorships),
            ~Exists(authorships.exclude(member__role=Role.LEARNER, member__withdrawn_at=None)),
            mark__isnull=False,
        )
        .annotate(
            is_invited=Exists(ExcellentReport.objects.filter(report=OuterRef("report"))),
            is_overridden=Exists(
                Mark.objects.filter(report_mark=OuterRef("pk"), status=Mark.Status.OVERRIDE)
            ),
        )
        .defer("ratings", "review_revisions")
        .select_related("report")
        .prefetch_related(build_author_prefetch("report__authorships"))
        .order_by("-mark", "pk")
    )


def get_excellent_reports(**lookups: object) -> QuerySet[ExcellentReport]:
    """Return invitations with `is_shown` and their consents loaded, oldest first."""
    authorships = Authorship.objects.select_related("member", "consent").order_by("member__name", "pk")
    return (
        ExcellentReport.objects.annotate_is_shown()
        .filter(**lookups)
        .select_related("report")
        .prefetch_related(Prefetch("report__authorships", authorships))
        .order_by("pk")
    )


def get_author_consents(excellent_report: ExcellentReport) -> list[AuthorConsent]:
    return [
        AuthorConsent(authorship.member, _get_consent_status(authorship))
        for authorship in excellent_report.report.authorships.all()
    ]


def build_displayed_excellent_report(
    excellent_report: ExcellentReport, viewer: Member | None
) -> DisplayedExcellentReport:
    consents = get_author_consents(excellent_report)
    is_named = all(consent.status == ConsentStatus.NAMED for consent in consents)
    return DisplayedExcellentReport(
        token=excellent_report.token,
        label=compute_report_label(excellent_report.token),
        is_shown=excellent_report.is_shown,
        author_names=[consent.member.name for consent in consents] if is_named else [],
        own_consent=next((consent.status for consent in consents if consent.member == viewer), None),
    )


def build_excellent_report_content(excellent_report: ExcellentReport, *, file_url: str) -> DisplayedReport:
    """Omit the change note, which may quote the raters' feedback."""
    return replace(build_displayed_report(excellent_report.version, file_url=file_url), change_note="")


def is_visible_to_learner(displayed: DisplayedExcellentReport) -> bool:
    return displayed.is_shown or displayed.own_consent is not None


def get_excellent_reports_for_learner(task: Task, learner: Member) -> list[DisplayedExcellentReport]:
    """Return the shown reports and the learner's own invitation, ordered by token so as to reveal no rank."""
    if task.state != Task.State.CLOSED:
        return []
    excellent_reports = get_excellent_reports(report__task=task).order_by("token")
    displayed = (build_displayed_excellent_report(row, learner) for row in excellent_reports)
    return list(filter(is_visible_to_learner, displayed))


def get_unanswered_invitations(memberships: Sequence[Member]) -> QuerySet[ExcellentReport]:
    unanswered = Authorship.objects.filter(report=OuterRef("report"), member__in=memberships, consent=None)
    return (
        ExcellentReport.objects.filter(Exists(unanswered))
        .select_related("report__task__course")
        .order_by("pk")
    )


def _get_consent_status(authorship: Authorship) -> ConsentStatus:
    if not hasattr(authorship, "consent"):
        return ConsentStatus.PENDING
    if not authorship.consent.is_given:
        return ConsentStatus.DECLINED
    return ConsentStatus.NAMED if authorship.consent.show_name else ConsentStatus.ANONYMOUS
