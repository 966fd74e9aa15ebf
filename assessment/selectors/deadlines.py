"""The deadlines of a task, and the effective deadlines of each learner."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from django.db.models import F, FilteredRelation, Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from assessment.models import Review, Task, TaskAccommodation
from assessment.selectors.participants import get_participants
from courses.db.prepared_queries import PreparedQuery
from courses.models import Course, Member
from courses.utils.request_context import get_request_time

_ACCOMMODATION_FIELDS = "submit_by", "review_by", "excused"

DEADLINE_FIELDS = ("submit_by", "review_by")
REMINDER_LEAD_TIME = timedelta(hours=24)
# If reviewing starts with less than this fraction of its period left, and under a day, the period restarts.
MIN_REVIEW_PERIOD_FRACTION = 0.25


@dataclass(frozen=True)
class Deadlines:
    task: Task
    submit_by: datetime | None
    review_by: datetime | None
    excused: bool

    @property
    def can_replace_report(self) -> bool:
        return is_task_running(self.task) and _is_not_past(self.submit_by)

    @property
    def can_submit_report(self) -> bool:
        """A task may accept a late first report until `review_by` or, if staff-only, until it closes."""
        is_late_but_accepted = (
            is_task_running(self.task)
            and self.task.accepts_late
            and (self.task.is_staff_only or _is_not_past(self.task.review_by))
        )
        return self.can_replace_report or is_late_but_accepted

    def can_write_review(self, review: Review) -> bool:
        if review.status not in Review.ACTIVE_STATUSES:
            return False
        is_reviewing = self.task.state == Task.State.REVIEWING or _was_closed_after_request_time(self.task)
        return (is_reviewing and _is_not_past(self.review_by)) or _is_not_past(review.reopened_until)


def is_task_running(task: Task) -> bool:
    """Whether the task was open or in review when the current request arrived."""
    return task.state in (Task.State.OPEN, Task.State.REVIEWING) or _was_closed_after_request_time(task)


def _was_closed_after_request_time(task: Task) -> bool:
    return (
        task.state == Task.State.CLOSED and task.closed_at is not None and get_request_time() < task.closed_at
    )


def _is_not_past(timestamp: datetime | None) -> bool:
    return timestamp is not None and get_request_time() <= timestamp


def _get_latest_timestamp(*timestamps: datetime | None) -> datetime | None:
    return max(filter(None, timestamps), default=None)


def compute_deadlines(task: Task, accommodation: TaskAccommodation | None) -> Deadlines:
    """Return the later of each deadline and its extension, since the task's own may have been moved."""
    accommodation = accommodation or TaskAccommodation()
    return Deadlines(
        task=task,
        submit_by=_get_latest_timestamp(task.submit_by, accommodation.submit_by),
        review_by=None
        if task.is_staff_only
        else _get_latest_timestamp(task.review_by, accommodation.review_by),
        excused=accommodation.excused,
    )


def get_learner_deadlines(task: Task, member: Member) -> Deadlines:
    return compute_deadlines(task, _accommodation_query.first(task.pk, member.pk))


@PreparedQuery
def _accommodation_query(task_id: int, member_id: int) -> QuerySet[TaskAccommodation]:
    return TaskAccommodation.objects.filter(task=task_id, member=member_id)


def annotate_rater_accommodation(reviews: QuerySet[Review]) -> QuerySet[Review]:
    """Annotate the rater's accommodation, so that `get_rater_deadlines` needs no query."""
    relation = FilteredRelation("rater__accommodations", condition=Q(rater__accommodations__task=F("task")))
    fields = {f"accommodation_{name}": F(f"accommodation__{name}") for name in _ACCOMMODATION_FIELDS}
    return reviews.annotate(accommodation=relation, **fields)


def get_rater_deadlines(review: Review) -> Deadlines:
    field_values = {name: vars(review)[f"accommodation_{name}"] for name in _ACCOMMODATION_FIELDS}
    return compute_deadlines(
        review.task, TaskAccommodation(**field_values) if any(field_values.values()) else None
    )


def get_suggested_deadlines(course: Course) -> dict[str, datetime]:
    """Return 23:59 one week and two weeks after the course's last deadline, or after today if later."""
    last_deadline = course.tasks.aggregate(last=Max(Coalesce("review_by", "submit_by")))["last"]
    start_date = max(filter(None, [last_deadline, timezone.now()])).astimezone(course.zone_info).date()
    return {
        name: datetime.combine(start_date + timedelta(weeks=weeks), time(23, 59), course.zone_info)
        for weeks, name in enumerate(DEADLINE_FIELDS, start=1)
    }


def has_required_deadlines(task: Task) -> bool:
    return bool(task.submit_by and (task.review_by or task.is_staff_only))


def get_closing_time(task: Task) -> datetime | None:
    """Return the latest of the task's deadlines and the participants' extensions.

    Return None for a staff-only task that accepts late reports, which an instructor closes.
    """
    if task.is_staff_only and task.accepts_late:
        return None
    extensions = task.accommodations.filter(member__in=get_participants(task))
    extended_deadlines = extensions.aggregate(Max("submit_by"), Max("review_by")).values()
    return _get_latest_timestamp(task.review_by or task.submit_by, *extended_deadlines)


def get_postponed_review_by(task: Task) -> datetime | None:
    """Return the new deadline that reviews would get if reviewing opened now, or None if it would stay."""
    if task.state != Task.State.OPEN or not (task.submit_by and task.review_by):
        return None
    now, planned_period = timezone.now(), task.review_by - task.submit_by
    is_too_short = task.review_by - now < min(planned_period * MIN_REVIEW_PERIOD_FRACTION, timedelta(days=1))
    return now + planned_period if is_too_short else None


def get_deadline_version_values(deadlines: Deadlines) -> dict[str, datetime | None]:
    return {"submit_by": deadlines.submit_by, "review_by": deadlines.review_by}


def iter_member_deadlines(task: Task, members: Iterable[Member]) -> Iterator[tuple[Member, Deadlines]]:
    accommodations = {accommodation.member_id: accommodation for accommodation in task.accommodations.all()}
    default_deadlines = compute_deadlines(task, None)
    for member in members:
        yield (
            member,
            compute_deadlines(task, accommodations[member.pk])
            if member.pk in accommodations
            else default_deadlines,
        )
