"""An answer means under the current rubric what it meant when it was given."""

from assessment.models import ReviewRevision, Rubric
from tests.stateful.registry import register_invariant


def _get_points_by_criterion(rubric):
    return {row["id"]: [level.get("points") for level in row["levels"]] for row in rubric.criteria}


@register_invariant
def check_answers_keep_their_meaning(term, snapshot):
    rubrics = list(Rubric.objects.filter(task__course=term.course).order_by("version"))
    current_rubrics = {rubric.task_id: rubric for rubric in rubrics}
    used_ids = {revision.rubric_id for revision in snapshot.rows[ReviewRevision]}
    for rubric in rubrics:
        if rubric.pk in used_ids:
            current_points = _get_points_by_criterion(current_rubrics[rubric.task_id])
            assert _get_points_by_criterion(rubric).items() <= current_points.items(), rubric.task_id
