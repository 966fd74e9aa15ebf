"""Revisions form no cycle, and validation names every pair that departs from the choice of raters."""

from assessment.models import Allocation, Review, Task
from assessment.selectors.allocations.validation import validate_allocation
from tests.stateful.registry import register_invariant
from tests.stateful.snapshot import ACTIVE_STATUSES


@register_invariant
def check_revising_tasks(term, snapshot):
    revised_ids = {task.id: task.revises_id for task in snapshot.rows[Task]}
    for task in snapshot.rows[Task]:
        chain = [task.id]
        while revised_id := revised_ids[chain[-1]]:
            assert revised_id not in chain, f"Tasks {chain} form a cycle."
            chain.append(revised_id)
        if task.revises_id and task.state != "closed" and snapshot.filter_rows(Allocation, task_id=task.id):
            _compare_with_validator(term, snapshot, task)


def _get_pairs(snapshot, task_id, statuses):
    reviews = snapshot.filter_rows(Review, task_id=task_id, purpose="peer")
    return {(review.rater_id, review.author_id) for review in reviews if review.status in statuses}


def _compare_with_validator(term, snapshot, task):
    pairs, expected = _get_pairs(snapshot, task.id, ACTIVE_STATUSES), set()
    if any(row.published_at for row in snapshot.filter_rows(Allocation, task_id=task.revises_id)):
        term.statistics[f"steps with {task.revision_raters} raters"] += 1
        if task.revision_raters == "new":
            expected = pairs & _get_pairs(snapshot, task.revises_id, (*ACTIVE_STATUSES, "declined", "voided"))
        else:
            author_ids = snapshot.get_participant_ids(task.id)
            if task.state == "reviewing":
                author_ids &= snapshot.get_author_ids(task.id)
            lost_pairs = _get_pairs(snapshot, task.revises_id, ACTIVE_STATUSES) - pairs
            expected = {
                (rater_id, author_id) for rater_id, author_id in lost_pairs if author_id in author_ids
            }
    violations = validate_allocation(Task.objects.get(pk=task.id))
    assert {item.member_ids for item in violations if item.rule.startswith("draft_rater")} == expected
