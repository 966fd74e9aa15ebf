"""Which feedback-only tasks are due for their automatic release, and what delays it."""

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assessment.models import Mark, Marksheet, Review, StaffMark, Task
from assessment.selectors.marking_queue import build_outdated_review_condition, get_markable_reports
from assessment.selectors.moderation import get_undecided_ratings
from assessment.selectors.participants import get_participants


def get_due_feedback_marksheets() -> QuerySet[Marksheet]:
    """Return the current marksheet of each closed, never released task that has `release_on_close`."""
    released = Marksheet.objects.filter(task=OuterRef("task"), released_at__isnull=False)
    return Marksheet.objects.filter(
        ~Exists(released),
        is_graded=False,
        task_revision=F("task__revision"),
        task__state=Task.State.CLOSED,
        task__is_graded=False,
        task__release_on_close=True,
        task__course__archived_at=None,
    ).select_related("task__course")


def get_feedback_release_blocker(marksheet: Marksheet) -> str:
    """Return why the automatic release of `marksheet` waits for staff, or an empty string."""
    task = marksheet.task
    if count := get_undecided_ratings(task).count():
        return ngettext(
            "%(count)d rating is of a report version that was replaced.",
            "%(count)d ratings are of report versions that were replaced.",
            count,
        ) % {"count": count}
    staff_marks = StaffMark.objects.filter(report__in=get_markable_reports(task))
    if count := staff_marks.filter(build_outdated_review_condition()).count():
        return ngettext(
            "%(count)d report was replaced after staff marked it.",
            "%(count)d reports were replaced after staff marked them.",
            count,
        ) % {"count": count}
    if count := marksheet.marks.filter(status=Mark.Status.WAITING, member__withdrawn_at=None).count():
        return ngettext("%(count)d report has no review.", "%(count)d reports have no review.", count) % {
            "count": count
        }
    # A release ends the possibility of reopening the task.
    if not task.reports.submitted().exists():
        return _("Nobody has submitted a report.")
    reopened_reviews = task.reviews.filter(reopened_until__gt=timezone.now())
    if reopened_reviews.filter(reopened_revision=F("revision")).exists():
        return _("A review that staff reopened has not been submitted again.")
    # An extension that is granted after closing sets only `reopened_until`.
    if reopened_reviews.filter(status__in=Review.OPEN_STATUSES, rater__in=get_participants(task)).exists():
        return _("A rater with an extension has not submitted all their reviews.")
    return ""
