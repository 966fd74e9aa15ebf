"""A learner sees no change without a release, except that hiding, voiding and erasing remove a comment."""

from dataclasses import asdict
from itertools import product

from assessment.models import Review, Task
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.releases import get_latest_release
from tests.stateful.invariants.anonymity import assert_anonymous
from tests.stateful.registry import register_invariant

# The key of the course grade in a learner's view. The other keys are task ids.
GRADE_KEY = "grade"


def fetch_learner_views(term, *, unchanged_task_ids=()):
    """Return each learner's released results, from the functions behind their pages and the API."""
    members = list(term.get_learners())
    views = {member.pk: {} for member in members}
    for task, member in product(term.get_tasks("closed"), members):
        if task.pk in unchanged_task_ids and member.pk in term.learner_views:
            result = term.learner_views[member.pk].get(task.pk)
        else:
            result = (feedback := get_feedback(task, member)) and asdict(feedback)
        if result:
            views[member.pk][task.pk] = result
    if release := get_latest_release(term.course):
        for course_grade in release.course_grades.filter(member__in=members).values():
            views[course_grade["member_id"]][GRADE_KEY] = course_grade | {
                "credit_weight": release.credit_weight
            }
    return views


def get_expected_comments(term, task_id, author_id):
    """Return the comments as they were at the task's release, less those hidden, voided or erased since."""
    comments = []
    for rater_id, rating in term.released_inputs[task_id][author_id].ratings.items():
        lookup = {"task_id": task_id, "author_id": author_id, "rater_id": rater_id}
        values = term.ledger.get_values(Review, lookup)
        is_voided = any(revision >= rating.revision for revision in term.voided_revisions[values.get("id")])
        if not (values.get("comment_hidden") or is_voided or rater_id in term.erased_ids):
            comments += [rating.comment, term.criterion_comments.get((values.get("id"), rating.revision))]
    return sorted(filter(None, comments))


def get_peer_comments(result):
    comments = [*result["comments"], *(item for row in result["criteria"] for item in row["comments"])]
    return sorted(comment["text"] for comment in comments if comment["text"])


def _remove_comments(view):
    return {
        key: result
        | {"comments": None, "criteria": [row | {"comments": None} for row in result.get("criteria", ())]}
        for key, result in view.items()
    }


@register_invariant
def check_learner_views(term, snapshot):
    unchanged_task_ids = snapshot.rows_by_task.keys() - snapshot.changed_task_ids
    for member_id, view in fetch_learner_views(term, unchanged_task_ids=unchanged_task_ids).items():
        assert_anonymous(term, member_id, repr(view), "The result")
        # There is no earlier view if the learner is new, or was withdrawn at the latest release.
        earlier_view = term.learner_views.get(member_id, view)
        assert _remove_comments(view) == _remove_comments(earlier_view), f"Member {member_id} saw a change."
        term.learner_views[member_id] = view
        for task_id in view.keys() - {GRADE_KEY}:
            assert task_id in term.released_inputs, f"Member {member_id} sees the unreleased task {task_id}."
            comments = get_peer_comments(view[task_id])
            assert comments == get_expected_comments(term, task_id, member_id), (task_id, member_id)
    _compare_with_api(term, snapshot)


def _compare_with_api(term, snapshot):
    """Requests are slow, so each step samples one learner and one result."""
    random = term.create_step_random("results")
    member_id = random.choice(sorted(snapshot.get_learner_ids()))
    key = random.choice([GRADE_KEY, *(task.id for task in snapshot.filter_rows(Task, state="closed"))])
    path = f"courses/{term.course.pk}/mine/grade/" if key == GRADE_KEY else f"tasks/{key}/mine/result/"
    response, expected = term.api_clients[member_id].send("GET", path), term.learner_views[member_id].get(key)
    assert response.status_code == (200 if expected else 404), path
    field_name = "grade" if key == GRADE_KEY else "points"
    assert not expected or response.json()[field_name] == expected[field_name], path
