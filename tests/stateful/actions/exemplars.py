"""Exemplars, and learners' attempts at them."""

from assessment.models import Exemplar, ReviewRevision
from assessment.selectors.exemplar_attempts import get_attempt, get_comparison
from assessment.selectors.rubrics import get_criteria
from assessment.services import exemplars
from tests.stateful.registry import choose_item, register_action
from tests.support.exemplars import make_exemplar, rate_exemplar


@register_action(weight=2)
def add_exemplar(term, random):
    task, title = choose_item(random, term.get_tasks(is_imported=False)), term.create_text("Sample")
    criteria = get_criteria(task.rubrics.latest())
    levels = [None if criterion.is_question else random.randint(1, 4) for criterion in criteria]
    exemplar = make_exemplar(task, *levels, title=title)
    term.ledger.record_row(Exemplar, {"report_id": exemplar.pk}, title=title, task_id=task.pk)


@register_action(weight=2)
def attempt_exemplar(term, random):
    """Staff's rating is hidden until a first attempt, which later attempts leave as it is."""
    exemplar = choose_item(random, Exemplar.objects.rated())
    for learner in term.get_learners().order_by("pk"):
        attempt = get_attempt(exemplar, learner)
        is_first = not term.ledger.get_values(ReviewRevision, {"review_id": attempt.pk, "number": 1})
        assert (get_comparison(exemplar, attempt) is None) == is_first
        if random.random() < 0.7:
            revision = rate_exemplar(exemplar, learner, random.randint(1, 4))
            if is_first:
                lookup = {"review_id": revision.review_id, "number": 1}
                term.ledger.record_row(ReviewRevision, lookup, score=revision.score)


@register_action()
def delete_exemplar(term, random):
    exemplar = choose_item(random, Exemplar.objects.all())
    review_ids = list(exemplar.report.reviews.values_list("pk", flat=True))
    exemplars.delete_exemplar(exemplar=exemplar, actor=term.instructor)
    term.ledger.record_deletion(Exemplar, {"report_id": exemplar.pk})
    for review_id in review_ids:
        term.ledger.forget_rows(ReviewRevision, review_id=review_id)
