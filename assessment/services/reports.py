"""Submitting a report."""

from django.db import transaction
from django.utils.translation import gettext as _

from assessment.models import ReportVersion, Task
from assessment.selectors.deadlines import Deadlines, get_learner_deadlines, is_task_running
from assessment.selectors.reports import (
    find_identifying_strings_in_text,
    get_identifying_strings_in_files,
    get_report_status,
    get_report_submission_error,
    latest_report_version_query,
)
from assessment.services.authorships import get_or_create_report
from assessment.services.jobs import enqueue_job
from assessment.services.marks import invalidate_marks
from assessment.services.notifications import notify_report_replaced
from assessment.services.report_files import (
    ReportUpload,
    compute_content_hash,
    copy_report_files,
    prepare_report_file,
    read_original,
    save_report_version,
    store_report_files,
)
from assessment.services.validation import normalize_text
from courses.exceptions import ActionError
from courses.models import Member
from courses.utils.request_context import get_request_time

MAX_REPORT_LENGTH = 100_000
MAX_CHANGE_NOTE_LENGTH = 5_000
MAX_REPORT_VERSION_COUNT = 30


class StaleReportError(ActionError):
    def __init__(self) -> None:
        super().__init__(
            _("You handed in a version from another window. To replace it with this one, hand in again.")
        )


class IdentifyingTextError(ActionError):
    """The text of a report that cannot be replaced names its author."""


class IdentifyingFileError(ActionError):
    def __init__(self, identifying_strings: list[str]) -> None:
        message = _(
            "Not handed in yet: your file contains “%(clues)s”, which may tell raters who you are. "
            "Take it out if you wish, then hand in again."
        )
        super().__init__(message % {"clues": "”, “".join(identifying_strings)})


def submit_report(
    *,
    task: Task,
    author: Member,
    text: str = "",
    change_note: str = "",
    upload: ReportUpload | None = None,
    keep_file: bool = False,
    expected_version_number: int | None = None,
    allow_identifying_text: bool = False,
    allow_identifying_file: bool = False,
) -> ReportVersion:
    """Submit Markdown text, a file or both, and return the stored version. Call it outside a transaction.

    Without an upload, `keep_file` carries over the latest version's files. `expected_version_number`
    is the version that the learner last saw, or 0 for none. None skips that check.
    A late report cannot be replaced, so text or a file that names its author needs
    `allow_identifying_text` or `allow_identifying_file`. `change_note` is checked like `text`, and is
    ignored unless `task` revises another.
    """
    change_note = change_note if task.revises_id else ""
    if not allow_identifying_text and (
        warning := get_identifying_text_warning(task, author, text, change_note=change_note)
    ):
        raise IdentifyingTextError(warning)
    version = ReportVersion(
        text=normalize_text(text, max_length=MAX_REPORT_LENGTH),
        change_note=normalize_text(change_note, max_length=MAX_CHANGE_NOTE_LENGTH),
        created_at=get_request_time(),
    )
    latest_version = latest_report_version_query.first(task.pk, author.pk)
    files = copy_report_files(latest_version) if upload is None and keep_file and latest_version else []
    if not (upload or files or version.text):
        raise ActionError(_("Write your report or choose a file. Nothing was handed in."))
    contents = [upload.data] if upload else map(read_original, files)
    version.sha256 = compute_content_hash(version.text, contents)
    if latest_version and _has_same_content(latest_version, version):
        return latest_version

    # Anonymization can take seconds, so it runs before the lock. Deadlines compare with the request time.
    deadlines = get_learner_deadlines(task, author)
    _check_submission_allowed(deadlines, latest_version, expected_version_number)
    contents_by_name: dict[str, bytes] = {}
    if upload:
        file, contents_by_name = prepare_report_file(upload, author)
        files = [file]
    identifying_strings = get_identifying_strings_in_files(files)
    if identifying_strings and not (deadlines.can_replace_report or allow_identifying_file):
        raise IdentifyingFileError(identifying_strings)
    with store_report_files(contents_by_name, version=version), transaction.atomic():
        task.acquire_lock()
        locked_version = latest_report_version_query.first(task.pk, author.pk)
        if locked_version and _has_same_content(locked_version, version):
            return locked_version
        _recheck_submission_allowed(task, author, is_stale=locked_version != latest_version)
        version.report = report = get_or_create_report(task, author)
        if is_first := report.submitted_at is None:
            report.submitted_at = version.created_at
            report.save(update_fields=["submitted_at"])
        version.number = latest_version.number + 1 if latest_version else 1
        save_report_version(version, files)
        if is_first and task.state == Task.State.REVIEWING:
            enqueue_job("repair", course=task.course, task=task)
        elif not is_first and task.state != Task.State.OPEN:
            notify_report_replaced(task, version)
        invalidate_marks(task)
    return version


def get_identifying_text_warning(task: Task, learner: Member, text: str, *, change_note: str = "") -> str:
    """Return a warning if `text` or `change_note` names the author of a report that cannot be replaced."""
    version = ReportVersion(text=text, change_note=change_note)
    if not (identifying_strings := find_identifying_strings_in_text(version, learner)):
        return ""
    status = get_report_status(task, learner)
    if status.deadlines.can_replace_report or status.submission_error:
        return ""
    return _(
        "Not handed in yet: your text contains “%(clues)s”, which may tell raters who you are. "
        "Take it out if you wish, then hand in again."
    ) % {"clues": "”, “".join(identifying_strings)}


def _has_same_content(first: ReportVersion, second: ReportVersion) -> bool:
    return (first.sha256, first.change_note) == (second.sha256, second.change_note)


def _check_submission_allowed(
    deadlines: Deadlines, latest_version: ReportVersion | None, expected_version_number: int | None
) -> None:
    if error_message := get_report_submission_error(deadlines, has_report=latest_version is not None):
        raise ActionError(error_message)
    number = latest_version.number if latest_version else 0
    if expected_version_number not in (None, number):
        raise StaleReportError
    if number >= MAX_REPORT_VERSION_COUNT:
        raise ActionError(_("You have handed in %(count)d versions, the most allowed.") % {"count": number})


def _recheck_submission_allowed(task: Task, author: Member, *, is_stale: bool) -> None:
    if not is_task_running(task):
        raise ActionError(_("This task is not taking reports."))
    if not Member.objects.learners().filter(pk=author.pk, course=task.course_id).exists():
        raise ActionError(_("You are not a learner in this course."))
    if is_stale:
        raise StaleReportError
