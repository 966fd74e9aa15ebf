"""Copying the course's section and team memberships to a task, from publishing until it closes."""

from typing import Any

from assessment.models import Task, TaskSectionMembership, TaskTeamMembership
from assessment.selectors.allocations.status import is_allocation_published
from courses.db.bulk import sync_rows
from courses.models import Course, SectionMembership, TeamMembership
from courses.services.groupings import SECTION_MEMBERSHIP_COLUMNS, TEAM_MEMBERSHIP_COLUMNS


def update_task_memberships(task: Task) -> None:
    """Copy the course's memberships, or none if the allocation is unpublished. Call with `task` locked."""
    is_published = is_allocation_published(task)
    for source_model, model, columns in (
        (SectionMembership, TaskSectionMembership, SECTION_MEMBERSHIP_COLUMNS),
        (TeamMembership, TaskTeamMembership, TEAM_MEMBERSHIP_COLUMNS),
    ):
        source_rows = source_model.objects.filter(member__course=task.course_id).values_list(*columns)
        sync_rows(model.objects.filter(task=task), columns, source_rows if is_published else (), task=task)


def update_running_task_memberships(*, course: Course, **_signal: Any) -> None:
    """Handle `groupings_changed`. A closed task keeps its memberships until it is reopened."""
    for task in Task.acquire_course_locks(course):
        if task.state != Task.State.CLOSED:
            update_task_memberships(task)
