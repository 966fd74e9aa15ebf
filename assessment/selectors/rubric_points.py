"""What a rubric's criteria are worth, and the percentage that its lowest levels earn.

A rating maps the rubric's lowest levels to 1 and its highest to 5, and a task maps those linearly to
`lowest_points` and 100. With `compute_lowest_points`, the two maps give points earned ÷ points possible.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from assessment.models import Task
from assessment.selectors.rubrics import RubricCriterion, get_criteria


@dataclass(frozen=True)
class CriterionWorth:
    percentage: float
    # The weight times the highest level's points, or None in a rubric without points.
    points: float | None


def has_level_points(criteria: Sequence[RubricCriterion]) -> bool:
    return any(level.points is not None for criterion in criteria for level in criterion.levels)


def compute_total_points(criteria: Sequence[RubricCriterion], *, level_index: int = -1) -> float:
    """Return the weighted points at `level_index` of every criterion, by default the points possible."""
    return sum(
        criterion.weight * (criterion.levels[level_index].points or 0)
        for criterion in criteria
        if not criterion.is_question
    )


def compute_lowest_points(criteria: Sequence[RubricCriterion]) -> float | None:
    """Return the percentage that the lowest levels earn, or None in a rubric without points."""
    total_points = compute_total_points(criteria)
    if not 0 < total_points < math.inf:
        return None
    return round(100 * compute_total_points(criteria, level_index=0) / total_points, 9)


def get_task_criteria(task: Task) -> list[RubricCriterion]:
    """Return the current criteria. An imported or unsaved task has none."""
    rubric = None if task.is_imported or task.pk is None else task.rubrics.order_by("version").last()
    return get_criteria(rubric) if rubric else []


def get_rubric_lowest_points(task: Task) -> float | None:
    """Return the `lowest_points` that the task's rubric implies, if its levels have points."""
    return compute_lowest_points(get_task_criteria(task))


def compute_criterion_worths(criteria: Sequence[RubricCriterion]) -> list[CriterionWorth | None]:
    """Return None for a question. `criteria` may be invalid, as they are while being edited."""
    has_points = has_level_points(criteria)
    amounts = [
        compute_total_points([criterion]) if has_points or criterion.is_question else criterion.weight
        for criterion in criteria
    ]
    total = sum(amounts)
    return [
        None
        if criterion.is_question or not 0 < total < math.inf
        else CriterionWorth(100 * amount / total, amount if has_points else None)
        for criterion, amount in zip(criteria, amounts, strict=True)
    ]


def list_criteria_with_worths(
    criteria: Sequence[RubricCriterion],
) -> list[tuple[RubricCriterion, CriterionWorth | None]]:
    return list(zip(criteria, compute_criterion_worths(criteria), strict=True))
