from assessment.selectors.exemplar_attempts import get_attempt
from assessment.services.exemplar_attempts import submit_attempt
from assessment.services.exemplars import create_exemplar
from tests.support.factories import build_answers


def make_exemplar(task, *answers, **values):
    """Each of `answers` is a level or (level, reason). The default suits the default rubric."""
    rating = {"answers": build_answers(task, *(answers or [(4, "Staff reason.")]))}
    values = {"title": "Sample A", "text": "A sample report.", **values}
    return create_exemplar(task=task, actor=None, rating=rating, **values)


def rate_exemplar(exemplar, learner, *levels, **values):
    return submit_attempt(attempt=get_attempt(exemplar, learner), levels=levels, **values)
