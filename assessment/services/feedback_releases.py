"""Releasing a feedback-only task by itself once it has closed."""

from django.db import transaction

from assessment.models import Marksheet, Release
from assessment.selectors.feedback_releases import get_due_feedback_marksheets, get_feedback_release_blocker
from assessment.services.releases import release_marks


@transaction.atomic
def release_due_feedback(marksheet: Marksheet) -> Release | None:
    """Release `marksheet` alone, unless it is no longer due or waits for staff.

    Its preview computes no grades, so it is short enough to run under the locks.
    """
    course = marksheet.task.course
    course.acquire_lock()
    marksheet.task.acquire_lock()
    if not get_due_feedback_marksheets().filter(pk=marksheet.pk).exists():
        return None
    if get_feedback_release_blocker(marksheet):
        return None
    return release_marks(course, marksheet_ids=[marksheet.pk], actor=None)
