"""Staff's notes to raters."""

from assessment.models import RaterNote
from assessment.services import rater_notes
from tests.stateful.registry import choose_item, register_action


@register_action()
def set_rater_note(term, random):
    tasks = [task for task in term.get_tasks("reviewing", "closed") if not task.is_imported]
    task, rater = choose_item(random, tasks), choose_item(random, term.get_learners())
    text = term.create_text("Note") if random.random() < 0.8 else ""
    rater_notes.set_rater_note(task, rater=rater, text=text, actor=term.instructor)
    lookup = {"task_id": task.pk, "rater_id": rater.pk}
    if text:
        term.ledger.record_row(RaterNote, lookup, text=text)
    else:
        term.ledger.record_deletion(RaterNote, lookup)
