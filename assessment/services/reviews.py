"""Drafting, submitting and declining a review."""

from datetime import timedelta
from typing import Unpack

from django.db import models, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assessment.messages.declines import DECLINE_CANNOT_OPEN, DECLINE_CONFLICT
from assessment.models import Review, ReviewRevision, Task
from assessment.selectors.deadlines import Deadlines
from assessment.selectors.exemplar_attempts import get_blocking_exemplar
from assessment.services.jobs import enqueue_job
from assessment.services.marks import invalidate_marks
from assessment.services.review_content import (
    CANCELLED_REVIEW_MESSAGE,
    ReviewInput,
    lock_review,
    write_draft,
    write_revision,
)
from assessment.services.validation import normalize_text
from courses.db.prepared_queries import update_instance
from courses.exceptions import ActionError
from courses.formats.dates import format_course_datetime
from courses.utils.request_context import get_request_time
from courses.utils.stored_messages import MessageType

MAX_DECLINE_NOTE_LENGTH = 500
MAX_DECLINE_COUNT = 2
# With less time left, the task could close before the repair job assigns another report.
MIN_DECLINE_LEAD_TIME = timedelta(minutes=5)

EXEMPLARS_REQUIRED_MESSAGE = gettext_lazy("Rate this task’s exemplars before you start your reviews.")
_INACTIVE_STATUS_MESSAGES = {
    Review.Status.CANCELLED: CANCELLED_REVIEW_MESSAGE,
    Review.Status.DECLINED: gettext_lazy("You declined this review."),
    Review.Status.EXPIRED: gettext_lazy("This review was not done in time, and has gone to someone else."),
    Review.Status.VOIDED: gettext_lazy("Staff have set this review aside, so it cannot be changed."),
}


class DeclineReason(models.TextChoices):
    CANNOT_OPEN = "cannot-open", gettext_lazy("I cannot open the report")
    CONFLICT = "conflict", gettext_lazy("I have a conflict of interest")


DECLINE_MESSAGE_TYPES: dict[str, MessageType] = {
    DeclineReason.CANNOT_OPEN: DECLINE_CANNOT_OPEN,
    DeclineReason.CONFLICT: DECLINE_CONFLICT,
}


def get_review_write_error(review: Review, deadlines: Deadlines) -> str:
    """Return why the rater cannot edit `review`, or "" if they can."""
    if deadlines.can_write_review(review):
        return str(EXEMPLARS_REQUIRED_MESSAGE) if get_blocking_exemplar(review) else ""
    if review.status == Review.Status.DECLINED and review.has_replacement is False:
        return _(
            "You declined this review. No other report was available, and it does not count against you."
        )
    if review.status not in Review.ACTIVE_STATUSES:
        return str(_INACTIVE_STATUS_MESSAGES[Review.Status(review.status)])
    if deadlines.review_by and deadlines.review_by < get_request_time():
        formatted_deadline = format_course_datetime(deadlines.review_by, deadlines.task.course)
        return _("Reviewing ended on %(time)s.") % {"time": formatted_deadline}
    return _("Reviewing is closed for this task.")


def get_decline_error(review: Review, deadlines: Deadlines, *, declined_count: int) -> str:
    """Return why the rater, who declined `declined_count` reviews of the task, cannot decline this, or ""."""
    if review.revision:
        return _("You have already submitted this review. If something is wrong, tell your instructor.")
    deadline = deadlines.review_by
    if (
        review.task.state != Task.State.REVIEWING
        or not deadline
        or deadline - get_request_time() < MIN_DECLINE_LEAD_TIME
    ):
        return _("It is too close to the deadline to swap this report. Please tell your instructor instead.")
    if declined_count >= MAX_DECLINE_COUNT:
        return _(
            "You have already swapped %(count)d reports in this task. Please tell your instructor instead."
        ) % {"count": declined_count}
    return ""


@transaction.atomic
def save_review_draft(*, review: Review, **values: Unpack[ReviewInput]) -> None:
    deadlines = lock_review(review)
    write_draft(review, write_error=get_review_write_error(review, deadlines), **values)


@transaction.atomic
def submit_review(*, review: Review, **values: Unpack[ReviewInput]) -> ReviewRevision:
    """Submit or revise a review, and return its revision."""
    deadlines = lock_review(review)
    revision, is_new = write_revision(review, write_error=get_review_write_error(review, deadlines), **values)
    if is_new:
        invalidate_marks(review.task)
    return revision


@transaction.atomic
def decline_review(*, review: Review, reason: str, note: str = "") -> None:
    """Decline a review. The repair job assigns the report a new rater, and the rater a new report."""
    if reason not in DeclineReason.values:
        raise ActionError(_("Choose why you cannot review this report."))
    note = normalize_text(note, max_length=MAX_DECLINE_NOTE_LENGTH)
    # Exclusive, or two concurrent declines could exceed MAX_DECLINE_COUNT.
    review.task.acquire_lock()
    deadlines = lock_review(review)
    if review.status == Review.Status.DECLINED:
        return
    declined_reviews = review.task.reviews.peer().filter(rater=review.rater_id, status=Review.Status.DECLINED)
    if error_message := get_review_write_error(review, deadlines) or get_decline_error(
        review, deadlines, declined_count=declined_reviews.count()
    ):
        raise ActionError(error_message)
    message = DECLINE_MESSAGE_TYPES[reason](note=note)
    update_instance(review, status=Review.Status.DECLINED, decline_message=message)
    enqueue_job("repair", course=review.task.course, task=review.task)
