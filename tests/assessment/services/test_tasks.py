from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from assessment.models import AnalysisRun, Task
from assessment.selectors.rubrics import RubricCriterion, RubricLevel, get_criteria, get_default_criteria
from assessment.services.courses import copy_course
from assessment.services.rubrics import set_rubric
from assessment.services.tasks import copy_task, create_task, delete_task, update_task
from courses.exceptions import ActionError
from tests.support.allocations import make_proposed_task
from tests.support.factories import make_rated_task, make_report, make_task, make_user

ESTIMATES = {"discrimination": 1.3, "thresholds": [-2, -1, 0.5, 2]}
CLARITY_CRITERION = RubricCriterion(
    "Clarity", (RubricLevel("Weak"), RubricLevel("Fair"), RubricLevel("Strong")), weight=2
)
SOURCES_CRITERION = RubricCriterion(
    "Sources", (RubricLevel("None"), RubricLevel("Some"), RubricLevel("Many")), weight=2
)


def test_a_task_needs_only_a_title(course):
    task = create_task(course=course, title=" First  essay ", actor=None)
    assert (task.title, task.state, task.submit_by) == ("First essay", "draft", None)
    assert get_criteria(task.rubrics.latest()) == [
        replace(get_default_criteria()[0], id=task.criteria.get().pk)
    ]


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"title": " "}, "Title"),
        ({"weight": -1}, "Weight"),
        ({"weight": float("nan")}, "must be numbers"),
        ({"lowest_points": 100}, "lowest rating"),
        ({"instructions": "a\0b"}, "null character"),
        ({"mark_method": "best"}, "not a valid choice"),
        ({"group_size": 1, "outside": 0}, "nobody would rate"),
        ({"state": "closed"}, "no setting called state"),
        ({"submit_by": timezone.now() + timedelta(2), "review_by": timezone.now()}, "due after"),
        ({"submit_by": timezone.now().replace(year=28)}, "Check the year"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(course, fields, expected_message):
    with pytest.raises(ActionError, match=expected_message):
        create_task(course=course, actor=None, **{"title": "Essay", **fields})
    assert not Task.objects.exists()


@pytest.mark.parametrize("change", [{"mark_method": "mean"}, {"group_size": 5}, {"max_outside": 2}])
def test_what_the_published_groups_depend_on_cannot_change(course, change):
    task = make_task(course, "reviewing")
    with pytest.raises(ActionError, match="published"):
        update_task(task=task, title="Other", actor=None, **change)
    assert "Other" not in (task.title, Task.objects.get().title)


def test_a_new_weight_or_points_rule_recomputes_a_closed_task(course):
    task = make_task(course, "closed")
    update_task(task=task, title="Renamed", weight=1, actor=None)
    assert not course.jobs.exists()
    update_task(task=task, weight=2, lowest_points=0, actor=None)
    assert (task.revision, course.jobs.get().kind) == (1, "mark")
    assert any(
        "Weight in the course grade: from 1 to 2" in entry.text for entry in course.audit_entries.all()
    )


def test_a_running_tasks_deadline_moves_only_into_the_future(course):
    task = make_task(course, "reviewing")
    for deadline in None, timezone.now() - timedelta(hours=1):
        with pytest.raises(ActionError, match="in the future"):
            update_task(task=task, review_by=deadline, actor=None)
    update_task(task=task, submit_by=timezone.now() + timedelta(1), actor=None)
    assert Task.objects.get().submit_by > timezone.now()


def test_a_task_is_deleted_only_while_no_work_would_be_lost(course, learners):
    delete_task(task=make_proposed_task(course), actor=None)
    task = make_task(course)
    make_report(task, learners[0])
    with pytest.raises(ActionError, match="holds reports"):
        delete_task(task=task, actor=None)
    assert list(Task.objects.all()) == [task]


def test_a_copy_carries_its_estimates_until_the_scoring_changes(course):
    task = make_task(course, "closed", weight=3, group_size=5, instructions="One\n\nTwo")
    set_rubric(task=task, criteria=[CLARITY_CRITERION], actor=None)
    AnalysisRun.objects.create(course=course, inputs=b"", task_parameters={str(task.pk): ESTIMATES})
    copy = copy_task(task=task, actor=None)
    assert (copy.state, copy.submit_by, copy.weight, copy.instructions) == ("draft", None, 3, "One\n\nTwo")
    set_rubric(task=copy, criteria=[replace(CLARITY_CRITERION, title="Lucidity", weight=1)], actor=None)
    assert copy_task(task=copy, actor=None).known_parameters == ESTIMATES
    set_rubric(task=copy, criteria=[CLARITY_CRITERION, SOURCES_CRITERION], actor=None)
    assert Task.objects.get(pk=copy.pk).known_parameters is None


def test_a_copied_course_has_the_tasks_and_none_of_the_people(course, learners, instructor):
    make_rated_task(course, learners, title="Essay")
    Task.objects.create(course=course, title="Upload", state="closed", is_imported=True, scale_high=30)
    with pytest.raises(ActionError, match="cannot create courses"):
        copy_course(course=course, title="Next term", actor=instructor.user)
    author = make_user(can_create_courses=True)
    copy = copy_course(course=course, title="Next term", actor=author)
    assert [(task.title, task.scale_high, task.rubrics.count()) for task in copy.tasks.all()] == [
        ("Essay", 5, 1),
        ("Upload", 5, 1),
    ]
    assert (copy.members.get().user, copy.time_zone) == (author, course.time_zone)


def test_once_reviews_are_started_only_the_rubrics_wording_changes(course, learners):
    task = make_rated_task(course, learners, state="reviewing")
    task.rubrics.update(
        criteria=create_task(
            course=course, title="x", actor=None, criteria=[CLARITY_CRITERION, SOURCES_CRITERION]
        )
        .rubrics.get()
        .criteria
    )
    structural_changes = (
        [CLARITY_CRITERION],
        [SOURCES_CRITERION, CLARITY_CRITERION],
        [replace(CLARITY_CRITERION, weight=1), SOURCES_CRITERION],
        [replace(CLARITY_CRITERION, levels=CLARITY_CRITERION.levels[::-1]), SOURCES_CRITERION],
        [replace(CLARITY_CRITERION, levels=CLARITY_CRITERION.levels[:2]), SOURCES_CRITERION],
    )
    for criteria in structural_changes:
        with pytest.raises(ActionError, match="only the wording"):
            set_rubric(task=task, criteria=criteria, actor=None)
    reworded = [replace(CLARITY_CRITERION, title="Clear writing"), SOURCES_CRITERION]
    for _ in range(2):
        assert set_rubric(task=task, criteria=reworded, actor=None).version == 2
    assert task.reviews.first().revisions.get().rubric.version == 1


@pytest.mark.parametrize(
    "criteria",
    [
        [],
        [replace(CLARITY_CRITERION, weight=0)],
        [replace(CLARITY_CRITERION, weight=float("nan"))],
        [replace(CLARITY_CRITERION, title="")],
        [replace(CLARITY_CRITERION, levels=(RubricLevel("Only"),))],
        [replace(CLARITY_CRITERION, levels=(RubricLevel("Same"), RubricLevel("Same")))],
    ],
)
def test_a_rubric_that_cannot_be_scored_is_refused(course, criteria):
    with pytest.raises(ActionError):
        set_rubric(task=make_task(course), criteria=criteria, actor=None)
