"""Self-assessments. The oracles read peer reviews only, so they fail if one affects a mark or a count."""

from assessment.models import Answer, Task
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from assessment.selectors.self_assessments import get_or_build_self_review
from assessment.services import self_assessments
from assessment.services.tasks import update_task
from tests.stateful.registry import choose_item, register_action


@register_action(weight=3)
def submit_self_assessment(term, random):
    """Ask for self-assessments if a task does not yet, and else submit one."""
    task = choose_item(random, term.get_tasks("open", "reviewing", "closed", is_imported=False))
    if not task.has_self_assessment:
        update_task(task=task, actor=term.instructor, has_self_assessment=True)
        term.ledger.record_row(Task, {"id": task.pk}, has_self_assessment=True)
        return
    author = choose_item(random, term.get_learners().filter(reports__in=task.reports.submitted()))
    level = random.randint(1, 5)
    review = get_or_build_self_review(task, author)
    revision = self_assessments.submit_self_assessment(review=review, levels=[level])
    lookup = {"revision_id": revision.pk, "criterion_id": get_criteria(get_current_rubric(task))[0].id}
    term.ledger.record_row(Answer, lookup, level=level)
