"""A comparison or vote total never changes once its rater has seen it, so there is nothing to subtract."""

from assessment.selectors.rater_feedback import get_rater_feedback
from tests.stateful.invariants.anonymity import assert_anonymous
from tests.stateful.registry import register_invariant


@register_invariant
def check_rater_feedback_is_final(term, snapshot):
    """Each step samples one task and one learner."""
    random = term.create_step_random("rater feedback")
    if not (tasks := list(term.get_tasks("closed"))):
        return
    task, rater = random.choice(tasks), random.choice(list(term.get_learners().order_by("pk")))
    if feedback := get_rater_feedback(task, rater):
        assert task.pk in term.released_inputs, f"Member {rater.pk} sees the unreleased task {task.pk}."
        assert_anonymous(term, rater.pk, repr(feedback), "The rater's feedback")
        for name in ("comparison", "criteria") + (() if feedback.is_counting_votes else ("votes",)):
            value = getattr(feedback, name)
            assert term.rater_views.setdefault((task.pk, rater.pk, name), value) == value, name
