from dataclasses import replace
from statistics import fmean, median

import pytest

from assessment.jobs import marks as mark_jobs
from assessment.models import Mark, Review, Task, TaskAccommodation
from assessment.optimizer_inputs import (
    deserialize_analysis_inputs,
    load_analysis_inputs,
    serialize_analysis_inputs,
)
from assessment.selectors.marks import get_latest_analysis_run
from assessment.services.task_states import close_task
from courses.models import Role
from courses.services.members import add_member, update_member
from courses.utils.stored_messages import render_message
from optimizer.analysis import analyse_ratings
from tests.support.factories import make_rated_task, make_report, make_review, make_task
from tests.support.results import get_marks_by_member, recompute_task_marks


def test_closing_gives_marks_estimates_and_the_next_proposal(course, learners, instructor):
    task = make_rated_task(course, learners, state=Task.State.REVIEWING)
    next_task = make_task(course)
    close_task(task=task, actor=instructor.user)

    marks = get_marks_by_member(task)
    assert {mark.status for mark in marks.values()} == {Mark.Status.PEERS}
    assert marks[learners[0].pk].points < marks[learners[-1].pk].points
    assert get_latest_analysis_run(course).estimates.exclude(severity=None).exclude(
        ability=None
    ).count() == len(learners)
    assert next_task.allocation.is_optimised and next_task.allocation.published_at is None


def test_a_mark_is_reproducible_from_its_stored_ratings(task):
    for member_id, mark in get_marks_by_member(task).items():
        expected_scores = dict(task.reviews.filter(report__authors=member_id).values_list("pk", "score"))
        assert {review: score for review, score, *_ in mark.report_mark.ratings} == expected_scores
        average = sum(corrected * weight for *_, corrected, weight in mark.report_mark.ratings)
        assert mark.report_mark.mark == pytest.approx(average + mark.report_mark.calibration, abs=1e-4)
        assert mark.report_mark.low <= mark.report_mark.mark <= mark.report_mark.high
        assert mark.points == pytest.approx(100 * mark.report_mark.mark / 5, abs=0.005)


@pytest.mark.parametrize(("method", "formula"), [("mean", fmean), ("median", median)])
def test_the_chosen_method_gives_the_mark(course, learners, method, formula):
    task = make_rated_task(course, learners, mark_method=method, lowest_points=0)
    for member_id, mark in recompute_task_marks(task).items():
        expected = formula(task.reviews.filter(report__authors=member_id).values_list("score", flat=True))
        assert (mark.report_mark.mark, mark.report_mark.low) == (pytest.approx(expected), None)
        assert mark.points == pytest.approx(25 * (expected - 1), abs=0.005)


def test_missing_is_zero_excused_is_null_and_unrated_waits(course, learners):
    task = make_task(course, Task.State.CLOSED)
    rated, unrated, missing, excused = learners[:4]
    make_report(task, rated), make_report(task, unrated)
    make_review(task, author=rated, rater=missing, score=3)
    make_review(task, author=unrated, rater=missing)
    TaskAccommodation.objects.create(task=task, member=excused, excused=True)

    marks = recompute_task_marks(task)
    assert [(marks[learner.pk].status, marks[learner.pk].points) for learner in learners[:4]] == [
        ("peers", 60),
        ("waiting", None),
        ("missing", 0),
        ("excused", None),
    ]


def test_a_task_without_reports_is_still_marked(course, learners):
    assert {mark.status for mark in recompute_task_marks(make_task(course, Task.State.CLOSED)).values()} == {
        "missing"
    }


def test_blank_and_draft_ratings_enter_no_average(task, learners):
    before = get_marks_by_member(task)[learners[7].pk]
    make_review(task, author=learners[7], rater=learners[4])
    make_review(
        task,
        author=learners[7],
        rater=learners[5],
        status="started",
        draft={"answers": {}, "comment": "So far"},
    )
    after = recompute_task_marks(task)[learners[7].pk]
    assert (after.report_mark.mean, after.report_mark.mark, after.report_mark.rating_count) == (
        before.report_mark.mean,
        before.report_mark.mark,
        3,
    )


def test_required_review_count_excludes_declined_and_cancelled_reviews(task, learners):
    rater = learners[0]
    for author, status in zip(learners[1:5], ["assigned", "expired", "declined", "cancelled"], strict=True):
        make_review(task, author=author, rater=rater, status=status)
    mark = recompute_task_marks(task)[rater.pk]
    assert (mark.completed_review_count, mark.required_review_count) == (3, 5)


def test_someone_who_joins_after_the_close_gets_a_result(task, instructor):
    new_learner = add_member(task.course, actor=instructor.user, name="Late", email="late@example.edu")
    assert get_marks_by_member(task)[new_learner.pk].status == Mark.Status.MISSING


def test_someone_made_a_learner_again_while_marks_are_computed_keeps_a_result(
    task, learners, instructor, monkeypatch
):
    def change_role_then_serialize(inputs):
        update_member(learners[0], actor=instructor.user, role=Role.LEARNER)
        return serialize_analysis_inputs(inputs)

    update_member(learners[0], actor=instructor.user, role=Role.ASSISTANT)
    monkeypatch.setattr(mark_jobs, "serialize_analysis_inputs", change_role_then_serialize)
    assert learners[0].pk in recompute_task_marks(task)


def test_an_unconverged_analysis_stores_no_mark_or_estimate(task, monkeypatch):
    def analyse_without_convergence(*args, **kwargs):
        analysis = analyse_ratings(*args, **kwargs)
        return replace(
            analysis,
            marks=replace(analysis.marks, converged=False),
            fit=replace(analysis.fit, converged=False),
        )

    monkeypatch.setattr(mark_jobs, "analyse_ratings", analyse_without_convergence)
    assert {(mark.status, mark.points) for mark in recompute_task_marks(task).values()} == {("waiting", None)}
    analysis_run = get_latest_analysis_run(task.course)
    assert not analysis_run.estimates.exclude(severity=None).exists()
    assert (
        sum("did not converge" in render_message(warning) for warning in analysis_run.summary["warnings"])
        == 2
    )


def test_recomputing_keeps_one_analysis_run_and_one_marksheet(task):
    recompute_task_marks(task), recompute_task_marks(task)
    assert (task.course.analysis_runs.count(), task.marksheets.count()) == (1, 1)


def test_analysis_inputs_survive_a_serialization_round_trip(task):
    task.known_parameters = {"discrimination": 1.25, "thresholds": [-2.0, -1.0, 0.5, 2.0]}
    inputs = load_analysis_inputs([task])
    deserialized = deserialize_analysis_inputs(serialize_analysis_inputs(inputs))
    assert deserialized.known_tasks == inputs.known_tasks != {}
    rows = zip(
        deserialized.review_ids,
        deserialized.member_ids[deserialized.ratings.rater],
        deserialized.ratings.score,
        strict=True,
    )
    assert set(rows) == set(Review.objects.values_list("pk", "rater", "score"))
