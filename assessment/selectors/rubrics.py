"""A rubric's criteria and levels, and the score from 1 to 5 that a set of answers gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from assessment.models import Rubric, Task
from courses.db.prepared_queries import PreparedQuery
from courses.exceptions import ActionError

_STAR_LABELS = (
    gettext_noop("−2 Bad"),
    gettext_noop("−1 Poor"),
    gettext_noop("0 Fair"),
    gettext_noop("+1 Good"),
    gettext_noop("+2 Excellent"),
)
# Release 0.1.0 stored the default scale without plus signs.
_UNSIGNED_STAR_LABELS = tuple(label.lstrip("+") for label in _STAR_LABELS)


@dataclass(frozen=True)
class RubricLevel:
    label: str
    description: str = ""
    # Set on all levels of a criterion or on none.
    points: float | None = None


@dataclass(frozen=True)
class DisplayedLevel:
    """What `parts/level.html` renders."""

    # From 1.
    number: int
    label: str
    description: str
    points: float | None
    # Empty except on the default scale.
    stars: str


@dataclass(frozen=True)
class RubricCriterion:
    title: str
    # From the lowest to the highest. A question has none.
    levels: tuple[RubricLevel, ...]
    weight: float = 1.0
    # The key of a `Criterion` row, or None until the rubric is stored.
    id: int | None = None
    # As `compute_comment_length` counts it. With 0 the comment is optional.
    min_comment_length: int = 0
    description: str = ""

    @property
    def is_question(self) -> bool:
        return not self.levels

    @property
    def has_level_descriptions(self) -> bool:
        return any(level.description for level in self.levels)

    @cached_property
    def has_points(self) -> bool:
        return bool(self.levels) and all(level.points is not None for level in self.levels)

    @cached_property
    def level_values(self) -> tuple[float, ...]:
        """Each level's distance from the lowest: in points, or else in levels."""
        values = [level.points or 0 for level in self.levels] if self.has_points else range(len(self.levels))
        return tuple(value - min(values) for value in values)

    @cached_property
    def level_fractions(self) -> tuple[float, ...]:
        """The value of each level from 0 (lowest) to 1 (highest)."""
        return tuple(value / max(self.level_values) for value in self.level_values)

    @property
    def score_weight(self) -> float:
        """The weight of this criterion's fraction in a score: `weight` times any range of points."""
        if self.is_question:
            return 0.0
        return self.weight * max(self.level_values) if self.has_points else self.weight

    @cached_property
    def displayed_levels(self) -> tuple[DisplayedLevel, ...]:
        has_stars = len(self.levels) == len(_STAR_LABELS) and all(
            level.points is None and level.label == _(label)
            for level, label in zip(self.levels, _STAR_LABELS, strict=True)
        )
        return tuple(
            DisplayedLevel(
                number=number,
                label=level.label,
                description=level.description,
                points=level.points,
                stars=("★" * number).ljust(len(self.levels), "☆") if has_stars else "",
            )
            for number, level in enumerate(self.levels, start=1)
        )

    def get_displayed_level(self, number: int | None) -> DisplayedLevel | None:
        """Return level `number`, counted from 1, or None if there is no such level."""
        return self.displayed_levels[number - 1] if number and 0 < number <= len(self.levels) else None


@dataclass(frozen=True)
class CriterionAnswer:
    criterion_id: int
    # From 1. None for a question, or in a draft.
    level: int | None
    comment: str = ""


def get_star_levels() -> tuple[RubricLevel, ...]:
    return tuple(RubricLevel(_(label)) for label in _STAR_LABELS)


def get_default_criteria() -> list[RubricCriterion]:
    return [RubricCriterion(title=_("Overall rating"), levels=get_star_levels())]


def serialize_criteria(criteria: Sequence[RubricCriterion]) -> list[dict[str, Any]]:
    return [
        {**asdict(criterion), "levels": [asdict(level) for level in criterion.levels]}
        for criterion in criteria
    ]


@PreparedQuery
def _latest_rubric_query(task_id: int) -> QuerySet[Rubric]:
    return Rubric.objects.filter(task=task_id).order_by("-version")[:1]


def get_current_rubric(task: Task) -> Rubric:
    return _latest_rubric_query(task.pk)[0]


def get_criteria(rubric: Rubric) -> list[RubricCriterion]:
    return [
        RubricCriterion(
            title=criterion["title"],
            levels=_parse_levels(criterion["levels"]),
            weight=criterion["weight"],
            id=criterion.get("id"),
            min_comment_length=criterion.get("min_comment_length", 0),
            description=criterion.get("description", ""),
        )
        for criterion in rubric.criteria
    ]


def _parse_levels(values: Iterable[Mapping[str, Any]]) -> tuple[RubricLevel, ...]:
    levels = tuple(RubricLevel(**level) for level in values)
    if tuple(level.label for level in levels) != _UNSIGNED_STAR_LABELS:
        return levels
    return tuple(replace(level, label=label) for level, label in zip(levels, _STAR_LABELS, strict=True))


def compute_rubric_score(criteria: Sequence[RubricCriterion], answers: Iterable[CriterionAnswer]) -> float:
    """Return the weighted mean of the levels' fractions, scaled to 1 to 5. Questions do not score."""
    levels: dict[int | None, int | None] = {answer.criterion_id: answer.level for answer in answers}
    scored_criteria = [criterion for criterion in criteria if not criterion.is_question]
    weighted_sum = 0.0
    for criterion in scored_criteria:
        level = levels.get(criterion.id)
        if level is None or level not in range(1, len(criterion.levels) + 1):
            raise ActionError(_("Choose one of the levels for “%(title)s”.") % {"title": criterion.title})
        values = criterion.level_values
        weighted_sum += criterion.score_weight * values[int(level) - 1] / max(values)
    return round(1 + 4 * weighted_sum / sum(criterion.score_weight for criterion in scored_criteria), 9)
