"""A report of a revising task beside its draft, for its author, its raters and staff.

A rater gets the draft's anonymized copy and nothing else from the draft task.
"""

from dataclasses import dataclass, replace

from django.urls import reverse

from assessment.anonymization.tokens import compute_report_version_key
from assessment.models import ReportVersion, Review, Task
from assessment.selectors.anonymized import (
    DisplayedReport,
    Feedback,
    build_displayed_report,
    get_feedback,
    get_report_version_for_rater,
)
from assessment.selectors.reports import (
    find_identifying_strings_in_text,
    get_identifying_strings_in_files,
    latest_report_version_query,
    report_files_query,
)
from assessment.utils.text_diff import TextDiff, compute_text_diff
from courses.models import Member


@dataclass(frozen=True)
class VersionComparison:
    change_note: str
    # None if there is no draft that the reader may see.
    draft: DisplayedReport | None
    revision: DisplayedReport
    # None unless both have text.
    text_diff: TextDiff | None


@dataclass(frozen=True)
class AuthorDraft:
    """What an author has at hand while revising."""

    task: Task
    version: ReportVersion
    report: DisplayedReport
    # None until it is released.
    feedback: Feedback | None
    # If there are any, raters do not get the draft. See `get_draft_version_for_rater`.
    identifying_strings: list[str]


def get_author_draft(task: Task, author: Member, version: ReportVersion | None) -> AuthorDraft | None:
    """`version` is the author's latest in `task`. Return None if they have no draft."""
    if task.revises is None or (draft := _get_draft_version(task, author)) is None:
        return None
    return AuthorDraft(
        task=task.revises,
        version=draft,
        report=_build_report(draft, reverse("report-file", args=[draft.pk])),
        feedback=get_feedback(task.revises, author),
        identifying_strings=_find_removed_identifiers(draft, version, author),
    )


def get_comparison_url(version: ReportVersion) -> str:
    """Return the page for the author and staff, or "" if the task revises no other."""
    return reverse("report-comparison", args=[version.pk]) if version.report.task.revises_id else ""


def build_identified_report(version: ReportVersion) -> DisplayedReport:
    """Return `version` for its author or staff, whose routes take its id."""
    file_url = reverse("report-file", args=[version.pk])
    return build_displayed_report(version, file_url=file_url, comparison_url=get_comparison_url(version))


def compare_version(version: ReportVersion, *, file_route: str = "report-file") -> VersionComparison | None:
    """Compare for the author or staff. Return None if the task revises no other."""
    task = version.report.task
    if task.revises_id is None:
        return None
    draft = _get_draft_version(task, version.report.author)
    return _build_comparison(
        _build_report(draft, reverse(file_route, args=[draft.pk])) if draft else None,
        version,
        file_url=reverse(file_route, args=[version.pk]),
    )


def compare_version_for_rater(review: Review, report_key: str) -> VersionComparison | None:
    """Return None if the task revises no other, or `report_key` is not a version that the rater may read."""
    if (version := _get_revised_version(review, report_key)) is None:
        return None
    draft, arguments = get_draft_version_for_rater(review, report_key), [review.token, report_key]
    return _build_comparison(
        _build_report(draft, reverse("review-earlier-file", args=arguments)) if draft else None,
        version,
        file_url=reverse("review-file", args=arguments),
    )


def get_draft_version_for_rater(review: Review, report_key: str) -> ReportVersion | None:
    """Return the model, only for serving its anonymized copy.

    A draft is withheld if it has a name or id that the author took out of the revision.
    """
    if (version := _get_revised_version(review, report_key)) is None:
        return None
    author = review.report.author
    draft = _get_draft_version(review.task, author)
    return None if draft is None or _find_removed_identifiers(draft, version, author) else draft


def _get_revised_version(review: Review, report_key: str) -> ReportVersion | None:
    version = get_report_version_for_rater(review, report_key) if review.task.revises_id else None
    return version if version and compute_report_version_key(review.token, version.pk) == report_key else None


def _get_draft_version(task: Task, author: Member) -> ReportVersion | None:
    # An erasure leaves empty versions behind.
    if author.erased_at or task.revises_id is None:
        return None
    return latest_report_version_query.first(task.revises_id, author.pk)


def _find_removed_identifiers(
    draft: ReportVersion, version: ReportVersion | None, author: Member
) -> list[str]:
    def find_identifiers(candidate: ReportVersion) -> list[str]:
        in_files = get_identifying_strings_in_files(report_files_query(candidate.pk))
        return [*find_identifying_strings_in_text(candidate, author), *in_files]

    # The draft's own change note is never shown beside a later revision.
    in_draft = find_identifiers(ReportVersion(pk=draft.pk, text=draft.text))
    in_revision = find_identifiers(version) if version and in_draft else []
    return [string for string in dict.fromkeys(in_draft) if string not in in_revision]


def _build_report(version: ReportVersion, file_url: str) -> DisplayedReport:
    return replace(build_displayed_report(version, file_url=file_url), change_note="")


def _build_comparison(
    draft: DisplayedReport | None, version: ReportVersion, *, file_url: str
) -> VersionComparison:
    return VersionComparison(
        change_note=version.change_note,
        draft=draft,
        revision=_build_report(version, file_url),
        text_diff=compute_text_diff(draft.text, version.text)
        if draft and draft.text and version.text
        else None,
    )
