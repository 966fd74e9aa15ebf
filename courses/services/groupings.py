"""Storing roster labels, and deriving a course's sections, teams and memberships from them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Exists, OuterRef

from courses.db.batches import split_into_batches
from courses.db.bulk import insert_rows, sync_rows, update_rows
from courses.models import (
    Course,
    Member,
    Role,
    RosterLabels,
    Section,
    SectionMembership,
    Team,
    TeamMembership,
)
from courses.selectors.groupings import Grouping, TeamName, resolve_groupings
from courses.signals import groupings_changed
from courses.tabular.cells import normalize_id

SECTION_MEMBERSHIP_COLUMNS = ("member_id", "section_id", "position")
TEAM_MEMBERSHIP_COLUMNS = ("member_id", "team_id")

TeamKey = tuple[str, str]


def build_roster_labels(member: Member, **changes: str) -> RosterLabels:
    """Return the unsaved labels of `member` with `changes`. `member` shows the new values at once."""
    return RosterLabels(member=member, **{"section": member.section, "team": member.team, **changes})


def save_roster_labels(course: Course, labels: Sequence[RosterLabels]) -> None:
    """Replace the labels of their members, and update the groupings. Call with `course` locked."""
    if not labels:
        return
    for member_ids in split_into_batches(row.member.pk for row in labels):
        RosterLabels.objects.filter(member__in=member_ids).delete()
    rows = [row for row in labels if row.section or row.team]
    columns: dict[str, list[Any]] = {
        "member_id": [row.member.pk for row in rows],
        "section": [row.section for row in rows],
        "team": [row.team for row in rows],
    }
    insert_rows(RosterLabels, columns)
    update_groupings(course)


def update_groupings(course: Course) -> None:
    """Make the rows match the labels. Call with `course` locked, after changing a label or a role.

    A section or team keeps its id for as long as its name differs only in case or spacing.
    """
    groupings = _resolve_course_groupings(course)
    section_ids = _store_sections(course, groupings.values())
    team_ids = _store_teams(course, groupings.values(), section_ids)
    section_rows = [
        (member_id, section_ids[name], position)
        for member_id, grouping in groupings.items()
        for position, name in enumerate(grouping.sections)
    ]
    team_rows = [
        (member_id, team_ids[grouping.team]) for member_id, grouping in groupings.items() if grouping.team
    ]
    changes = [
        sync_rows(
            SectionMembership.objects.filter(section__course=course), SECTION_MEMBERSHIP_COLUMNS, section_rows
        ),
        sync_rows(TeamMembership.objects.filter(team__course=course), TEAM_MEMBERSHIP_COLUMNS, team_rows),
    ]
    if any(changes):
        groupings_changed.send(sender=Course, course=course)
    _delete_unreferenced_rows(course)


def _resolve_course_groupings(course: Course) -> dict[int, Grouping]:
    """Return the grouping of each member who has labels, by id, with learners first.

    Withdrawn learners are included, so that a withdrawal does not regroup the others.
    """
    labels = RosterLabels.objects.filter(member__course=course, member__is_visible=True).order_by("member")
    rows = list(labels.values_list("member", "member__role", "section", "team"))
    groupings: dict[int, Grouping] = {}
    # Staff are resolved separately: their labels must not count towards the size of a team.
    for subset in (
        [row for row in rows if row[1] == Role.LEARNER],
        [row for row in rows if row[1] != Role.LEARNER],
    ):
        resolved = resolve_groupings([(section, team) for _, _, section, team in subset])
        groupings.update(zip((row[0] for row in subset), resolved, strict=True))
    return groupings


def _store_sections(course: Course, groupings: Iterable[Grouping]) -> dict[str, int]:
    """Create or respell the sections in `groupings`, and return their ids by name."""
    names = list(dict.fromkeys(name for grouping in groupings for name in grouping.sections))
    # Reversed, so that the first spelling is kept.
    spellings = {normalize_id(name): name for name in reversed(names)}
    sections = {normalize_id(section.name): section for section in course.sections.all()}
    respelled = [
        Section(pk=section.pk, course=course, name=spellings[key])
        for key, section in sections.items()
        if spellings.get(key, section.name) != section.name
    ]
    update_rows(Section, respelled, ["name"])
    new_names = [name for key, name in spellings.items() if key not in sections]
    insert_rows(Section, {"name": new_names}, course=course)
    ids = {normalize_id(name): pk for name, pk in course.sections.values_list("name", "pk")}
    return {name: ids[normalize_id(name)] for name in names}


def _store_teams(
    course: Course, groupings: Iterable[Grouping], section_ids: dict[str, int]
) -> dict[TeamName, int]:
    """Create or update the teams in `groupings`, and return their ids by name."""
    member_sections: dict[TeamName, list[tuple[str, ...]]] = defaultdict(list)
    for grouping in groupings:
        if grouping.team:
            member_sections[grouping.team].append(grouping.sections)
    values: dict[TeamKey, tuple[str, str, int | None]] = {}
    for name, sections in member_sections.items():
        section_id = section_ids.get(_choose_team_section(name, sections))
        values.setdefault(_get_team_key(name.name, name.qualifier), (name.name, name.qualifier, section_id))

    changed_teams = []
    for team in course.teams.all():
        stored_values = team.name, team.qualifier, team.section_id
        new_values = values.pop(_get_team_key(team.name, team.qualifier), stored_values)
        if new_values != stored_values:
            team.name, team.qualifier, team.section_id = new_values
            changed_teams.append(team)
    update_rows(Team, changed_teams, ["name", "qualifier", "section"])
    column_names = "name", "qualifier", "section_id"
    columns = {name: [row[index] for row in values.values()] for index, name in enumerate(column_names)}
    insert_rows(Team, columns, course=course)
    ids = {_get_team_key(*names): pk for pk, *names in course.teams.values_list("pk", "name", "qualifier")}
    return {name: ids[_get_team_key(name.name, name.qualifier)] for name in member_sections}


def _get_team_key(name: str, qualifier: str) -> TeamKey:
    return normalize_id(name), normalize_id(qualifier)


def _choose_team_section(team: TeamName, member_sections: list[tuple[str, ...]]) -> str:
    """Return a section that all the members who have any share, preferring `team.qualifier`, or ""."""
    known_sections = [sections for sections in member_sections if sections]
    shared = [
        name for name in next(iter(known_sections), ()) if all(name in names for names in known_sections)
    ]
    return team.qualifier if team.qualifier in shared else next(iter(shared), "")


def _delete_unreferenced_rows(course: Course) -> None:
    """Delete the teams, then the sections, that no row of any app references."""
    model: Any
    for model in Team, Section:
        rows = model.objects.filter(course=course)
        for relation in model._meta.related_objects:
            references = relation.related_model.objects.filter(**{relation.field.name: OuterRef("pk")})
            rows = rows.exclude(Exists(references))
        rows.delete()
