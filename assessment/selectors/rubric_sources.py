"""Other tasks' rubrics, for reuse."""

from dataclasses import replace

from django.db.models import OuterRef, QuerySet, Subquery

from assessment.models import Rubric, Task
from assessment.selectors.rubrics import RubricCriterion, get_criteria, get_current_rubric


def annotate_current_criteria(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Add `current_criteria`, the JSON of each task's latest rubric, and load its course."""
    rubrics = Rubric.objects.filter(task=OuterRef("pk")).order_by("-version")
    return tasks.select_related("course").annotate(current_criteria=Subquery(rubrics.values("criteria")[:1]))


def get_reusable_criteria(source: Task) -> list[RubricCriterion]:
    return [replace(criterion, id=None) for criterion in get_criteria(get_current_rubric(source))]
