"""Staff marks, overrides and review moderation. They are stored separately and survive recomputation."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.moderation import (
    MARKS_KEPT,
    MARKS_RECOMPUTED,
    OVERRIDE_REMOVED,
    OVERRIDE_SET,
    REVIEW_COMMENT_HIDDEN,
    REVIEW_COMMENT_SHOWN,
    REVIEW_KEPT,
    REVIEW_REOPENED,
    REVIEW_REOPENED_UNTIL,
    REVIEW_RESTORED,
    REVIEW_VOIDED,
    STAFF_MARK_REMOVED,
    STAFF_MARK_SET,
)
from assessment.models import KeptRating, Review, StaffMark, Task
from assessment.selectors.marking_queue import is_marking_open
from assessment.selectors.moderation import (
    get_mark_version_values,
    get_review_version_values,
    get_undecided_ratings,
)
from assessment.selectors.participants import get_participants
from assessment.services.authorships import get_or_create_report
from assessment.services.jobs import enqueue_job
from assessment.services.marks import invalidate_marks
from assessment.services.notifications import notify_review_reopened
from assessment.services.validation import clean_moderation_text
from courses.exceptions import ActionError
from courses.models import Member, Role, User
from courses.services.audit import record_audit_entry
from courses.utils.stored_messages import Message
from courses.utils.versions import check_version


def get_staff_mark_error(task: Task, author: Member) -> str:
    """Return why a staff mark would not affect the points of `author`, or an empty string."""
    if task.accommodations.filter(member=author, excused=True).exists():
        return _(
            "This learner is excused from the task, so a staff mark would not count. Lift the excusal first."
        )
    if task.overrides.filter(author=author).exists():
        return _(
            "An instructor has overridden these points, so a staff mark would not count. "
            "The override must be removed first."
        )
    return ""


def get_marking_error(task: Task, author: Member) -> str:
    """Return why `author` can have neither a staff mark nor an override, or an empty string."""
    if author.course_id != task.course_id or author.role != Role.LEARNER:
        return _("Only the learners of this course have marks.")
    if is_marking_open(task):
        return ""
    if task.is_staff_only:
        return _("Reports can be marked once they are due.")
    return _("Reports can be marked once reviewing has opened.")


def check_staff_mark(task: Task, *, author: Member, score: float | None) -> None:
    _check_markable(task, author)
    if score is None:
        return
    if not task.scale_low <= score <= task.scale_high:
        raise ActionError(_("A staff mark lies between %(scale_low)g and %(scale_high)g.") % vars(task))
    error = get_staff_mark_error(task, author)
    if error and not StaffMark.objects.filter_by_author(task, author).filter(score=score).exists():
        raise ActionError(error)


@transaction.atomic
def set_staff_mark(
    task: Task, *, author: Member, score: float | None, actor: User, expected_version: str | None = None
) -> None:
    """Create or update the staff mark of `author`. `score=None` deletes it."""
    task.acquire_lock()
    check_staff_mark(task, author=author, score=score)
    stored_values = get_mark_version_values(task, author)
    if stored_values["score"] == score:
        return
    check_version(expected_version, stored_values, field_names=["score"])
    message = _("Nothing was saved: the learner replaced the report after you opened it.")
    check_version(expected_version, stored_values, field_names=["report_version"], message=message)
    if score is None:
        StaffMark.objects.filter_by_author(task, author).delete()
        audit_message = STAFF_MARK_REMOVED(task=task)
    else:
        StaffMark.objects.update_or_create(
            report=get_or_create_report(task, author), defaults={"score": score}
        )
        audit_message = STAFF_MARK_SET(score=score, task=task)
    record_audit_entry(task.course, audit_message, actor=actor, member=author)
    invalidate_marks(task)


@transaction.atomic
def override_points(
    task: Task,
    *,
    author: Member,
    points: float,
    reason: str,
    actor: User,
    expected_version: str | None = None,
) -> None:
    task.acquire_lock()
    _check_markable(task, author)
    reason = clean_moderation_text(reason, empty_message=_("Give a reason. The learner will see it."))
    if not 0 <= points <= 100:
        raise ActionError(_("Points lie between 0 and 100."))
    points = round(points, 2)
    if task.accommodations.filter(member=author, excused=True).exists():
        raise ActionError(_("This learner is excused from the task. Lift the excusal first."))
    if task.overrides.filter(author=author, points=points, reason=reason).exists():
        return
    check_version(expected_version, get_mark_version_values(task, author), field_names=["points", "reason"])
    task.overrides.update_or_create(author=author, defaults={"points": points, "reason": reason})
    message = OVERRIDE_SET(task=task, points=points)
    record_audit_entry(task.course, message, actor=actor, member=author, reason=reason)
    invalidate_marks(task)


@transaction.atomic
def remove_override(task: Task, *, author: Member, actor: User, expected_version: str | None = None) -> None:
    task.acquire_lock()
    if override := task.overrides.filter(author=author).first():
        check_version(
            expected_version, get_mark_version_values(task, author), field_names=["points", "reason"]
        )
        override.delete()
        message = OVERRIDE_REMOVED(task=task)
        record_audit_entry(task.course, message, actor=actor, member=author)
        invalidate_marks(task)


@transaction.atomic
def recompute_released_marks(task: Task, *, enabled: bool, actor: User) -> None:
    """Request the recomputation of every mark of a released task. `enabled=False` cancels it."""
    task.acquire_lock()
    if task.recompute_all != enabled:
        task.recompute_all = enabled
        task.save(update_fields=["recompute_all"])
        message_type = MARKS_RECOMPUTED if enabled else MARKS_KEPT
        record_audit_entry(task.course, message_type(task=task), actor=actor)
        invalidate_marks(task)


@transaction.atomic
def void_review(review: Review, *, reason: str, actor: User, expected_version: str | None = None) -> None:
    """Keep `review`, but exclude it from the mark and from its rater's completed reviews."""
    task = _lock_review(review)
    if review.status == Review.Status.VOIDED:
        # Another `reason` is not a repeated request, and would be lost silently.
        if not task.course.audit_entries.filter(member=review.rater_id, reason=reason.strip()).exists():
            _check_review_version(review, expected_version, "status")
        return
    _check_review_version(review, expected_version, "status", "revision", "until")
    if review.status != Review.Status.SUBMITTED:
        raise ActionError(_("Only a review that was handed in can be voided."))
    reason = clean_moderation_text(reason, empty_message=_("Give a reason for the log."))
    review.status, review.reopened_until = Review.Status.VOIDED, None
    review.voided_revision = review.revision
    review.save(update_fields=["status", "reopened_until", "voided_revision"])
    _record_review_audit_entry(review, REVIEW_VOIDED, actor=actor, reason=reason)
    invalidate_marks(task)
    if task.state == Task.State.REVIEWING:
        enqueue_job("repair", course=task.course, task=task)


