"""Freezing results as a numbered release."""

from collections.abc import Collection

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assessment.messages.releases import RELEASE_CREATED, RELEASE_GRADES_ONLY
from assessment.models import AnalysisRun, CourseGrade, Release, Review, Task
from assessment.selectors.release_preview import (
    OutdatedPreviewError,
    ReleasePreview,
    compute_release_preview,
    get_pending_marksheets,
)
from assessment.selectors.releases import get_latest_release, get_releasable_marksheets
from assessment.services.jobs import enqueue_job
from courses.db.bulk import insert_rows
from courses.exceptions import ActionError
from courses.models import Course, User
from courses.services.audit import record_audit_entry

MAX_RELEASE_NOTE_LENGTH = 1_000


def release_marks(
    course: Course,
    *,
    marksheet_ids: Collection[int],
    actor: User | None,
    note: str = "",
    expected_version: str | None = None,
    allow_uncalibrated: bool = True,
) -> Release:
    """Store the result of `compute_release_preview`. `expected_version` is the previewed `version`.

    Unless `allow_uncalibrated` is set, it refuses the first release of a task that has no staff mark.
    Call it outside a transaction: it computes without locks, and then only verifies and writes under them.
    """
    if len(note) > MAX_RELEASE_NOTE_LENGTH:
        raise ActionError(
            _("The note is longer than %(limit)d characters.") % {"limit": MAX_RELEASE_NOTE_LENGTH}
        )
    preview = compute_release_preview(course, marksheet_ids=marksheet_ids)
    with transaction.atomic():
        course.acquire_lock()
        for changes in preview.tasks:
            changes.marksheet.task.acquire_lock()
        latest_release = get_latest_release(course)
        pending = get_pending_marksheets(course, marksheet_ids)
        if latest_release and marksheet_ids and not pending:
            # A repeated request.
            return latest_release
        if expected_version not in (None, preview.version) or not _is_preview_current(
            course, preview, latest_release
        ):
            raise OutdatedPreviewError
        if error := get_release_error(course, preview):
            raise ActionError(error)
        if preview.lacks_staff_marks and not allow_uncalibrated:
            raise ActionError(
                _("Nothing was released. Mark a few reports first, or tick “Release without staff marks”.")
            )
        return _store_release(course, preview, actor=actor, note=note.strip())


def get_release_error(course: Course, preview: ReleasePreview) -> str:
    """Return why `preview` cannot be released, or an empty string."""
    for changes in preview.tasks:
        if count := changes.undecided_count:
            return ngettext(
                "In “%(task)s”, %(count)d rating is of a report version that was replaced. "
                "Keep or void it before the release.",
                "In “%(task)s”, %(count)d ratings are of report versions that were replaced. "
                "Keep or void each before the release.",
                count,
            ) % {"task": changes.marksheet.task, "count": count}
    if preview.previous_release and preview.is_empty:
        values: dict[str, object] = {"number": preview.previous_release.number}
        values["tasks"] = ", ".join(f"“{marksheet.task}”" for marksheet in get_releasable_marksheets(course))
        if values["tasks"]:
            return _("This would change nothing. The changes to %(tasks)s need their own release.") % values
        return _("Nothing has changed since release %(number)d.") % values
    return ""


def _is_preview_current(course: Course, preview: ReleasePreview, latest_release: Release | None) -> bool:
    """Verify the rows that `preview` read without a lock. A later vote counts for the next release."""
    learner_ids = list(course.members.learners().order_by("pk").values_list("pk", flat=True))
    return (
        latest_release == preview.previous_release
        and (preview.is_feedback_only or preview.course_grades["member_id"] in ([], learner_ids))
        and AnalysisRun.objects.filter(pk=preview.analysis_run.pk).exists()
    )


def _store_release(course: Course, preview: ReleasePreview, *, actor: User | None, note: str) -> Release:
    release = course.releases.create(
        number=preview.previous_release.number + 1 if preview.previous_release else 1,
        analysis_run=preview.analysis_run,
        credit_weight=preview.credit_weight,
        note=note,
        created_by=actor,
    )
    release.marksheets.set(preview.marksheets)
    insert_rows(CourseGrade, preview.course_grades, release=release)
    for changes in preview.tasks:
        marksheet = changes.marksheet
        marksheet.released_at = release.created_at
        marksheet.save(update_fields=["released_at"])
        Task.objects.filter(pk=marksheet.task_id).update(recompute_all=False)
        Review.objects.filter(pk__in=changes.obsolete_vote_review_ids).update(helpful=None)
    if preview.tasks and settings.MAIL_ENABLED:
        enqueue_job("announce-release", course=course, number=release.number)
    task_titles = [f"“{changes.marksheet.task}”" for changes in preview.tasks] or RELEASE_GRADES_ONLY()
    message = RELEASE_CREATED(number=release.number, tasks=task_titles)
    record_audit_entry(course, message, actor=actor, reason=release.note)
    return release
