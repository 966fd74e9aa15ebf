"""Which tasks a task may revise."""

from django.db.models import QuerySet

from assessment.models import Task


def get_revisable_tasks(task: Task) -> QuerySet[Task]:
    """Return the course's tasks that have reports and would not close a cycle. `task` may be unsaved."""
    candidates = task.course.tasks.filter(is_imported=False).defer("instructions")
    if task.pk is None:
        return candidates
    revised_ids = dict(candidates.exclude(revises=None).values_list("pk", "revises"))
    excluded_ids = {task.pk}
    while added_ids := {pk for pk in revised_ids if revised_ids[pk] in excluded_ids} - excluded_ids:
        excluded_ids |= added_ids
    return candidates.exclude(pk__in=excluded_ids)
