"""Feedback-only tasks, and tasks that revise another."""

from assessment.models import Task
from assessment.selectors.feedback_releases import get_due_feedback_marksheets
from assessment.selectors.release_preview import compute_release_preview
from assessment.services import feedback_releases, tasks
from tests.stateful.actions.tasks import create_task
from tests.stateful.invariants.releases import verify_release
from tests.stateful.registry import choose_item, register_action


@register_action(weight=3)
def toggle_grading(term, random):
    task = choose_item(random, term.get_tasks(is_imported=False))
    _update_task(term, task, is_graded=not task.is_graded)


@register_action(weight=3)
def release_due_feedback(term, random):
    """Make a closed, unreleased task feedback-only, and do what the next tick would."""
    task = choose_item(
        random, term.get_tasks("closed", is_imported=False).exclude(pk__in=term.released_inputs)
    )
    _update_task(term, task, is_graded=False, release_on_close=True)
    term.run_jobs()
    for marksheet in get_due_feedback_marksheets().filter(task=task):
        preview = compute_release_preview(term.course, marksheet_ids=[marksheet.pk])
        if release := feedback_releases.release_due_feedback(marksheet):
            assert not preview.grades, "An automatic release changed a grade."
            verify_release(term, preview, release)
            term.statistics["automatic release"] += 1


@register_action(weight=3)
def create_revising_task(term, random):
    revised = choose_item(random, term.get_tasks(is_imported=False))
    create_task(term, random)
    _set_revised_task(term, random, term.get_tasks().last(), revised)


@register_action()
def change_revised_task(term, random):
    """The candidates include published tasks, the task itself and its revisions, which must be refused."""
    task, revised = (choose_item(random, term.get_tasks(is_imported=False)) for _ in range(2))
    _set_revised_task(term, random, task, revised)


def _set_revised_task(term, random, task, revised):
    choice = random.choice(Task.RevisionRaters.values)
    tasks.update_task(task=task, actor=term.instructor, revises=revised, revision_raters=choice)
    term.ledger.record_row(Task, {"id": task.pk}, revises_id=revised.pk, revision_raters=choice)


def _update_task(term, task, **fields):
    tasks.update_task(task=task, actor=term.instructor, **fields)
    term.ledger.record_row(Task, {"id": task.pk}, **fields)
