"""Exporting and erasing a person's sections and teams."""

import io
import json
import zipfile

import pytest

from assessment.selectors.memberships import get_task_groupings
from courses.selectors.groupings import Grouping, TeamName
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.factories import make_member, make_task, set_labels


@pytest.fixture
def learner(course):
    """A learner who changed team after a task closed."""
    learner = make_member(course, section="Lab A", team="Quill's first team")
    make_task(course, "closed")
    set_labels(learner, team="Owls")
    return learner


def test_the_export_holds_the_labels_and_each_task_memberships(learner, instructor):
    file = io.BytesIO()
    export_personal_data(DataSubject.from_member(learner), output_file=file, actor=instructor.user)
    (course,) = json.loads(zipfile.ZipFile(file).read("data.json"))["courses"]
    assert (course["roster"]["section"], course["roster"]["team"]) == ("Lab A", "Owls")
    assert course["tasks"][0]["memberships"] == {"sections": ["Lab A"], "team": "Quill's first team"}


def test_erasure_deletes_their_memberships_and_keeps_those_of_others(course, learner, instructor):
    teammate = make_member(course, team="Owls")
    task = make_task(course, "closed")
    erase_personal_data(DataSubject.from_member(learner), actor=instructor.user)
    learner.refresh_from_db()
    assert (learner.section, learner.team) == ("", "")
    assert [team.name for team in course.teams.all()] == ["Owls"] and not course.sections.exists()
    groupings = get_task_groupings(task)
    assert (groupings[learner.pk], groupings[teammate.pk]) == (
        Grouping((), None),
        Grouping((), TeamName("Owls")),
    )
