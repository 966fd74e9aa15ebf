"""The rules for `Task.revises`."""

from django.utils.translation import gettext as _

from assessment.models import Task
from assessment.selectors.revising_tasks import get_revisable_tasks
from courses.exceptions import ActionError


def resolve_revised_task(task: Task, revised: Task | int | None) -> Task | None:
    """Return the task that `revised` identifies, if `task` may revise it. Call with the course locked."""
    if revised is None:
        return None
    revised_id = revised.pk if isinstance(revised, Task) else revised
    if revised_task := get_revisable_tasks(task).filter(pk=revised_id).first():
        return revised_task
    if task.course.tasks.filter(pk=revised_id, is_imported=False).exists():
        raise ActionError(_("A task cannot revise itself, or a task that revises it."))
    raise ActionError(_("A task can revise only a task of the same course whose reports are submitted here."))
