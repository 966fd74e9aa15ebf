"""A release moves exactly what its preview said, and its results follow from the acknowledged inputs."""

from statistics import fmean, median
from typing import NamedTuple

import pytest

from assessment.models import MarkOverride, Report, ReportVersion, Review, StaffMark, Task, TaskAccommodation
from assessment.selectors.releases import get_releasable_marksheets
from tests.stateful.invariants.results import GRADE_KEY, fetch_learner_views, get_peer_comments
from tests.stateful.registry import register_invariant
from tests.stateful.snapshot import Snapshot

GRADE_FIELDS = (
    "grade",
    "rank",
    "credit",
    "task_average",
    "is_provisional",
    "required_review_count",
    "completed_review_count",
)
RESULT_FIELDS = ("status", "points", "override_reason")
# What a feedback-only result shows instead.
HIDDEN_SCORES = {"points": None, "ratings": [], "override_reason": ""}
# Points and grades are rounded to two decimals, and so are the figures that they are computed from.
TOLERANCE = 0.011


class AcknowledgedRating(NamedTuple):
    score: float
    revision: int
    comment: str


class ResultInputs(NamedTuple):
    """All that may determine one learner's result in one task."""

    # By rater id.
    ratings: dict
    has_report: bool
    is_excused: bool
    staff_mark: dict | None
    override: dict | None
    weight: float
    lowest_points: float
    mark_method: str
    absent_is_missing: bool
    is_graded: bool


@register_invariant
def check_changes_are_releasable(term, snapshot):
    """Once the jobs have run, a marksheet waits for each closed task whose results are not up to date."""
    if snapshot.has_queued_jobs:
        return
    waiting_task_ids = set(get_releasable_marksheets(term.course).values_list("task", flat=True))
    for task in snapshot.filter_rows(Task, state="closed"):
        for member_id in () if task.id in waiting_task_ids else snapshot.get_learner_ids():
            released = term.released_inputs.get(task.id, {}).get(member_id)
            assert released, f"Task {task.id} has no result for member {member_id}, and none is waiting."
            current = _collect_inputs(term, task, member_id)
            assert _select_effective_inputs(current) == _select_effective_inputs(released), (
                task.id,
                member_id,
            )


def _select_effective_inputs(inputs):
    """Return the inputs whose change must always be released. Erasure blanks the texts without a release."""
    ratings = {rater_id: (rating.score, rating.revision) for rater_id, rating in inputs.ratings.items()}
    points = None if inputs.is_excused else inputs.override and inputs.override["points"]
    return (
        ratings,
        points,
        inputs.is_excused,
        inputs.staff_mark,
        inputs.weight,
        inputs.lowest_points,
        inputs.is_graded,
    )


def verify_release(term, preview, release):
    snapshot, earlier_inputs = Snapshot(), dict(term.released_inputs)
    task_ids = [changes.marksheet.task_id for changes in preview.tasks]
    for task_id in task_ids:
        (task,) = snapshot.filter_rows(Task, id=task_id)
        term.released_inputs[task_id] = {pk: _collect_inputs(term, task, pk) for pk in term.identities}
        _verify_rated_versions(term, snapshot, task_id)
        term.statistics[f"{'later' if task_id in earlier_inputs else 'first'} release of a task"] += 1
    term.statistics["releases"] += 1
    earlier_graded_ids, graded_ids = map(_get_graded_task_ids, (earlier_inputs, term.released_inputs))
    is_correction = task_ids and all(
        pk in earlier_graded_ids and pk not in term.recomputed_task_ids for pk in graded_ids & set(task_ids)
    )
    keeps_grades = task_ids and not (earlier_graded_ids | graded_ids) & set(task_ids)

    views = fetch_learner_views(term)
    for member_id, after in views.items():
        before = term.learner_views[member_id]
        _compare_with_preview(preview, member_id, before, after)
        if keeps_grades:
            assert _select_fields(before.get(GRADE_KEY), GRADE_FIELDS) == _select_fields(
                after.get(GRADE_KEY), GRADE_FIELDS
            )
        elif graded_ids:
            _verify_grade(term, member_id, after, graded_ids)
        else:
            assert GRADE_KEY not in after, f"Member {member_id} has a grade from feedback-only tasks."
        for task_id in task_ids:
            (task,) = snapshot.filter_rows(Task, id=task_id)
            inputs = term.released_inputs[task_id][member_id]
            _verify_result(task, inputs, after[task_id])
            is_unchanged = task_id in before and _select_numeric_inputs(inputs) == _select_numeric_inputs(
                earlier_inputs[task_id][member_id]
            )
            if is_unchanged and task_id not in term.recomputed_task_ids:
                assert after[task_id]["points"] == before[task_id]["points"], (
                    f"Member {member_id} changed without a changed input."
                )
        if is_correction and GRADE_KEY in before and GRADE_KEY in after:
            _verify_corrected_grade(member_id, before[GRADE_KEY], after[GRADE_KEY])
    term.learner_views = views
    term.recomputed_task_ids -= set(task_ids)


