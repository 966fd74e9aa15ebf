"""A task keeps the sections and teams that it ran with."""

from datetime import timedelta

import pytest
from django.utils import timezone

from assessment.models import TaskTeamMembership
from assessment.selectors.memberships import get_task_groupings
from assessment.services.allocations.proposals import unpublish_allocation
from assessment.services.courses import delete_course
from assessment.services.task_states import close_task, reopen_task
from courses.models import RosterLabels, Section, Team
from courses.selectors.groupings import Grouping, TeamName
from courses.services.members import update_member
from tests.support.allocations import make_published_task
from tests.support.factories import make_task, set_labels

BEFORE, AFTER = Grouping(("Lab A",), TeamName("Owls")), Grouping(("Lab B",), TeamName("Jays"))


@pytest.fixture
def learner(learners):
    set_labels(learners[0], section="Lab A", team="Owls")
    return learners[0]


def move_learner(learner, instructor):
    update_member(learner, actor=instructor.user, section="Lab B", team="Jays")


def test_a_correction_reaches_a_running_task_and_not_a_closed_one(course, learner, instructor):
    closed_task, running_task, draft = (
        make_task(course, state) for state in ("closed", "reviewing", "draft")
    )
    move_learner(learner, instructor)
    groupings = [get_task_groupings(task)[learner.pk] for task in (closed_task, running_task, draft)]
    assert groupings == [BEFORE, AFTER, AFTER]
    assert not draft.team_memberships.exists()
    assert get_task_groupings(closed_task)[instructor.pk] == Grouping((), None)


def test_reopening_applies_the_corrections_made_since_closing(course, learner, instructor):
    task = make_task(course, "reviewing")
    close_task(task=task, actor=instructor.user)
    move_learner(learner, instructor)
    assert get_task_groupings(task)[learner.pk] == BEFORE
    reopen_task(task=task, review_by=timezone.now() + timedelta(days=9), actor=instructor.user)
    assert get_task_groupings(task)[learner.pk] == AFTER


def test_publishing_stores_the_memberships_and_unpublishing_drops_them(course, learner):
    task = make_published_task(course, allocation_method="random")
    assert task.team_memberships.values_list("member", "team__name").get() == (learner.pk, "Owls")
    assert task.section_memberships.values_list("member", "section__name").get() == (learner.pk, "Lab A")
    unpublish_allocation(task=task, actor=None)
    assert not task.team_memberships.exists() and not task.section_memberships.exists()
    assert get_task_groupings(task)[learner.pk] == BEFORE


def test_deleting_the_course_deletes_its_groupings(course, learner):
    make_task(course, "reviewing")
    delete_course(course)
    assert not any(model.objects.exists() for model in (RosterLabels, Section, Team, TaskTeamMembership))
