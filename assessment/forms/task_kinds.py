"""The kinds of task that the set-up page offers. A kind is not stored: it stands for several settings."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from assessment.models import Task

# The settings that the form offers only through a kind.
KIND_FIELDS = ("is_graded", "is_staff_only")


@dataclass(frozen=True)
class TaskKind:
    label: Any
    description: Any
    # The values of `KIND_FIELDS`, and `revises` where the kind excludes it.
    settings: dict[str, Any]


TASK_KINDS = {
    "graded": TaskKind(
        _("Graded peer review"),
        _("Learners review each other, and the ratings become grades."),
        {"is_graded": True, "is_staff_only": False, "revises": None},
    ),
    "feedback": TaskKind(
        _("Draft for feedback only"),
        _("Learners review each other, and nobody gets a grade."),
        {"is_graded": False, "is_staff_only": False},
    ),
    "revision": TaskKind(
        _("Revision of an earlier task"),
        _("Learners improve their work from its feedback, for a grade."),
        {"is_graded": True, "is_staff_only": False},
    ),
    "staff": TaskKind(
        _("Marked by staff alone"),
        _("Learners submit their work and review nothing."),
        {"is_graded": True, "is_staff_only": True},
    ),
}


def get_kind_name(task: Task) -> str:
    if task.is_staff_only:
        return "staff"
    if not task.is_graded:
        return "feedback"
    return "revision" if task.revises_id else "graded"


def get_available_kind_names(task: Task, *, read_only_fields: Collection[str], can_revise: bool) -> list[str]:
    """Return the kinds that `task` has or can change to."""

    def is_available(name: str) -> bool:
        if name == "revision" and not (task.revises_id or (can_revise and "revises" not in read_only_fields)):
            return False
        settings = TASK_KINDS[name].settings
        return all(
            task.serializable_value(key) == settings[key] for key in settings if key in read_only_fields
        )

    return list(filter(is_available, TASK_KINDS))