def _get_graded_task_ids(inputs_by_task):
    return {
        pk for pk, by_member in inputs_by_task.items() if any(row.is_graded for row in by_member.values())
    }


def _verify_rated_versions(term, snapshot, task_id):
    """A rating of a replaced report version is released only if staff kept it."""
    for review in snapshot.filter_rows(Review, task_id=task_id, status="submitted"):
        if (
            review.version_id
            and review.id not in term.kept_review_ids
            and review.author_id not in term.erased_ids
        ):
            (report,) = snapshot.filter_rows(Report, task_id=task_id, author_id=review.author_id)
            assert review.version_id == snapshot.filter_rows(ReportVersion, report_id=report.id)[-1].id, (
                review
            )


def _collect_inputs(term, task, member_id):
    ledger, lookup = term.ledger, {"task_id": task.id, "author_id": member_id}
    ratings = {
        key["rater_id"]: AcknowledgedRating(
            values["score"], values.get("revision", 0), values.get("comment", "")
        )
        for key, values in ledger.filter_entries(Review, status="submitted", **lookup)
    }
    return ResultInputs(
        ratings=ratings,
        has_report=ledger.get_values(Report, lookup) is not None,
        is_excused=bool(
            ledger.filter_entries(TaskAccommodation, task_id=task.id, member_id=member_id, excused=True)
        ),
        staff_mark=ledger.get_values(StaffMark, lookup),
        override=ledger.get_values(MarkOverride, lookup),
        weight=task.weight,
        lowest_points=task.lowest_points,
        mark_method=task.mark_method,
        absent_is_missing=task.absent_is_missing,
        is_graded=task.is_graded,
    )


def _select_numeric_inputs(inputs):
    return inputs._replace(ratings={pk: rating.score for pk, rating in inputs.ratings.items()}, weight=None)


def _select_fields(source, field_names):
    values = source._asdict() if isinstance(source, tuple) else source
    return values and {name: values[name] for name in field_names}


def _describe_previewed_result(result):
    return result and _select_fields(result, RESULT_FIELDS) | {
        "ratings": sorted(result.scores.values()),
        "comments": sorted(
            text
            for review_id in result.scores
            for text in (
                result.comments.get(review_id),
                *result.criterion_comments.get(review_id, {}).values(),
            )
            if text
        ),
    }


def _describe_shown_result(result):
    return result and _select_fields(result, RESULT_FIELDS) | {
        "ratings": sorted(result["ratings"]),
        "comments": get_peer_comments(result),
    }


