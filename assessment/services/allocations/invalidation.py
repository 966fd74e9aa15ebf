"""Cancelling obsolete reviews and queueing the job that updates an allocation."""

from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from assessment.models import Allocation, Job, Review, Task
from assessment.selectors.allocations.status import get_allocation, is_manually_edited
from assessment.selectors.participants import get_participants
from assessment.selectors.reviews import UNSTARTED_STATUSES
from assessment.services.jobs import enqueue_job
from assessment.services.marks import invalidate_marks
from courses.models import Course, Member


def cancel_obsolete_reviews(task: Task) -> None:
    """Cancel the open reviews that are no longer required. Those of a rater who left can be restored."""
    participants = get_participants(task).values("pk")
    open_reviews = task.reviews.peer().filter(status__in=Review.OPEN_STATUSES)
    open_reviews.exclude(rater__in=participants).update(status=Review.Status.CANCELLED, is_suspended=True)
    reviewable = task.authorships.filter(member__in=participants)
    if task.state == Task.State.REVIEWING:
        reviewable = reviewable.submitted()
    is_obsolete = ~Q(report__in=reviewable.values("report"))
    # A started review of a withdrawn author can still be finished, unless the report was erased.
    erased = task.authorships.filter(member__erased_at__isnull=False).values("report")
    open_reviews.filter(Q(is_obsolete, status=Review.Status.ASSIGNED) | Q(report__in=erased)).update(
        status=Review.Status.CANCELLED
    )


def cancel_reviews_of_erased_author(member: Member) -> None:
    """Call with the course's tasks locked, once `member.erased_at` is stored.

    In a released task, a review past its deadline stays incomplete, so that no released credit changes.
    """
    unfinished = Review.objects.peer().filter(report__authors=member, status__in=Review.OPEN_STATUSES)
    for task in Task.objects.filter(pk__in=unfinished.values("task")):
        reviews = unfinished.filter(task=task)
        if task.marksheets.exclude(released_at=None).exists():
            reviews = reviews.filter(reopened_until__gt=timezone.now())
        if reviews.update(status=Review.Status.CANCELLED):
            schedule_allocation_update(task)
            invalidate_marks(task)


def discard_proposal(task: Task) -> None:
    """Only for an allocation that was never published."""
    task.reviews.peer().filter(status__in=UNSTARTED_STATUSES).only("pk").delete()
    task.group_memberships.all().delete()
    Allocation.objects.filter(task=task).delete()


def schedule_allocation_update(task: Task) -> None:
    """Queue a new proposal, or a repair if published or manually edited. Call with `task` locked."""
    if task.state == Task.State.CLOSED:
        return
    allocation = get_allocation(task)
    if allocation and allocation.published_at:
        cancel_obsolete_reviews(task)
        enqueue_job("repair", course=task.course, task=task)
    elif is_manually_edited(allocation):
        enqueue_job("repair", course=task.course, task=task)
    elif allocation or task.jobs.filter(kind="propose", status__in=Job.ACTIVE_STATUSES).exists():
        enqueue_job("propose", course=task.course, task=task, keep_swaps=True)


@transaction.atomic
def schedule_course_allocation_updates(*, course: Course, **_signal: Any) -> None:
    # Closed tasks are locked too: one may be reopened concurrently, and `invalidate_marks_for_new_learners`
    # handles the same signal next.
    for task in Task.acquire_course_locks(course):
        schedule_allocation_update(task)
