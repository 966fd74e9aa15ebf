"""A task with two scored criteria and a question, reviewed through the services."""

from assessment.models import Review, Task
from assessment.selectors.rubrics import RubricCriterion, RubricLevel
from assessment.services.moderation import reopen_review
from assessment.services.reviews import submit_review
from tests.support.factories import (
    add_rubric,
    build_answers,
    get_time_in_hours,
    make_report,
    make_review,
    make_task,
)

CRITERIA = [
    RubricCriterion(
        "Argument",
        (
            RubricLevel("Weak", "The claim is missing, or nothing supports it."),
            RubricLevel("Sound", "A clear claim with some evidence."),
            RubricLevel("Strong", "A clear claim, good evidence and an answer to objections."),
        ),
    ),
    RubricCriterion("Sources", (RubricLevel("Absent"), RubricLevel("Partial"), RubricLevel("Cited"))),
    RubricCriterion("What should change?", ()),
]


def make_criterion_task(course, learners, values_by_pair, *, criteria=CRITERIA, **fields):
    """Create a closed task. `values_by_pair` maps (author index, rater index) to `submit_values` values."""
    task = make_task(course, Task.State.REVIEWING, **{"mark_method": Task.MarkMethod.MEAN, **fields})
    add_rubric(task, criteria)
    for index in sorted({author_index for author_index, _rater_index in values_by_pair}):
        make_report(task, learners[index], f"The essay with index {index}.")
    for (author_index, rater_index), values in values_by_pair.items():
        submit_values(make_review(task, author=learners[author_index], rater=learners[rater_index]), *values)
    task.state = Task.State.CLOSED
    task.save(update_fields=["state"])
    return task


def submit_values(review, argument, sources, question="", comment=""):
    """`argument` and `sources` are each a level or (level, comment)."""
    answers = build_answers(review.task, argument, sources, (None, question))
    submit_review(review=review, answers=answers, comment=comment)


def get_review(task, author, rater):
    return Review.objects.get(task=task, report__authors=author, rater=rater)


def revise_review(review, actor, *values):
    reopen_review(review, until=get_time_in_hours(1), actor=actor.user)
    submit_values(Review.objects.get(pk=review.pk), *values)


def add_submitted_review(task, *, author, rater, purpose, score, answers, comment=""):
    """Store a staff review or a self-assessment directly, and return its revision."""
    review = make_review(task, author=author, rater=rater, purpose=purpose, score=score, comment=comment)
    revision = review.revisions.get()
    for answer in build_answers(task, *answers):
        revision.answers.filter(criterion=answer.criterion_id).update(
            level=answer.level, comment=answer.comment
        )
    return revision
