"""Editing a task's rubric. Each edit creates a version."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from assessment.messages.rubrics import RUBRIC_SAVED
from assessment.models import Review, Rubric, StaffMark, Task
from assessment.selectors.rubric_points import compute_lowest_points, get_rubric_lowest_points
from assessment.selectors.rubrics import RubricCriterion, get_criteria
from assessment.services.criteria import create_rubric_version, match_criterion_ids
from assessment.services.exemplars import rescore_exemplars
from assessment.services.marks import invalidate_marks
from assessment.services.rubric_rules import check_answers_keep_meaning, check_criteria, is_scoring_changed
from courses.exceptions import ActionError, StaleWriteError
from courses.models import User
from courses.services.audit import record_audit_entry


@transaction.atomic
def set_rubric(
    *,
    task: Task,
    criteria: Sequence[RubricCriterion],
    actor: User | None,
    expected_version: int | None = None,
) -> Rubric:
    """Store `criteria` as a new version. Raise `StaleWriteError` if `expected_version` is outdated."""
    task.acquire_lock()
    if task.is_imported:
        raise ActionError(_("A task with uploaded ratings has no rubric."))
    check_criteria(criteria)
    current_rubric = task.rubrics.latest()
    old_criteria = get_criteria(current_rubric)
    criteria = match_criterion_ids(criteria, old_criteria)
    if _is_unchanged(criteria, old_criteria):
        return current_rubric
    if expected_version is not None and expected_version != current_rubric.version:
        raise StaleWriteError(
            _("Someone changed the rubric while you were editing it. Save again to replace their version."),
            current_version=str(current_rubric.version),
            changed_values={"criteria": current_rubric.criteria},
        )
    if is_rubric_structure_locked(task):
        check_answers_keep_meaning(criteria, old_criteria)
    elif is_scoring_changed(criteria, old_criteria):
        task.known_parameters, task.lowest_points = None, get_lowest_points_after_edit(task, criteria)
        task.save(update_fields=["known_parameters", "lowest_points"])
        invalidate_marks(task)
    rubric = create_rubric_version(
        task, criteria, version=current_rubric.version + 1, old_criteria=old_criteria
    )
    rescore_exemplars(task, old_criteria=old_criteria)
    message = RUBRIC_SAVED(version=rubric.version, task=task)
    record_audit_entry(task.course, message, actor=actor)
    return rubric


def is_rubric_structure_locked(task: Task) -> bool:
    is_started = Q(status__in=[Review.Status.STARTED, Review.Status.SUBMITTED]) | Q(version__isnull=False)
    return (
        task.reviews.filter(is_started | Q(revision__gt=0)).exists()
        or StaffMark.objects.filter(report__task=task).exists()
        # A released result explains its points by the rubric, even if the task has no review.
        or task.marksheets.exclude(released_at=None).exists()
    )


def get_lowest_points_after_edit(task: Task, criteria: Sequence[RubricCriterion]) -> float:
    """Return the `lowest_points` that `task` would have with `criteria` as its rubric."""
    if (lowest_points := compute_lowest_points(criteria)) is not None:
        return lowest_points
    return task.lowest_points if get_rubric_lowest_points(task) is None else Task().lowest_points


def _is_unchanged(criteria: Sequence[RubricCriterion], old_criteria: Sequence[RubricCriterion]) -> bool:
    """A repeated request lacks the ids that its new criteria got the first time."""
    return len(criteria) == len(old_criteria) and all(
        replace(new, id=new.id or old.id) == old for new, old in zip(criteria, old_criteria, strict=True)
    )
