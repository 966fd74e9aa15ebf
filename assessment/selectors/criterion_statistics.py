"""A task's current ratings by criterion: level distributions and disagreement. For staff only."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from django.db.models import Count, F, Q

from assessment.models import Answer, Authorship, Review, Task
from assessment.selectors.rubrics import DisplayedLevel, RubricCriterion, get_criteria, get_current_rubric
from courses.models import Member

MAX_DISPUTED_REPORT_COUNT = 5
# Percentages that are equal at this many decimals count as tied.
COMPARISON_DECIMALS = 6


@dataclass(frozen=True)
class LevelShare:
    level: DisplayedLevel
    count: int
    percent: float


@dataclass(frozen=True)
class CriterionStatistics:
    """Percentages are of the criterion's range, from its lowest level (0) to its highest (100)."""

    criterion: RubricCriterion
    levels: tuple[LevelShare, ...]
    rating_count: int
    mean_percent: float | None
    # Pairs of ratings of the same report.
    pair_count: int
    # The mean absolute difference within those pairs.
    disagreement_percent: float | None
    # The percentage of those pairs that chose the same level.
    same_level_percent: float | None


@dataclass(frozen=True)
class DisputedReport:
    author: Member
    criterion: RubricCriterion
    # Only the levels that were given.
    levels: tuple[LevelShare, ...]
    disagreement_percent: float


@dataclass(frozen=True)
class TaskCriterionStatistics:
    # The scored criteria, in the rubric's order.
    criteria: tuple[CriterionStatistics, ...]
    # Both are empty unless the criteria differ, and hold several in a tie.
    weakest: tuple[CriterionStatistics, ...]
    most_disputed: tuple[CriterionStatistics, ...]
    disputed_reports: tuple[DisputedReport, ...]

    @property
    def rating_count(self) -> int:
        return max((criterion.rating_count for criterion in self.criteria), default=0)


@dataclass
class _Totals:
    level_counts: Counter[int] = field(default_factory=Counter)
    pair_count: int = 0
    same_level_pair_count: int = 0
    distance_sum: float = 0


def compute_criterion_statistics(task: Task) -> TaskCriterionStatistics:
    """Summarize the submitted peer reviews or, in a task that staff mark alone, the staff reviews.

    One query counts the levels per report and criterion, and its rows are streamed.
    """
    all_criteria = [] if task.is_imported else get_criteria(get_current_rubric(task))
    criteria = {criterion.id: criterion for criterion in all_criteria if not criterion.is_question}
    totals = {criterion_id: _Totals() for criterion_id in criteria}
    # A min-heap of (disagreement, -report id, criterion id, level counts).
    disputes: list[tuple[float, int, int, list[int]]] = []
    max_level_count = max((len(criterion.levels) for criterion in criteria.values()), default=0)
    answers = Answer.objects.filter(
        revision__review__task=task,
        revision__review__status=Review.Status.SUBMITTED,
        revision__review__purpose=Review.Purpose.STAFF if task.is_staff_only else Review.Purpose.PEER,
        revision__number=F("revision__review__revision"),
        level__isnull=False,
    )
    if task.is_staff_only:
        # A review that another marker took over no longer counts.
        answers = answers.filter(revision=F("revision__review__report__staff_mark__revision"))
    count_columns = {
        f"level_{number}": Count("pk", filter=Q(level=number)) for number in range(1, max_level_count + 1)
    }
    rows = answers.order_by().values_list("revision__review__report", "criterion").annotate(**count_columns)
    for report_id, criterion_id, *padded_counts in rows.iterator():
        if criterion_id not in criteria:
            continue
        fractions, total = criteria[criterion_id].level_fractions, totals[criterion_id]
        counts = padded_counts[: len(fractions)]
        pair_count, distance_sum = _count_pairs(sum(counts)), _sum_pair_distances(counts, fractions)
        total.level_counts.update(dict(enumerate(counts)))
        total.pair_count += pair_count
        total.same_level_pair_count += sum(map(_count_pairs, counts))
        total.distance_sum += distance_sum
        if distance_sum:
            heapq.heappush(disputes, (100 * distance_sum / pair_count, -report_id, criterion_id, counts))
            if len(disputes) > MAX_DISPUTED_REPORT_COUNT:
                heapq.heappop(disputes)

    statistics = [_build_statistics(criteria[pk], total) for pk, total in totals.items()]
    authorships = Authorship.objects.filter(report__in=[-dispute[1] for dispute in disputes])
    authors = {row.report_id: row.member for row in authorships.select_related("member").order_by("-pk")}
    return TaskCriterionStatistics(
        criteria=tuple(statistics),
        weakest=_select_extremes(statistics, "mean_percent", sign=-1),
        most_disputed=_select_extremes(statistics, "disagreement_percent", sign=1),
        disputed_reports=tuple(
            DisputedReport(
                author=authors[-negated_report_id],
                criterion=criteria[criterion_id],
                levels=tuple(share for share in _build_shares(criteria[criterion_id], counts) if share.count),
                disagreement_percent=percent,
            )
            for percent, negated_report_id, criterion_id, counts in sorted(disputes, reverse=True)
        ),
    )


def _count_pairs(count: int) -> int:
    return count * (count - 1) // 2


def _sum_pair_distances(counts: Sequence[int], fractions: Sequence[float]) -> float:
    given = [(count, fraction) for count, fraction in zip(counts, fractions, strict=True) if count]
    return sum(lower[0] * upper[0] * (upper[1] - lower[1]) for lower, upper in combinations(given, 2))


def _build_shares(criterion: RubricCriterion, counts: Sequence[int]) -> tuple[LevelShare, ...]:
    return tuple(
        LevelShare(level, count, 100 * count / max(sum(counts), 1))
        for level, count in zip(criterion.displayed_levels, counts, strict=True)
    )


def _build_statistics(criterion: RubricCriterion, total: _Totals) -> CriterionStatistics:
    counts = [total.level_counts[index] for index in range(len(criterion.levels))]
    fractions = criterion.level_fractions
    fraction_sum = sum(count * fraction for count, fraction in zip(counts, fractions, strict=True))
    return CriterionStatistics(
        criterion=criterion,
        levels=_build_shares(criterion, counts),
        rating_count=sum(counts),
        mean_percent=_compute_percent(fraction_sum, sum(counts)),
        pair_count=total.pair_count,
        disagreement_percent=_compute_percent(total.distance_sum, total.pair_count),
        same_level_percent=_compute_percent(total.same_level_pair_count, total.pair_count),
    )


def _compute_percent(numerator: float, denominator: int) -> float | None:
    return round(100 * numerator / denominator, COMPARISON_DECIMALS) if denominator else None


def _select_extremes(
    statistics: Sequence[CriterionStatistics], field_name: str, *, sign: int
) -> tuple[CriterionStatistics, ...]:
    """Return the criteria with the largest `sign` times `field_name`, or none if all are equal."""
    values = [(sign * value, item) for item in statistics if (value := getattr(item, field_name)) is not None]
    largest = max((value for value, _item in values), default=0)
    extremes = tuple(item for value, item in values if value == largest)
    return extremes if len(extremes) < len(values) else ()
