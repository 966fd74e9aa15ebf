"""The next action of staff in a course or a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assessment.models import Job, Task
from assessment.selectors.allocations.status import get_allocation
from assessment.selectors.appeals import get_course_appeals
from assessment.selectors.deadlines import (
    get_closing_time,
    get_postponed_review_by,
    has_required_deadlines,
)
from assessment.selectors.feedback_releases import get_due_feedback_marksheets, get_feedback_release_blocker
from assessment.selectors.marking_queue import MarkingQueue, is_marking_open
from assessment.selectors.marks import get_released_marksheet
from assessment.selectors.releases import get_releasable_marksheets
from courses.formats.dates import format_course_datetime
from courses.models import Course


class StaffActionPriority(IntEnum):
    # Learners cannot continue until staff act.
    BLOCKING = 0
    HIGH = 1
    NORMAL = 2
    LOW = 3
    NONE = 4


@dataclass(frozen=True)
class StaffAction:
    priority: StaffActionPriority
    description: str
    label: str
    route: str
    # The id of the course or task in the URL.
    object_id: int
    # Replaces `label` for a teaching assistant, if `label` names something that only an instructor can do.
    assistant_label: str = ""

    @property
    def url(self) -> str:
        return reverse(self.route, args=[self.object_id])

    @property
    def is_post(self) -> bool:
        """Whether the button posts to `url` instead of linking to it."""
        return self.route in ("task-open", "allocation-propose")

    @property
    def needs_instructor(self) -> bool:
        return self.is_post or self.route in ("roster", "task-create", "task-edit")


def get_next_course_action(
    course: Course, task_actions: Sequence[StaffAction], *, learner_count: int
) -> StaffAction:
    if learner_count < 2:
        description = _("Add your learners: paste a list, upload a roster or share a join code.")
        return StaffAction(StaffActionPriority.HIGH, description, _("Add learners"), "roster", course.pk)
    if not task_actions:
        description = _("Set the first task. It needs only a title and two deadlines.")
        return StaffAction(StaffActionPriority.HIGH, description, _("Set a task"), "task-create", course.pk)
    actions = list(task_actions)
    if appeal_count := get_course_appeals(course).filter(answered_at=None).count():
        description = _("Appeals that wait for an answer: %(count)d.") % {"count": appeal_count}
        actions.append(
            StaffAction(StaffActionPriority.BLOCKING, description, _("Answer appeals"), "appeals", course.pk)
        )
    description = _("Every task is closed and its marks are released.")
    ranking_action = StaffAction(
        StaffActionPriority.NONE, description, _("See the ranking"), "ranking", course.pk
    )
    return min([ranking_action, *actions], key=lambda action: action.priority)


def get_next_task_action(task: Task) -> StaffAction:
    match task.state:
        case Task.State.DRAFT:
            return _get_draft_task_action(task)
        case Task.State.OPEN:
            return _get_open_staff_only_action(task) if task.is_staff_only else _get_open_task_action(task)
        case Task.State.REVIEWING:
            description = _("Learners are reviewing “%(task)s”. It closes by itself on %(when)s.")
            description = _format_task_message(task, description, get_closing_time(task))
            return StaffAction(
                StaffActionPriority.NORMAL, description, _("See who is behind"), "task-progress", task.pk
            )
    return _get_closed_task_action(task)


def _get_draft_task_action(task: Task) -> StaffAction:
    if task.submit_by and has_required_deadlines(task) and task.submit_by > timezone.now():
        description = _format_task_message(
            task, _("“%(task)s” is a draft. Learners see it once you open it.")
        )
        return StaffAction(StaffActionPriority.LOW, description, _("Open the task"), "task-open", task.pk)
    description = _format_task_message(
        task, _("“%(task)s” needs deadlines that lie ahead before it can open.")
    )
    return StaffAction(StaffActionPriority.LOW, description, _("Set deadlines"), "task-edit", task.pk)


def _get_open_task_action(task: Task) -> StaffAction:
    allocation = get_allocation(task)
    if allocation and allocation.published_at:
        priority, label, route = StaffActionPriority.NORMAL, _("See who has handed in"), "task-progress"
        description = _("Learners are writing “%(task)s”. Reviewing opens by itself on %(when)s.")
        return StaffAction(
            priority, _format_task_message(task, description, task.submit_by), label, route, task.pk
        )
    if task.submit_by and task.submit_by < timezone.now():
        priority = StaffActionPriority.BLOCKING
        description = _("Reports for “%(task)s” were due %(when)s. Reviewing waits for the groups.")
        if get_postponed_review_by(task):
            description += " " + _(
                "Publishing them moves the deadline for reviews, so that raters get their full time."
            )
    else:
        priority = StaffActionPriority.HIGH
        description = _("Publish the groups for “%(task)s” by %(when)s, so that reviewing opens on time.")
    description = _format_task_message(task, description, task.submit_by)
    if allocation or task.jobs.filter(kind="propose", status__in=Job.ACTIVE_STATUSES).exists():
        return StaffAction(priority, description, _("Preview the groups"), "allocation", task.pk)
    return StaffAction(priority, description, _("Form groups"), "allocation-propose", task.pk)


def _get_open_staff_only_action(task: Task) -> StaffAction:
    if action := _get_marking_action(task, StaffActionPriority.HIGH):
        return action
    description = _("Learners are writing “%(task)s”. Marking opens on %(when)s.")
    if is_marking_open(task):
        description = _(
            "Every report submitted for “%(task)s” is marked. Close the task to release the marks."
        )
    description = _format_task_message(task, description, task.submit_by)
    return StaffAction(
        StaffActionPriority.NORMAL, description, _("See who has submitted"), "task-progress", task.pk
    )


def _get_marking_action(task: Task, priority: StaffActionPriority) -> StaffAction | None:
    queue = MarkingQueue(task)
    if queue.is_calibration_pending:
        count = len(queue.suggested_ids - queue.marked_ids)
        description = ngettext(
            "Mark %(count)d suggested report in “%(task)s”, to bring the peers' marks to your standard.",
            "Mark %(count)d suggested reports in “%(task)s”, to bring the peers' marks to your standard.",
            count,
        )
    elif count := len(queue.unrated_ids - queue.marked_ids):
        description = ngettext(
            "%(count)d report in “%(task)s” is waiting for a staff mark.",
            "%(count)d reports in “%(task)s” are waiting for a staff mark.",
            count,
        )
    else:
        return None
    return StaffAction(
        priority, description % {"count": count, "task": task}, _("Mark reports"), "marking", task.pk
    )


def _get_closed_task_action(task: Task) -> StaffAction:
    is_released = get_released_marksheet(task) is not None
    if not is_released and (action := _get_marking_action(task, StaffActionPriority.BLOCKING)):
        return action
    if not task.is_graded and (action := _get_feedback_release_action(task)):
        return action
    if get_releasable_marksheets(task.course).filter(task=task).exists():
        description = _format_task_message(
            task, _("Marks for “%(task)s” are ready. Learners see them once released.")
        )
        label, assistant_label = _("Check and release marks"), _("Check the marks")
        return StaffAction(
            StaffActionPriority.BLOCKING, description, label, "marks", task.pk, assistant_label
        )
    if not is_released:
        description = _format_task_message(task, _("“%(task)s” is closed, and its marks are not ready yet."))
        return StaffAction(StaffActionPriority.NORMAL, description, _("See the marks"), "marks", task.pk)
    description = _format_task_message(task, _("Marks for “%(task)s” are released."))
    return StaffAction(StaffActionPriority.NONE, description, _("See the marks"), "marks", task.pk)


def _get_feedback_release_action(task: Task) -> StaffAction | None:
    """Return the action for a feedback-only task, or None if the one for a graded task applies."""
    priority, label = StaffActionPriority.BLOCKING, _("Check and release feedback")
    if marksheet := get_due_feedback_marksheets().filter(task=task).first():
        if blocker := get_feedback_release_blocker(marksheet):
            description = _format_task_message(task, _("The feedback for “%(task)s” waits for staff."))
            return StaffAction(
                priority, f"{description} {blocker}", label, "marks", task.pk, _("See feedback")
            )
        priority, description = (
            StaffActionPriority.NORMAL,
            _("The feedback for “%(task)s” is being released."),
        )
    elif get_releasable_marksheets(task.course).filter(task=task).exists():
        description = _format_task_message(
            task, _("Feedback for “%(task)s” is ready. Learners see it once released.")
        )
        return StaffAction(priority, description, label, "marks", task.pk, _("See feedback"))
    elif get_released_marksheet(task):
        priority, description = StaffActionPriority.NONE, _("Feedback for “%(task)s” is released.")
    else:
        return None
    return StaffAction(priority, _format_task_message(task, description), _("See feedback"), "marks", task.pk)


def _format_task_message(task: Task, template: str, timestamp: datetime | None = None) -> str:
    return template % {"task": task, "when": timestamp and format_course_datetime(timestamp, task.course)}
