from dataclasses import replace
from random import Random

import pytest

from assessment.models import Task
from assessment.selectors.marks import get_latest_marksheet, get_points_rule
from assessment.selectors.rubric_points import compute_criterion_worths, compute_lowest_points
from assessment.selectors.rubrics import (
    CriterionAnswer,
    RubricCriterion,
    RubricLevel,
    compute_rubric_score,
    get_criteria,
    get_current_rubric,
    get_default_criteria,
)
from assessment.services.reviews import submit_review
from assessment.services.rubrics import set_rubric
from assessment.services.task_states import close_task
from assessment.services.tasks import copy_task, create_task, update_task
from courses.exceptions import ActionError, StaleWriteError
from tests.support.factories import make_report, make_review, make_task, run_jobs
from tests.support.rubrics import QUESTION, SOURCES, THESIS, build_criterion, get_criteria_without_ids


def get_stored_criteria(task):
    return get_criteria(get_current_rubric(task))


def rename_levels(criterion, *labels):
    pairs = zip(criterion.levels, labels, strict=True)
    return replace(criterion, levels=tuple(replace(level, label=label) for level, label in pairs))


def test_any_rating_is_worth_the_points_earned_over_the_points_possible():
    for seed in range(200):
        random = Random(seed)
        criteria = [
            build_criterion(
                "Title",
                sorted(random.sample(range(30), random.randint(2, 6))),
                weight=random.choice([0.5, 1, 3]),
                id=index,
            )
            for index in range(random.randint(1, 5))
        ]
        answers = [CriterionAnswer(row.id, random.randint(1, len(row.levels))) for row in criteria]
        earned = sum(
            row.weight * row.levels[answer.level - 1].points
            for row, answer in zip(criteria, answers, strict=True)
        )
        possible = sum(row.weight * row.levels[-1].points for row in criteria)
        rule = get_points_rule(Task(lowest_points=compute_lowest_points(criteria)))
        points = rule.compute_points(compute_rubric_score(criteria, answers))
        assert points == pytest.approx(100 * earned / possible, abs=1e-6), seed


def test_a_computed_mark_has_the_percentage_of_its_points(course, learners):
    task = make_task(course, "reviewing", mark_method="mean")
    set_rubric(task=task, criteria=[THESIS, SOURCES, QUESTION], actor=None)
    thesis, sources, _question = get_stored_criteria(task)
    make_report(task, learners[0])
    review = make_review(task, author=learners[0], rater=learners[1])
    answers = [CriterionAnswer(thesis.id, 2), CriterionAnswer(sources.id, 3)]
    submit_review(review=review, answers=answers, comment="")
    close_task(task=task, actor=None)
    run_jobs()
    assert get_latest_marksheet(task).marks.get(member=learners[0]).points == pytest.approx(80)
    assert "out of 20. The lowest levels are 1 star and 10%" in str(get_points_rule(task))


def test_each_criterions_worth():
    worths = compute_criterion_worths([THESIS, SOURCES, QUESTION])
    assert [worth and (worth.points, worth.percentage) for worth in worths] == [(8, 40), (12, 60), None]
    plain_criteria = [build_criterion("A", [None] * 2, weight=3), build_criterion("B", [None] * 5)]
    assert [worth.percentage for worth in compute_criterion_worths(plain_criteria)] == [75, 25]


def test_lowest_points_follow_the_rubrics_points(course):
    task = make_task(course, lowest_points=50)
    set_rubric(task=task, criteria=[build_criterion("Plain", [None] * 3)], actor=None)
    assert Task.objects.get().lowest_points == 50
    set_rubric(task=task, criteria=[THESIS, SOURCES], actor=None)
    assert Task.objects.get().lowest_points == 10
    with pytest.raises(ActionError, match="set by the rubric"):
        update_task(task=task, lowest_points=20, actor=None)
    assert copy_task(task=task, actor=None).lowest_points == 10
    revision = create_task(course=course, title="Final", revises=task, actor=None)
    assert (revision.lowest_points, get_criteria_without_ids(revision)) == (10, [THESIS, SOURCES])
    assert create_task(course=course, title="New", criteria=[SOURCES], actor=None).lowest_points == 0
    set_rubric(task=task, criteria=get_default_criteria(), actor=None)
    assert Task.objects.get(pk=task.pk).lowest_points == 20


@pytest.mark.parametrize(
    ("criteria", "expected_message"),
    [
        ([QUESTION], "at least one criterion with levels"),
        ([build_criterion("A", [1, 1])], "more points than the one before"),
        ([build_criterion("A", [2, 1])], "more points than the one before"),
        ([build_criterion("A", [-1, 1])], "from 0 to 1000"),
        ([build_criterion("A", [0, float("nan")])], "from 0 to 1000"),
        ([build_criterion("A", [0, 0.001])], "two decimals"),
        ([build_criterion("A", [999, 1000])], "at most 99%"),
        ([build_criterion("A", [None, 1])], "every level"),
        ([THESIS, build_criterion("A", [None, None])], "Criterion 2: Give points to every level"),
        ([THESIS, replace(QUESTION, min_comment_length=-1)], "minimum comment length"),
        ([replace(THESIS, description="x" * 1001)], "at most 1000"),
    ],
)
def test_an_invalid_rubric_is_refused(course, criteria, expected_message):
    with pytest.raises(ActionError, match=expected_message):
        set_rubric(task=make_task(course), criteria=criteria, actor=None)


def test_a_repeated_save_adds_no_version_and_a_stale_one_is_refused(course):
    task = make_task(course)
    criteria = [*get_stored_criteria(task), QUESTION]
    for _ in range(2):
        assert set_rubric(task=task, criteria=criteria, expected_version=1, actor=None).version == 2
    with pytest.raises(StaleWriteError):
        set_rubric(task=task, criteria=[THESIS], expected_version=1, actor=None)
    assert Task.objects.get().lowest_points == 20


def test_no_edit_changes_what_a_started_reviews_answers_mean(course, learners):
    task = make_task(course, "reviewing")
    set_rubric(task=task, criteria=[THESIS, SOURCES, QUESTION], actor=None)
    make_review(task, author=learners[0], rater=learners[1], status="started")
    thesis, sources, question = get_stored_criteria(task)
    refused_edits = (
        [thesis, sources],
        [thesis, question, sources],
        [thesis, replace(sources, id=None, title="New"), question],
        [thesis, sources, replace(question, id=None, title="New")],
        [thesis, sources, question, build_criterion("New", [0, 1])],
        [thesis, sources, replace(question, levels=sources.levels)],
        [thesis, replace(sources, weight=2), question],
        [thesis, replace(sources, levels=build_criterion("", [0, 5, 12]).levels), question],
        [replace(thesis, title=sources.title), replace(sources, title="Other"), question],
        [rename_levels(thesis, "Level 2", "Level 3", "Best"), sources, question],
        [RubricCriterion("Plain", (RubricLevel("No"), RubricLevel("Yes"))), question],
    )
    for criteria in refused_edits:
        with pytest.raises(ActionError, match="only the wording"):
            set_rubric(task=task, criteria=criteria, actor=None)
    edited = [
        rename_levels(replace(thesis, title="Claim", description="Why"), "Weak", "Level 2", "Best"),
        replace(sources, min_comment_length=30),
        question,
    ]
    set_rubric(task=task, criteria=[*edited, replace(QUESTION, title="Anything else?")], actor=None)
    assert get_stored_criteria(task)[:3] == edited
    assert len({criterion.id for criterion in get_stored_criteria(task)}) == 4
