"""Sections and teams as rows, kept in step with the roster's labels."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from courses.exceptions import ActionError
from courses.formats.rosters import read_roster
from courses.models import Role, RosterLabels, Section, Team
from courses.selectors.groupings import Grouping, TeamName, get_groupings
from courses.services.members import add_member, update_member
from courses.services.rosters import import_roster
from tests.support.api import ApiTestClient
from tests.support.factories import make_course, make_roster_entry
from tests.support.pages import create_signed_in_client


def import_labels(course, labels, *, actor):
    rows = [
        f'L{index},l{index}@example.edu,"{section}",{team}' for index, (section, team) in enumerate(labels)
    ]
    roster = read_roster("\n".join(["name,email,section,team", *rows]).encode(), name="roster.csv")
    return import_roster(course, roster, actor=actor, send_mail=False)


def get_teams(course):
    return {str(team): (str(team.section or ""), team.memberships.count()) for team in course.teams.all()}


def test_a_roster_becomes_rows_and_reads_back_verbatim(course, instructor):
    labels = [("Lab A", "Team 1"), ("lab a", "team 1"), ("Honours und Lab A", "Team 1")]
    labels += [("Lab B", "Team 1")] * 3 + [("Lab A", "Owls"), ("Lab B", "Owls"), ("Lab B", "Owls")]
    labels += [("Lab B", "Jays"), ("", "Jays"), ("", "")]
    import_labels(course, labels, actor=instructor.user)
    assert {str(section): section.memberships.count() for section in course.sections.all()} == {
        "Lab A": 4,
        "Lab B": 6,
        "Honours": 1,
    }
    assert get_teams(course) == {
        "Team 1 (Lab A)": ("Lab A", 3),
        "Team 1 (Lab B)": ("Lab B", 3),
        "Owls": ("", 3),
        "Jays": ("Lab B", 2),
    }
    assert get_groupings(course.pk)[course.members.get(name="L2").pk] == Grouping(
        ("Honours", "Lab A"), TeamName("Team 1", "Lab A")
    )
    members = ApiTestClient(instructor)("GET", f"courses/{course.pk}/members/?show=learners")["results"]
    assert [(member["section"], member["team"]) for member in members] == labels
    assert not any(vars(import_labels(course, labels, actor=instructor.user)).values())


def test_a_later_member_changes_how_earlier_labels_are_split(course, instructor):
    member = add_member(course, actor=instructor.user, name="Ada", section="Lab A and Honours")
    assert get_groupings(course.pk)[member.pk].sections == ("Lab A and Honours",)
    add_member(course, actor=instructor.user, name="Bo", section="Lab A")
    assert get_groupings(course.pk)[member.pk].sections == ("Lab A", "Honours")
    assert sorted(map(str, course.sections.all())) == ["Honours", "Lab A"]


def test_a_role_change_regroups_the_learners(course, instructor):
    members = [make_roster_entry(course, name="L", section=name, team="Team 1") for name in "AABB"]
    assert get_teams(course) == {"Team 1 (A)": ("A", 2), "Team 1 (B)": ("B", 2)}
    update_member(members[3], actor=instructor.user, role=Role.ASSISTANT)
    assert get_teams(course) == {"Team 1": ("", 4)}


def test_a_new_spelling_keeps_the_ids_and_clearing_deletes_the_rows(course, instructor):
    member = make_roster_entry(course, name="Ada", section="lab a", team="owls")
    other_member = make_roster_entry(make_course(), name="Bo", section="lab a", team="owls")
    section, team = course.sections.get(), course.teams.get()
    update_member(member, actor=instructor.user, section="Lab A", team="Owls")
    assert course.sections.values_list("pk", "name").get() == (section.pk, "Lab A")
    assert course.teams.values_list("pk", "name", "section").get() == (team.pk, "Owls", section.pk)
    update_member(member, actor=instructor.user, section="", team="")
    assert (member.section, member.team) == ("", "")
    assert RosterLabels.objects.get().member == other_member
    assert (Section.objects.get().name, Team.objects.get().name) == ("lab a", "owls")


@pytest.mark.parametrize("labels", [{"section": "x" * 201}, {"team": "a\0b"}])
def test_an_invalid_label_is_refused(course, instructor, labels):
    with pytest.raises(ActionError, match=r"^(Section|Team): "):
        add_member(course, actor=instructor.user, name="Ada", **labels)
    assert not RosterLabels.objects.exists()


def test_the_roster_sorts_an_empty_label_first(course, instructor):
    for name in "B", "A":
        make_roster_entry(course, name=name, section=name)
    response = create_signed_in_client(instructor).get(
        reverse("roster", args=[course.pk]), {"sort": "section"}
    )
    assert [member.section for member in response.context["listing"].page] == ["", "A", "B"]
    assert (response.context["counts"]["sections"], response.context["counts"]["teams"]) == (2, 0)


def test_query_counts_do_not_grow_with_the_roster(course, instructor):
    client, api = create_signed_in_client(instructor), ApiTestClient(instructor)

    def count_queries(learner_count, prefix):
        labels = [(f"{prefix}{index // 8}", f"{prefix}{index // 4}") for index in range(learner_count)]
        with CaptureQueriesContext(connection) as queries:
            import_labels(course, labels, actor=instructor.user)
            client.get(reverse("roster", args=[course.pk]))
            api("GET", f"courses/{course.pk}/members/")
        return len(queries)

    count_queries(4, "A")
    assert count_queries(12, "B") == count_queries(240, "C")
