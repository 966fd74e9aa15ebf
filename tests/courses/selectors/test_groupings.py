from collections import Counter

import pytest

from courses.models import Course, Role
from courses.selectors.groupings import Grouping, TeamName, get_groupings, resolve_groupings, split_sections
from tests.support.factories import make_roster_entry


@pytest.mark.parametrize(
    ("value", "other_values", "expected"),
    [
        ("", ["Lab A"], ()),
        ("lab  a", ["Lab A"], ("Lab A",)),
        ("Lab A and Honours", ["Lab A"] * 5, ("Lab A", "Honours")),
        ("Honours and lab a", ["Lab A"], ("Honours", "Lab A")),
        ("Labor A und Labor B", ["Labor A", "Labor B"], ("Labor A", "Labor B")),
        ("A, B, and C", ["B"], ("A", "B", "C")),
        ("A, B and C", ["A", "B", "C"], ("A", "B", "C")),
        ("A, B", ["A", "B"], ("A", "B")),
        ("Lab A, Monday", ["Lab A"], ("Lab A, Monday",)),
        ("Lab A, Monday and Honours", ["Lab A, Monday"], ("Lab A, Monday", "Honours")),
        ("Design and Technology", ["Lab A"], ("Design and Technology",)),
        ("Design and Technology 1", ["Design and Technology 2"], ("Design and Technology 1",)),
        ("Design and Technology", ["Design", "Design", "Design and Technology"], ("Design and Technology",)),
        ("Science, Technology, and Society", ["Lab A"], ("Science, Technology, and Society",)),
        ("Design and Technology and Lab A", ["Lab A"], ("Design and Technology", "Lab A")),
        ("Art and Design and Technology", ["Design and Technology"], ("Art", "Design and Technology")),
        ("A, B, and Design and Technology", ["A", "B"], ("A", "B", "Design and Technology")),
    ],
)
def test_section_is_split_only_on_evidence_from_the_course(value, other_values, expected):
    assert split_sections([*other_values, value])[-1] == expected


@pytest.mark.parametrize(
    ("member_counts", "expected"),
    [
        ({("", "Red Owls"): 2, ("", "red  owls"): 1, ("", ""): 1}, {"Red Owls": 3, "None": 1}),
        (
            {("A", "Team 1"): 3, ("B", "Team 1"): 3, ("A", "Team 2"): 2, ("B", "team 2"): 3},
            {"Team 1 (A)": 3, "Team 1 (B)": 3, "Team 2 (A)": 2, "Team 2 (B)": 3},
        ),
        (
            {("A", "Team 1"): 3, ("B", "Team 1"): 3, ("A", "Owls"): 2, ("B", "Owls"): 1},
            {"Team 1 (A)": 3, "Team 1 (B)": 3, "Owls": 3},
        ),
        ({("A", "Team 1"): 2, ("B", "Team 1"): 2, ("A", "Team 2"): 4}, {"Team 1": 4, "Team 2": 4}),
        ({("A", "Owls"): 2, ("B", "Owls"): 2, ("A", "Jays"): 2, ("B", "Jays"): 2}, {"Owls": 4, "Jays": 4}),
        (
            {("A", "Team 1"): 2, ("A and H", "Team 1"): 1, ("B", "Team 1"): 2, ("B and H", "Team 1"): 1},
            {"Team 1 (A)": 3, "Team 1 (B)": 3},
        ),
        ({("A", "Team 1"): 2, ("", "Team 1"): 2}, {"Team 1": 4}),
    ],
)
def test_team_identity(member_counts, expected):
    groupings = resolve_groupings(list(Counter(member_counts).elements()))
    names = (
        f"{team.name} ({team.qualifier})" if team and team.qualifier else str(team and team.name)
        for team in (grouping.team for grouping in groupings)
    )
    assert Counter(names) == expected


def test_withdrawal_and_staff_labels_do_not_regroup_learners(db):
    course = Course.objects.create(title="Physics")
    learners = [make_roster_entry(course, name="L", section=section, team="Team 1") for section in "AABB"]
    for _ in range(4):
        make_roster_entry(course, name="T", role=Role.ASSISTANT, team="Staff")
    course.members.filter(pk=learners[3].pk).update(withdrawn_at=course.created_at)
    assert get_groupings(course.pk)[learners[2].pk] == Grouping(("B",), TeamName("Team 1", "B"))
