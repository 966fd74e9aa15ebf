"""The sections and teams that apply to a task."""

from django.db.models import FilteredRelation, Q

from assessment.models import Task
from assessment.selectors.allocations.status import is_allocation_published
from courses.models import Member
from courses.selectors.groupings import Grouping, get_groupings, load_groupings


def get_task_groupings(task: Task) -> dict[int, Grouping]:
    """Map every member's id to the course's grouping or, once the allocation is published, the task's."""
    if not is_allocation_published(task):
        return get_groupings(task.course_id)
    members = Member.objects.filter(course=task.course_id).alias(
        in_section=FilteredRelation(
            "task_section_memberships", condition=Q(task_section_memberships__task=task)
        ),
        in_team=FilteredRelation("task_team_memberships", condition=Q(task_team_memberships__task=task)),
    )
    return load_groupings(members, section_relation="in_section", team_relation="in_team")
