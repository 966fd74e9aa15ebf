"""Editing rubrics. Each keeps one criterion of five evenly spaced levels, so that a level is its score."""

from dataclasses import replace

from assessment.models import Answer, Task
from assessment.selectors.rubrics import RubricCriterion, get_criteria, get_current_rubric
from assessment.services.rubrics import set_rubric
from tests.stateful.registry import choose_item, register_action


@register_action()
def edit_rubric(term, random):
    task = choose_item(random, term.get_tasks(is_imported=False))
    criterion, *questions = get_criteria(get_current_rubric(task))
    question = RubricCriterion(term.create_text("Question"), ())
    edits = [
        [replace(criterion, title=term.create_text("Criterion")), *questions],
        [criterion, *questions, question],
        [criterion],
    ]
    if Answer.objects.filter(criterion=criterion.id).exists():
        # This must be refused, or `check_answers_keep_their_meaning` fails.
        edits.append([replace(criterion, levels=criterion.levels[1:]), *questions])
    set_rubric(task=task, criteria=random.choice(edits), actor=term.instructor)


@register_action()
def set_level_points(term, random):
    task = choose_item(random, term.get_tasks(is_imported=False))
    criterion, *questions = get_criteria(get_current_rubric(task))
    first_points, lowest_points = random.choice([(0, 0), (4, 50)])
    levels = tuple(
        replace(level, points=first_points + index) for index, level in enumerate(criterion.levels)
    )
    set_rubric(task=task, criteria=[replace(criterion, levels=levels), *questions], actor=term.instructor)
    term.ledger.record_row(Task, {"id": task.pk}, lowest_points=lowest_points)
