"""What makes a rubric valid, and what may change in it once reviews have been started."""

from collections.abc import Sequence
from itertools import pairwise

from django.utils.translation import gettext as _

from assessment.selectors.rubric_points import (
    compute_criterion_worths,
    compute_lowest_points,
    has_level_points,
)
from assessment.selectors.rubrics import RubricCriterion
from courses.exceptions import ActionError

MAX_CRITERION_COUNT = 20
MIN_LEVEL_COUNT = 2
MAX_LEVEL_COUNT = 10
MAX_CRITERION_TITLE_LENGTH = 200
MAX_LEVEL_LABEL_LENGTH = 80
MAX_DESCRIPTION_LENGTH = 1000
MAX_REQUIRED_COMMENT_LENGTH = 2000
MAX_LEVEL_POINTS = 1000
CRITERION_WEIGHT_RANGE = (0.01, 1000)
# The upper limit of `Task.lowest_points`.
MAX_LOWEST_POINTS = 99


def check_criteria(criteria: Sequence[RubricCriterion]) -> None:
    if not 0 < len(criteria) <= MAX_CRITERION_COUNT:
        raise ActionError(_("A rubric needs from 1 to %(limit)d criteria.") % {"limit": MAX_CRITERION_COUNT})
    if all(criterion.is_question for criterion in criteria):
        raise ActionError(_("A rubric needs at least one criterion with levels, besides its questions."))
    has_points = has_level_points(criteria)
    for number, criterion in enumerate(criteria, start=1):
        error = _get_criterion_error(criterion) or _get_levels_error(criterion)
        if error := error or (_get_points_error(criterion) if has_points else ""):
            raise ActionError(_("Criterion %(number)d: %(fault)s") % {"number": number, "fault": error})
    if (compute_lowest_points(criteria) or 0) > MAX_LOWEST_POINTS:
        message = _("The lowest levels can earn at most %(limit)d%% of the points.")
        raise ActionError(message % {"limit": MAX_LOWEST_POINTS})


def check_answers_keep_meaning(
    criteria: Sequence[RubricCriterion], old_criteria: Sequence[RubricCriterion]
) -> None:
    """Allow new wording, other comment lengths and appended questions.

    The order is fixed although criteria have ids, because the API also takes a review's levels by position.
    """
    kept_criteria, added_criteria = criteria[: len(old_criteria)], criteria[len(old_criteria) :]
    if (
        [row.id for row in kept_criteria] != [row.id for row in old_criteria]
        or not all(criterion.is_question for criterion in added_criteria)
        or is_scoring_changed(criteria, old_criteria)
        or _has_moved_text([row.title for row in kept_criteria], [row.title for row in old_criteria])
        or not all(map(_has_same_levels, kept_criteria, old_criteria))
    ):
        raise ActionError(
            _(
                "Reviews have been started, so only the wording can change: not the criteria, levels, "
                "points, weights or order. You can still add a question at the end."
            )
        )


def is_scoring_changed(criteria: Sequence[RubricCriterion], old_criteria: Sequence[RubricCriterion]) -> bool:
    return _get_scoring_structure(criteria) != _get_scoring_structure(old_criteria)


def _get_criterion_error(criterion: RubricCriterion) -> str:
    descriptions = [criterion.description, *(level.description for level in criterion.levels)]
    if not 0 < len(criterion.title.strip()) <= MAX_CRITERION_TITLE_LENGTH:
        return _("Give it a title of at most %(limit)d characters.") % {"limit": MAX_CRITERION_TITLE_LENGTH}
    if not CRITERION_WEIGHT_RANGE[0] <= criterion.weight <= CRITERION_WEIGHT_RANGE[1]:
        return _("Its weight must be from %(low)g to %(high)g.") % {
            "low": CRITERION_WEIGHT_RANGE[0],
            "high": CRITERION_WEIGHT_RANGE[1],
        }
    if not 0 <= criterion.min_comment_length <= MAX_REQUIRED_COMMENT_LENGTH:
        message = _("Its minimum comment length must be from 0 to %(limit)d characters.")
        return message % {"limit": MAX_REQUIRED_COMMENT_LENGTH}
    if max(map(len, descriptions)) > MAX_DESCRIPTION_LENGTH:
        return _("A description can have at most %(limit)d characters.") % {"limit": MAX_DESCRIPTION_LENGTH}
    if "\0" in "".join([criterion.title, *descriptions, *(level.label for level in criterion.levels)]):
        return _("Null characters are not allowed.")
    return ""


def _get_levels_error(criterion: RubricCriterion) -> str:
    labels = [level.label.strip() for level in criterion.levels]
    if labels and not MIN_LEVEL_COUNT <= len(labels) <= MAX_LEVEL_COUNT:
        return _("It needs from 2 to %(limit)d levels.") % {"limit": MAX_LEVEL_COUNT}
    if not all(0 < len(label) <= MAX_LEVEL_LABEL_LENGTH for label in labels):
        return _("Give each level a name of at most %(limit)d characters.") % {
            "limit": MAX_LEVEL_LABEL_LENGTH
        }
    if len(set(labels)) < len(labels):
        return _("Two of its levels have the same name.")
    return ""


def _get_points_error(criterion: RubricCriterion) -> str:
    points = [level.points for level in criterion.levels if level.points is not None]
    if len(points) < len(criterion.levels):
        return _("Give points to every level of the rubric, or to none.")
    if not all(0 <= value <= MAX_LEVEL_POINTS and round(value, 2) == value for value in points):
        return _("Points must be from 0 to %(limit)d, with at most two decimals.") % {
            "limit": MAX_LEVEL_POINTS
        }
    if any(lower >= higher for lower, higher in pairwise(points)):
        return _("Each level needs more points than the one before it.")
    return ""


def _get_scoring_structure(criteria: Sequence[RubricCriterion]) -> list[tuple[list[float | None], float]]:
    return [
        ([level.points for level in criterion.levels], round(worth.percentage, 7))
        for criterion, worth in zip(criteria, compute_criterion_worths(criteria), strict=True)
        if worth
    ]


def _has_same_levels(criterion: RubricCriterion, old_criterion: RubricCriterion) -> bool:
    """An answer stores its level's number, so no name may move to another number."""
    labels, old_labels = ([level.label for level in row.levels] for row in (criterion, old_criterion))
    return len(labels) == len(old_labels) and not _has_moved_text(labels, old_labels)


def _has_moved_text(texts: Sequence[str], old_texts: Sequence[str]) -> bool:
    return any(
        text != old_text and text in old_texts for text, old_text in zip(texts, old_texts, strict=True)
    )
