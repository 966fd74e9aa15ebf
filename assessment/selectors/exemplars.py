"""A task's exemplars, staff's ratings of them, and how the class's first attempts compare."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import Avg, Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from assessment.models import Answer, Exemplar, ReportVersion, Review, Task
from assessment.models.exemplars import ExemplarQuerySet
from assessment.selectors.answers import (
    DisplayedAnswer,
    ReviewContent,
    build_displayed_answers,
    serialize_content,
)
from assessment.selectors.participants import get_participants
from assessment.selectors.rubrics import CriterionAnswer, DisplayedLevel, get_criteria, get_current_rubric
from courses.models import Member


@dataclass(frozen=True)
class CriterionTally:
    staff_answer: DisplayedAnswer
    # Each level of the criterion, with the number of first attempts that chose it.
    level_counts: list[tuple[DisplayedLevel, int]]


@dataclass(frozen=True)
class ClassComparison:
    exemplar: Exemplar
    attempt_count: int
    mean_score: float | None
    # Without the rubric's questions.
    criteria: list[CriterionTally]


def get_exemplars(task: Task) -> ExemplarQuerySet:
    return Exemplar.objects.filter(report__task=task)


def get_exemplar_work(exemplar: Exemplar) -> ReportVersion:
    return ReportVersion.objects.filter(report=exemplar.pk).latest()


def get_staff_content(exemplar: Exemplar) -> ReviewContent:
    """For several exemplars, use `prefetch_related("answers")`."""
    answers = (CriterionAnswer(row.criterion_id, row.level, row.comment) for row in exemplar.answers.all())
    return ReviewContent(tuple(answers), exemplar.comment)


def get_exemplar_version_values(exemplar: Exemplar) -> dict[str, Any]:
    return {
        "title": exemplar.title,
        "work": get_exemplar_work(exemplar).sha256,
        "rating": serialize_content(get_staff_content(exemplar)),
    }


def has_attempts(exemplar: Exemplar) -> bool:
    """Whether a learner has saved a draft or submitted."""
    return Review.objects.filter(report=exemplar.pk).exists()


def count_first_attempts(task: Task) -> int:
    return get_exemplars(task).get_first_attempts().count()


def get_class_comparisons(task: Task, **filters: Any) -> list[ClassComparison]:
    if task.is_imported:
        return []
    exemplars = get_exemplars(task).filter(**filters)
    criteria, attempts = get_criteria(get_current_rubric(task)), exemplars.get_first_attempts()
    totals = attempts.values_list("review__report").annotate(count=Count("pk"), mean=Avg("score"))
    totals_by_id = {pk: (count, mean) for pk, count, mean in totals}
    chosen_levels = Answer.objects.filter(revision__in=attempts).order_by()
    rows = chosen_levels.values_list("revision__review__report", "criterion", "level").annotate(Count("pk"))
    counts = Counter({tuple(key): count for *key, count in rows})
    return [
        ClassComparison(
            exemplar,
            *totals_by_id.get(exemplar.pk, (0, None)),
            criteria=[
                CriterionTally(
                    answer,
                    [
                        (level, counts[exemplar.pk, answer.criterion.id, level.number])
                        for level in answer.criterion.displayed_levels
                    ],
                )
                for answer in build_displayed_answers(criteria, get_staff_content(exemplar).answers)
                if not answer.criterion.is_question
            ],
        )
        for exemplar in exemplars.select_related("report").prefetch_related("answers")
    ]


def get_exemplar_progress(task: Task) -> QuerySet[Member]:
    """Return the participants with `rated_count` and `mean_difference`, their first scores minus staff's."""
    first_attempts = get_exemplars(task).get_first_attempts()
    attempts = first_attempts.filter(review__rater=OuterRef("pk")).values("review__rater")
    difference = Avg("score") - Avg("review__report__exemplar__staff_score")
    return get_participants(task).annotate(
        rated_count=Coalesce(Subquery(attempts.annotate(value=Count("pk")).values("value")), 0),
        mean_difference=Subquery(attempts.annotate(value=difference).values("value")),
    )
