"""A report's versions and submission status."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from assessment.anonymization.text import find_identifying_strings
from assessment.anonymization.tokens import compute_report_version_key
from assessment.models import Report, ReportFile, ReportVersion, Review, Task
from assessment.selectors.deadlines import Deadlines, get_learner_deadlines
from courses.db.prepared_queries import PreparedQuery
from courses.formats.dates import format_course_datetime
from courses.models import Member
from courses.utils.request_context import get_request_time


def get_report_versions(task_id: int, author_id: int) -> QuerySet[ReportVersion]:
    """Return the versions of an author's report, newest first."""
    return ReportVersion.objects.filter(
        report__authorships__task=task_id, report__authorships__member=author_id
    ).order_by("-number")


@PreparedQuery
def latest_report_version_query(task_id: int, author_id: int) -> QuerySet[ReportVersion]:
    return get_report_versions(task_id, author_id)[:1]


@PreparedQuery
def _report_version_ids_query(report_id: int) -> QuerySet[ReportVersion, int]:
    return ReportVersion.objects.filter(report=report_id).order_by("-number").values_list("pk", flat=True)


@PreparedQuery
def report_version_query(version_id: int) -> QuerySet[ReportVersion]:
    return ReportVersion.objects.filter(pk=version_id)


@PreparedQuery
def report_files_query(version_id: int) -> QuerySet[ReportFile]:
    return ReportFile.objects.filter(version=version_id)


def get_stored_file_names(files: Iterable[ReportFile]) -> set[str]:
    """Return the storage names of the originals and the anonymized copies."""
    return {name for file in files for name in (file.original.name, file.cleaned.name) if name}


def find_identifying_strings_in_text(version: ReportVersion, author: Member) -> list[str]:
    """Search the text and the change note, both of which raters read."""
    return find_identifying_strings(f"{version.text}\n{version.change_note}", author)


def get_identifying_strings_in_files(files: Iterable[ReportFile]) -> list[str]:
    return list(dict.fromkeys(string for file in files for string in file.identifying_strings))


def resolve_report_version_id(review: Review, report_key: str | None) -> int | None:
    """Return the id of the version that `report_key` identifies, or without a key that of the latest.

    A GET request never writes, so only the key in the rater's form records which version they read.
    """
    if review.version_id and report_key == compute_report_version_key(review.token, review.version_id):
        return review.version_id
    version_ids = _report_version_ids_query(review.report_id)
    return next(
        (
            pk
            for pk in version_ids
            if not report_key or compute_report_version_key(review.token, pk) == report_key
        ),
        review.version_id,
    )


@dataclass(frozen=True)
class ReportStatus:
    deadlines: Deadlines
    submitted_at: datetime | None

    @property
    def submission_error(self) -> str:
        return get_report_submission_error(self.deadlines, has_report=self.submitted_at is not None)

    @property
    def is_late(self) -> bool:
        deadline = self.deadlines.submit_by
        return bool(self.submitted_at and deadline and self.submitted_at > deadline)


def get_report_status(task: Task, learner: Member) -> ReportStatus:
    return ReportStatus(get_learner_deadlines(task, learner), _submitted_at_query.first(task.pk, learner.pk))


@PreparedQuery
def _submitted_at_query(task_id: int, author_id: int) -> QuerySet[Report, datetime | None]:
    reports = Report.objects.filter(authorships__task=task_id, authorships__member=author_id)
    return reports.values_list("submitted_at", flat=True)


def get_report_submission_error(deadlines: Deadlines, *, has_report: bool) -> str:
    """Return why the learner cannot submit or replace a report, or "" if they can."""
    if deadlines.excused:
        return _("You are excused from this task, so there is nothing to hand in.")
    if deadlines.can_replace_report if has_report else deadlines.can_submit_report:
        return ""
    if not deadlines.submit_by or deadlines.submit_by > get_request_time():
        return _("This task is not taking reports.")
    parameters = {"time": format_course_datetime(deadlines.submit_by, deadlines.task.course)}
    if has_report:
        return (
            _("Your report could be replaced until %(time)s. The version you handed in stands.") % parameters
        )
    return _("Reports were due on %(time)s. Ask your instructor if you need an extension.") % parameters
