"""Extensions and excusals for one learner in one task."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.accommodations import (
    ACCOMMODATION_DEADLINES_SET,
    ACCOMMODATION_EXCUSAL_ENDED,
    ACCOMMODATION_EXCUSED,
)
from assessment.models import Review, Task, TaskAccommodation
from assessment.selectors.deadlines import compute_deadlines, get_deadline_version_values
from assessment.services.allocations.invalidation import schedule_allocation_update
from assessment.services.marks import invalidate_marks
from assessment.services.notifications import notify_deadlines_changed
from assessment.services.validation import check_deadline_years
from courses.exceptions import ActionError
from courses.formats.dates import format_course_datetime
from courses.models import Member, Role, User
from courses.services.audit import record_audit_entry
from courses.utils.versions import check_version

MAX_ACCOMMODATION_REASON_LENGTH = 2000


@transaction.atomic
def set_extension(
    *,
    task: Task,
    member: Member,
    submit_by: datetime | None,
    review_by: datetime | None,
    actor: User | None,
    reason: str = "",
    expected_version: str | None = None,
) -> None:
    """None restores the task's deadline. After closing, a future `review_by` reopens unsubmitted reviews."""
    accommodation = _lock_accommodation(task, member, reason)
    is_submit_by_changed, is_review_by_changed = (
        submit_by != accommodation.submit_by,
        review_by != accommodation.review_by,
    )
    if not (is_submit_by_changed or is_review_by_changed):
        return
    check_version(expected_version, get_deadline_version_values(compute_deadlines(task, accommodation)))
    if task.is_imported:
        raise ActionError(_("A task with uploaded ratings has no deadlines."))
    if task.is_staff_only and review_by:
        raise ActionError(_("This task is marked by staff alone, so it has no deadline for reviews."))
    check_deadline_years(submit_by, review_by)
    now = timezone.now()
    if is_submit_by_changed:
        _check_extension_after_deadline(task, submit_by, task_deadline=task.submit_by)
        if submit_by and submit_by > now and task.state == Task.State.CLOSED:
            raise ActionError(
                _("A closed task takes no more reports. Reopen it, excuse the learner or set their points.")
            )
    if is_review_by_changed:
        _check_extension_after_deadline(task, review_by, task_deadline=task.review_by)
        _move_review_deadline(task, member, old_deadline=accommodation.review_by, new_deadline=review_by)
    accommodation.submit_by, accommodation.review_by = submit_by, review_by
    accommodation.save()
    deadlines = compute_deadlines(task, accommodation)
    message = ACCOMMODATION_DEADLINES_SET(task=task, report=deadlines.submit_by, reviews=deadlines.review_by)
    record_audit_entry(task.course, message, actor=actor, member=member, reason=reason)
    if task.state != Task.State.DRAFT:
        notify_deadlines_changed(task, member, deadlines)
    if task.state == Task.State.REVIEWING:
        schedule_allocation_update(task)


@transaction.atomic
def set_excused(*, task: Task, member: Member, excused: bool, actor: User | None, reason: str = "") -> None:
    """An excused learner needs no report or reviews, and their course grade excludes the task."""
    accommodation = _lock_accommodation(task, member, reason)
    if accommodation.excused == excused:
        return
    accommodation.excused = excused
    accommodation.save()
    message_type = ACCOMMODATION_EXCUSED if excused else ACCOMMODATION_EXCUSAL_ENDED
    record_audit_entry(task.course, message_type(task=task), actor=actor, member=member, reason=reason)
    schedule_allocation_update(task)
    invalidate_marks(task)


def _lock_accommodation(task: Task, member: Member, reason: str) -> TaskAccommodation:
    task.acquire_lock()
    if member.course_id != task.course_id or member.role != Role.LEARNER:
        raise ActionError(_("Only a learner of this course can have an extension or be excused."))
    if "\0" in reason or len(reason) > MAX_ACCOMMODATION_REASON_LENGTH:
        raise ActionError(
            _("A reason can have at most %(limit)d characters, and no null character.")
            % {"limit": MAX_ACCOMMODATION_REASON_LENGTH}
        )
    return task.accommodations.filter(member=member).first() or TaskAccommodation(task=task, member=member)


def _check_extension_after_deadline(
    task: Task, extended_deadline: datetime | None, *, task_deadline: datetime | None
) -> None:
    if extended_deadline and task_deadline and extended_deadline <= task_deadline:
        message = _("An extension must end after the task's own deadline, %(when)s.")
        raise ActionError(message % {"when": format_course_datetime(task_deadline, task.course)})


def _move_review_deadline(
    task: Task, member: Member, *, old_deadline: datetime | None, new_deadline: datetime | None
) -> None:
    reviews = task.reviews.peer().filter(rater=member)
    if old_deadline:
        reviews.filter(reopened_until=old_deadline).update(reopened_until=None)
    if new_deadline is None or new_deadline <= timezone.now():
        return
    reviews.filter(status=Review.Status.EXPIRED).update(status=Review.Status.ASSIGNED)
    if task.state == Task.State.CLOSED:
        reviews.filter(status__in=Review.OPEN_STATUSES).exclude(reopened_until__gt=new_deadline).update(
            reopened_until=new_deadline
        )