def _compare_with_preview(preview, member_id, before, after):
    changes_by_task = {changes.marksheet.task_id: changes.results for changes in preview.tasks}
    for task_id in (before.keys() | after.keys()) - {GRADE_KEY}:
        shown_before, shown_after = (_describe_shown_result(view.get(task_id)) for view in (before, after))
        if change := changes_by_task.get(task_id, {}).get(member_id):
            expected = _describe_previewed_result(change.after)
            if expected and not after[task_id]["is_graded"]:
                expected |= HIDDEN_SCORES
            assert shown_after == expected, (task_id, member_id)
            if task_id not in before or before[task_id]["is_graded"]:
                assert _select_fields(before.get(task_id), ["points"]) == _select_fields(
                    change.before, ["points"]
                )
        elif task_id in before and before[task_id]["is_graded"] != after[task_id]["is_graded"]:
            assert task_id in changes_by_task and shown_after | HIDDEN_SCORES == shown_before | HIDDEN_SCORES
        else:
            assert shown_after == shown_before, (
                f"Task {task_id} changed for member {member_id} unlike the preview."
            )
    shown_before, shown_after = (
        _select_fields(view.get(GRADE_KEY), GRADE_FIELDS) for view in (before, after)
    )
    if change := preview.grades.get(member_id):
        assert shown_before == _select_fields(change.before, GRADE_FIELDS), member_id
        assert shown_after == _select_fields(change.after, GRADE_FIELDS), member_id
    else:
        assert shown_after == shown_before, f"The grade of member {member_id} changed unlike the preview."


def _verify_result(task, inputs, result):
    def convert_to_points(score):
        fraction = (score - task.scale_low) / (task.scale_high - task.scale_low)
        return inputs.lowest_points + (100 - inputs.lowest_points) * fraction

    scores = sorted(rating.score for rating in inputs.ratings.values())
    expected_ratings = scores if inputs.is_graded else []
    assert sorted(result["ratings"]) == expected_ratings, "An acknowledged rating is missing from the result."
    if not task.is_imported:
        counts = [item for criterion in result["criteria"] for item in criterion["levels"]]
        assert [item["level"]["number"] for item in counts for _ in range(item["count"])] == scores
    if inputs.is_excused:
        expected = "excused", None
    elif inputs.override:
        expected = "override", inputs.override["points"]
    elif inputs.staff_mark:
        expected = "staff", convert_to_points(inputs.staff_mark["score"])
    elif scores and (aggregate := {"mean": fmean, "median": median}.get(inputs.mark_method)):
        expected = "peers", convert_to_points(aggregate(scores))
    elif scores:
        # The model's estimate has no oracle, but it lies on the scale.
        expected = "peers", min(max(result["points"] or 0, inputs.lowest_points), 100)
    elif inputs.has_report or not inputs.absent_is_missing:
        expected = "waiting", None
    else:
        expected = "missing", 0
    if not inputs.is_graded:
        expected = expected[0], None
    assert (result["status"], result["points"]) == pytest.approx(expected, abs=TOLERANCE), inputs


def _verify_grade(term, member_id, view, graded_ids):
    grade = view[GRADE_KEY]
    assert grade["completed_review_count"] == sum(
        member_id in inputs.ratings
        for inputs_by_member in map(term.released_inputs.get, graded_ids)
        if member_id in inputs_by_member and not inputs_by_member[member_id].is_excused
        for inputs in inputs_by_member.values()
    ), f"Member {member_id} is not credited with exactly their submitted reviews."
    weighted_points = [
        (view[task_id]["points"], term.released_inputs[task_id][member_id].weight)
        for task_id in view.keys() - {GRADE_KEY}
        if view[task_id]["points"] is not None
    ]
    total_weight = sum(weight for _points, weight in weighted_points)
    expected_average = expected_grade = None
    if total_weight:
        expected_average = expected_grade = (
            sum(points * weight for points, weight in weighted_points) / total_weight
        )
        if grade["credit"] is not None:
            share = grade["credit_weight"] / 100
            expected_grade = min(100, (1 - share) * expected_average + share * grade["credit"])
    expected = pytest.approx((expected_average, expected_grade), abs=TOLERANCE)
    assert (grade["task_average"], grade["grade"]) == expected, member_id


def _verify_corrected_grade(member_id, before, after):
    """Correcting other learners' results moves nobody's credit for reviewing."""
    count_fields = ["required_review_count", "completed_review_count"]
    if _select_fields(before, count_fields) == _select_fields(after, count_fields):
        assert after["credit"] == before["credit"], f"A correction moved the credit of member {member_id}."
