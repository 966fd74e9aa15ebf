"""A task's editable fields, version values and stored work."""

from typing import Any

from assessment.models import StaffMark, Task
from assessment.selectors.allocations.status import ALLOCATION_SETTING_FIELDS, REVISION_SETTING_FIELDS
from assessment.selectors.deadlines import DEADLINE_FIELDS
from assessment.selectors.reviews import UNSTARTED_STATUSES
from courses.models import Course

EDITABLE_TASK_FIELDS = (
    "title",
    "instructions",
    "reviewer_instructions",
    "has_self_assessment",
    *DEADLINE_FIELDS,
    "accepts_late",
    "is_staff_only",
    "requires_exemplars",
    "weight",
    "lowest_points",
    *ALLOCATION_SETTING_FIELDS,
    "is_graded",
    "release_on_close",
    *REVISION_SETTING_FIELDS,
)
IMPORTED_TASK_FIELDS = ("title", "weight", "lowest_points", "mark_method")


def has_unfinished_task(course: Course) -> bool:
    return course.tasks.exclude(state=Task.State.CLOSED).exists()


def get_task_version_values(task: Task) -> dict[str, Any]:
    return {name: task.serializable_value(name) for name in (*EDITABLE_TASK_FIELDS, "state")}


def has_stored_work(task: Task) -> bool:
    started_reviews = task.reviews.exclude(status__in=UNSTARTED_STATUSES)
    querysets = (
        task.reports.submitted(),
        started_reviews,
        StaffMark.objects.filter(report__task=task),
        task.overrides,
        task.marksheets.exclude(released_at=None),
    )
    return any(queryset.exists() for queryset in querysets)
