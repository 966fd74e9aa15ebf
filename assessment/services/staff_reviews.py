"""Claiming a report, and reviewing it with the rubric. A submitted staff review sets its staff mark."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Unpack

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.staff_reviews import MARKING_TAKEN_OVER, STAFF_REVIEW_SUBMITTED
from assessment.models import MarkingClaim, Report, Review, ReviewRevision, StaffMark, Task
from assessment.selectors.marking_queue import MarkingQueue, get_markable_reports
from assessment.selectors.staff_reviews import MarkingState, get_marking_state
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import get_marking_error, get_staff_mark_error
from assessment.services.review_content import ReviewInput, lock_review, write_draft, write_revision
from courses.exceptions import ActionError
from courses.models import Member
from courses.services.audit import record_audit_entry
from courses.utils.versions import check_version

# Each saved draft restarts it.
CLAIM_TIMEOUT = timedelta(minutes=30)


def get_staff_review_error(report: Report, marker: Member | None) -> str:
    """Return why `marker` cannot review `report` even after a take-over, or an empty string."""
    if marker is None:
        return _get_non_member_error()
    if report.task.course.archived_at:
        return _("This course is archived, so it is read-only.")
    authors = list(report.authors.all())
    if any(author.erased_at for author in authors):
        return _("This report has been erased.")
    errors = [
        get_marking_error(report.task, author) or get_staff_mark_error(report.task, author)
        for author in authors
    ]
    return errors[0] if all(errors) else ""


@transaction.atomic
def claim_report(
    report: Report, *, marker: Member | None, take_over: bool = False, expected_version: str | None = None
) -> Review:
    """Reserve `report` for `marker` for `CLAIM_TIMEOUT`, and return their staff review of it.

    `take_over` replaces another marker's claim, and permits replacing the current staff mark. The other
    marker's draft stays. `expected_version` is that of the `claim_version_values` that `marker` saw.
    """
    report.task.acquire_lock()
    state = get_marking_state(report, marker)
    if error := get_staff_review_error(report, marker) or ("" if take_over else state.conflict):
        raise ActionError(error)
    assert marker is not None
    if state.conflict:
        message = _("Someone else has claimed or marked this report since you opened it. Check it again.")
        check_version(expected_version, state.claim_version_values, message=message)
        record_audit_entry(
            marker.course, MARKING_TAKEN_OVER(label=state.label, task=report.task), actor=marker.user
        )
    _store_claim(state, marker)
    return state.review or _create_review(report, marker)


def get_or_create_staff_review(report: Report, *, marker: Member | None) -> Review:
    """Return the review of `marker`. Creating it claims `report`, which must be free."""
    return get_marking_state(report, marker).review or claim_report(report, marker=marker)


def claim_next_report(
    queue: MarkingQueue, *, marker: Member | None, current: Report | None = None
) -> Report | None:
    """Claim the next report after `current` that needs marking and is not claimed. Return None if none is.

    Without `current`, a report that `marker` has already claimed comes first.
    """
    if marker is None:
        raise ActionError(_get_non_member_error())
    # Computed before the lock, which would block raters meanwhile.
    report_ids = queue.get_sequence(current.pk if current else None)
    if current and current.pk in report_ids:
        index = report_ids.index(current.pk)
        report_ids = report_ids[index + 1 :] + report_ids[:index]
    with transaction.atomic():
        queue.task.acquire_lock()
        if current:
            _release_unused_claim(current, marker)
        report = _find_unclaimed_report(queue.task, report_ids, marker, prefers_own=current is None)
        if report:
            claim_report(report, marker=marker)
        return report


@transaction.atomic
def open_report(report: Report, *, marker: Member | None, current: Report | None = None) -> None:
    """Move from `current` to `report`, and claim it only if it needs marking and is free."""
    report.task.acquire_lock()
    if marker and current:
        _release_unused_claim(current, marker)
    state = get_marking_state(report, marker)
    if state.needs_marking and not (state.conflict or get_staff_review_error(report, marker)):
        claim_report(report, marker=marker)


@transaction.atomic
def release_claim(report: Report, *, marker: Member | None) -> None:
    """Delete the claim if `marker` holds it. Their draft stays."""
    report.task.acquire_lock()
    MarkingClaim.objects.filter(report=report, marker=marker).delete()


@transaction.atomic
def save_staff_draft(*, review: Review, **values: Unpack[ReviewInput]) -> None:
    """Store a draft, and renew or acquire the claim."""
    state, write_error = _lock_staff_review(review)
    write_draft(review, write_error=write_error, **values)
    _store_claim(state, review.rater)


@transaction.atomic
def submit_staff_review(*, review: Review, **values: Unpack[ReviewInput]) -> ReviewRevision:
    """Store a revision, make it the report's staff mark and feedback, and release the claim."""
    state, write_error = _lock_staff_review(review)
    revision, _is_new = write_revision(review, write_error=write_error, **values)
    mark = state.staff_mark
    if not (mark and (mark.revision_id, mark.score) == (revision.pk, revision.score)):
        # `write_revision` accepts a repeated revision despite `write_error`, but it must not set the mark.
        if write_error:
            raise ActionError(write_error)
        StaffMark.objects.update_or_create(
            report=review.report, defaults={"score": revision.score, "revision": revision}
        )
        message = STAFF_REVIEW_SUBMITTED(label=state.label, task=review.task, score=revision.score)
        for author in review.report.authors.all():
            record_audit_entry(review.task.course, message, actor=review.rater.user, member=author)
        invalidate_marks(review.task)
    MarkingClaim.objects.filter(report=review.report, marker=review.rater).delete()
    return revision


def _get_non_member_error() -> str:
    return _("To mark with the rubric, add yourself to this course's staff on the People page.")


def _lock_staff_review(review: Review) -> tuple[MarkingState, str]:
    """Return the report's state and why the review's marker cannot write. The task's lock guards claims."""
    review.task.acquire_lock()
    lock_review(review)
    report = review.report
    report.task = review.task
    state = get_marking_state(report, review.rater)
    return state, get_staff_review_error(report, review.rater) or state.conflict


def _store_claim(state: MarkingState, marker: Member) -> None:
    MarkingClaim.objects.update_or_create(
        report_id=state.report_id,
        defaults={
            "marker": marker,
            "expires_at": timezone.now() + CLAIM_TIMEOUT,
            "staff_score": state.staff_mark and state.staff_mark.score,
        },
    )


def _create_review(report: Report, marker: Member) -> Review:
    return Review.objects.create(task=report.task, report=report, rater=marker, purpose=Review.Purpose.STAFF)


def _release_unused_claim(report: Report, marker: Member) -> None:
    if not get_marking_state(report, marker).has_draft:
        release_claim(report, marker=marker)


def _find_unclaimed_report(
    task: Task, report_ids: Sequence[int], marker: Member, *, prefers_own: bool
) -> Report | None:
    claims = MarkingClaim.objects.filter(report__task=task)
    own_ids = set(claims.filter(marker=marker).values_list("report", flat=True)) if prefers_own else set()
    other_claims = claims.filter(expires_at__gt=timezone.now()).exclude(marker=marker)
    excluded_ids = MarkingQueue(task).marked_ids.union(other_claims.values_list("report", flat=True))
    free_ids = sorted((pk for pk in report_ids if pk not in excluded_ids), key=lambda pk: pk not in own_ids)
    # An author may have been excused since `report_ids` was computed.
    reports = (get_markable_reports(task).filter(pk=pk).first() for pk in free_ids)
    return next(filter(None, reports), None)