@transaction.atomic
def keep_rating(review: Review, *, actor: User, expected_version: str | None = None) -> None:
    """Let a rating of a replaced report version count. The alternative is `void_review`."""
    task = _lock_review(review)
    _check_review_version(review, expected_version, "status", "revision")
    if task.state != Task.State.CLOSED:
        raise ActionError(
            _("Decide once the task has closed. Until then the rater can review the new version.")
        )
    if get_undecided_ratings(task).filter(pk=review.pk).exists():
        number = review.report.versions.latest().number
        KeptRating.objects.update_or_create(review=review, defaults={"latest_version_number": number})
        _record_review_audit_entry(review, REVIEW_KEPT, actor=actor)


def is_review_restorable(review: Review) -> bool:
    """True for a voided review, also after a reopening until its rater submits another revision."""
    is_reopened = review.status == Review.Status.STARTED and 0 < review.voided_revision == review.revision
    return review.status == Review.Status.VOIDED or is_reopened


@transaction.atomic
def restore_review(review: Review, *, actor: User, expected_version: str | None = None) -> None:
    task = _lock_review(review)
    if review.status == Review.Status.SUBMITTED:
        _check_review_version(review, expected_version, "revision")
        return
    _check_review_version(review, expected_version, "status", "revision")
    if is_review_restorable(review):
        review.status, review.voided_revision = Review.Status.SUBMITTED, 0
        review.save(update_fields=["status", "voided_revision"])
        _record_review_audit_entry(review, REVIEW_RESTORED, actor=actor)
        invalidate_marks(task)


def get_review_reopen_error(review: Review) -> str:
    """Return why `review` cannot be reopened, or an empty string."""
    task = review.task
    if task.is_imported or task.state not in (Task.State.REVIEWING, Task.State.CLOSED):
        return _("This task has no review form that could be reopened.")
    if review.status not in Review.REOPENABLE_STATUSES:
        return _("This review was taken from its rater, so it cannot be reopened.")
    if review.report.authors.exclude(erased_at=None).exists():
        return _("The report has been erased, so its review cannot be reopened.")
    # Reopening would make a voided review required again.
    if (
        review.status == Review.Status.VOIDED
        and not get_participants(task).filter(pk=review.rater_id).exists()
    ):
        return _("The rater no longer takes part in this task, so the review cannot be reopened.")
    return ""


@transaction.atomic
def reopen_review(
    review: Review, *, until: datetime, actor: User, expected_version: str | None = None
) -> None:
    """Let the rater edit `review` until `until`. A submitted revision counts until it is replaced."""
    _lock_review(review)
    if error := get_review_reopen_error(review):
        raise ActionError(error)
    if until <= timezone.now():
        raise ActionError(_("Choose a time in the future."))
    if review.reopened_until == until:
        return
    _check_review_version(review, expected_version, "status", "revision", "until")
    if review.status == Review.Status.VOIDED:
        review.status = Review.Status.STARTED
    review.reopened_until, review.reopened_revision = until, review.revision
    review.save(update_fields=["status", "reopened_until", "reopened_revision"])
    _record_review_audit_entry(
        review, partial(REVIEW_REOPENED, reason=REVIEW_REOPENED_UNTIL(when=until)), actor=actor
    )
    notify_review_reopened(review, until)


@transaction.atomic
def set_comment_hidden(
    review: Review, *, hidden: bool, actor: User, expected_version: str | None = None
) -> None:
    """Hide or show the comment immediately, without a release. The rating still counts."""
    _lock_review(review)
    if review.comment_hidden != hidden:
        _check_review_version(review, expected_version, "revision", "hidden")
        review.comment_hidden = hidden
        review.save(update_fields=["comment_hidden"])
        _record_review_audit_entry(
            review, REVIEW_COMMENT_HIDDEN if hidden else REVIEW_COMMENT_SHOWN, actor=actor
        )


def _check_markable(task: Task, author: Member) -> None:
    if error := get_marking_error(task, author):
        raise ActionError(error)


def _lock_review(review: Review) -> Task:
    task = review.task
    task.acquire_lock()
    review.refresh_from_db()
    return task


def _check_review_version(review: Review, expected_version: str | None, *field_names: str) -> None:
    message = _("Nothing was saved: this review was changed after you opened it.")
    check_version(
        expected_version, get_review_version_values(review), field_names=field_names, message=message
    )


def _record_review_audit_entry(
    review: Review, message_type: Callable[..., Message], *, actor: User, reason: str = ""
) -> None:
    message = message_type(number=review.pk, task=review.task)
    record_audit_entry(review.task.course, message, actor=actor, member=review.rater, reason=reason)
