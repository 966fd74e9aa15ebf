"""The rubric editor's buttons, which edit a posted rubric without saving it.

A button's value is an action, then the index of a criterion, then that of a level: "remove-2-0".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from django.utils.translation import gettext as _

from assessment.selectors.rubrics import RubricCriterion, RubricLevel, get_star_levels
from assessment.services.rubric_rules import MAX_CRITERION_COUNT, MAX_LEVEL_COUNT, MIN_LEVEL_COUNT

Item = TypeVar("Item")
# The edited criteria, and what to focus: a button's value, or a field's name.
EditResult = tuple[list[RubricCriterion], str]

_INDEXED_BUTTON = re.compile(r"(add|remove|earlier|later)-([0-9]{1,2})(?:-([0-9]{1,2}))?")
_OFFSETS = {"earlier": -1, "later": 1}


@dataclass(frozen=True)
class EditorButton:
    value: str
    symbol: str
    label: str
    is_enabled: bool


def build_criterion_buttons(index: int, criterion_count: int) -> list[EditorButton]:
    values = {"number": index + 1}
    is_last = index == criterion_count - 1
    return [
        EditorButton(f"earlier-{index}", "↑", _("Move criterion %(number)s up") % values, index > 0),
        EditorButton(f"later-{index}", "↓", _("Move criterion %(number)s down") % values, not is_last),
        EditorButton(f"remove-{index}", "×", _("Remove criterion %(number)s") % values, criterion_count > 1),
    ]


def build_level_buttons(criterion_index: int, index: int, level_count: int) -> list[EditorButton]:
    values, position = {"number": index + 1}, f"{criterion_index}-{index}"
    is_last, can_remove = index == level_count - 1, level_count > MIN_LEVEL_COUNT
    return [
        EditorButton(f"earlier-{position}", "←", _("Move level %(number)s lower") % values, index > 0),
        EditorButton(f"later-{position}", "→", _("Move level %(number)s higher") % values, not is_last),
        EditorButton(f"remove-{position}", "×", _("Remove level %(number)s") % values, can_remove),
    ]


def apply_editor_action(button: str, criteria: list[RubricCriterion]) -> EditResult:
    """A `button` that is unknown or does not apply changes nothing."""
    match button:
        case "add" | "add-question" if len(criteria) < MAX_CRITERION_COUNT:
            criterion = _build_next_criterion(criteria) if button == "add" else RubricCriterion("", ())
            return [*criteria, criterion], _get_title_name(len(criteria))
        case "reverse":
            return [_reorder_levels(criterion, criterion.levels[::-1]) for criterion in criteria], button
        case "add-points":
            return [_set_points(row, range(1, MAX_LEVEL_COUNT + 1)) for row in criteria], "remove-points"
        case "remove-points":
            return [_set_points(row, [None] * MAX_LEVEL_COUNT) for row in criteria], "add-points"
    match = _INDEXED_BUTTON.fullmatch(button)
    if not match or int(match[2]) >= len(criteria):
        return criteria, button
    action, index = match[1], int(match[2])
    if match[3] is None and action != "add":
        result = _edit_criteria(criteria, action, index)
    else:
        result = _edit_levels(criteria, action, index, int(match[3] or 0))
    return result or (criteria, button)


def _edit_criteria(criteria: list[RubricCriterion], action: str, index: int) -> EditResult | None:
    if action == "remove":
        remaining = criteria[:index] + criteria[index + 1 :]
        return (remaining, _get_title_name(max(index - 1, 0))) if remaining else None
    new_index = index + _OFFSETS[action]
    if new_index not in range(len(criteria)):
        return None
    return _swap_items(criteria, index, new_index), f"{action}-{new_index}"


def _edit_levels(
    criteria: list[RubricCriterion], action: str, index: int, level_index: int
) -> EditResult | None:
    criterion, levels = criteria[index], criteria[index].levels
    if level_index >= len(levels):
        return None
    if action == "add" and len(levels) < MAX_LEVEL_COUNT:
        points = None if levels[-1].points is None else levels[-1].points + 1
        criterion = replace(criterion, levels=(*levels, RubricLevel("", points=points)))
        focus = _get_label_name(index, len(levels))
    elif action == "remove" and len(levels) > MIN_LEVEL_COUNT:
        criterion = replace(criterion, levels=levels[:level_index] + levels[level_index + 1 :])
        focus = _get_label_name(index, max(level_index - 1, 0))
    elif action in _OFFSETS and (new_index := level_index + _OFFSETS[action]) in range(len(levels)):
        criterion = _reorder_levels(criterion, _swap_items(levels, level_index, new_index))
        focus = f"{action}-{index}-{new_index}"
    else:
        return None
    return [*criteria[:index], criterion, *criteria[index + 1 :]], focus


def _build_next_criterion(criteria: Sequence[RubricCriterion]) -> RubricCriterion:
    """Copy the last scored criterion's levels and weight, but not the descriptions, which are about it."""
    for previous in reversed(criteria):
        if not previous.is_question:
            levels = tuple(replace(level, description="") for level in previous.levels)
            return RubricCriterion("", levels, previous.weight)
    return RubricCriterion("", get_star_levels())


def _reorder_levels(criterion: RubricCriterion, levels: Sequence[RubricLevel]) -> RubricCriterion:
    """The points stay in their columns, because they must increase."""
    points = [level.points for level in criterion.levels]
    return _set_points(replace(criterion, levels=tuple(levels)), points)


def _set_points(criterion: RubricCriterion, points: Sequence[float | None]) -> RubricCriterion:
    pairs = zip(criterion.levels, points, strict=False)
    return replace(criterion, levels=tuple(replace(level, points=value) for level, value in pairs))


def _swap_items(items: Sequence[Item], first_index: int, second_index: int) -> list[Item]:
    swapped = list(items)
    swapped[first_index], swapped[second_index] = items[second_index], items[first_index]
    return swapped


def _get_title_name(index: int) -> str:
    return f"criteria-{index}-title"


def _get_label_name(index: int, level_index: int) -> str:
    return f"criteria-{index}-levels-{level_index}-label"
