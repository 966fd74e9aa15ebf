"""Reading members' sections and teams, and the rule that derives them from `RosterLabels`.

One label cannot be interpreted alone, so the rule takes the labels of a whole course.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean, median

from django.db.models import QuerySet

from courses.models import Member
from courses.tabular.cells import normalize_id

# Canvas joins a learner's sections as a sentence in the exporting user's language.
_CONJUNCTION = re.compile(r",? (?:and|und|y|et|e|en|och|og|ja|i) ")
_NUMBERED_NAME = re.compile(r"\d|(?:^|\s)\w$")


@dataclass(frozen=True)
class TeamName:
    """Equal for teammates. `qualifier` is empty unless other sections have their own team of this name."""

    name: str
    qualifier: str = ""


@dataclass(frozen=True)
class Grouping:
    sections: tuple[str, ...]
    team: TeamName | None


def get_groupings(course_id: int) -> dict[int, Grouping]:
    """Map the id of every member of the course to their sections and team."""
    members = Member.objects.filter(course=course_id)
    return load_groupings(members, section_relation="section_memberships", team_relation="team_membership")


def load_groupings(
    members: QuerySet[Member], *, section_relation: str, team_relation: str
) -> dict[int, Grouping]:
    """Read the memberships that the two relations of `members` lead to, in one query."""
    rows = members.values_list(
        "pk",
        f"{section_relation}__position",
        f"{section_relation}__section__name",
        f"{team_relation}__team__name",
        f"{team_relation}__team__qualifier",
    )
    groupings: dict[int, Grouping] = {}
    for member_id, _position, section, team, qualifier in sorted(rows):
        sections = groupings[member_id].sections if member_id in groupings else ()
        groupings[member_id] = Grouping(
            (*sections, section) if section else (), TeamName(team, qualifier) if team else None
        )
    return groupings


def resolve_groupings(labels: Sequence[tuple[str, str]]) -> list[Grouping]:
    """Return one grouping per (section, team) pair in `labels`."""
    sections = split_sections([section for section, _ in labels])
    teams = identify_teams([team for _, team in labels], sections)
    return list(map(Grouping, sections, teams))


def split_sections(values: Sequence[str]) -> list[tuple[str, ...]]:
    """Return the sections that each value names, ignoring case and spacing.

    "Lab A and Honours" is split only if one of its parts is also a whole value, so "Design and
    Technology" stays one section.
    """
    values = _unify_spellings(values)
    counts = Counter(map(normalize_id, filter(None, values)))
    splits = {value: list(_generate_splits(value)) for value in dict.fromkeys(values)}
    part_counts = Counter(
        normalize_id(part) for options in splits.values() for parts in options for part in parts
    )

    def count_known_parts(parts: Sequence[str]) -> int:
        return sum(normalize_id(part) in counts for part in parts)

    def is_list(value: str, parts: Sequence[str]) -> bool:
        keys = [normalize_id(part) for part in parts]
        if not _CONJUNCTION.search(value):
            return count_known_parts(parts) == len(parts)
        if all(key in counts or part_counts[key] > 1 for key in keys):
            return count_known_parts(parts) > 0
        # "Design and Technology" beside a section "Design" that is no larger is a section of its own.
        largest_count = max(counts[key] for key in keys)
        return largest_count == 1 or largest_count > counts[normalize_id(value)]

    spellings = {normalize_id(value): value for value in splits}
    sections: dict[str, tuple[str, ...]] = {value: (value,) if value else () for value in splits}
    for value, options in splits.items():
        if lists := [parts for parts in options if is_list(value, parts)]:
            parts = max(lists, key=count_known_parts)
            sections[value] = tuple(
                dict.fromkeys(spellings.setdefault(normalize_id(part), part) for part in parts)
            )
    return [sections[value] for value in values]


def identify_teams(names: Sequence[str], sections: Sequence[tuple[str, ...]]) -> list[TeamName | None]:
    """Return each member's team, ignoring case and spacing. `sections` is parallel to `names`."""
    names = _unify_spellings(names)
    sole_section_counts = Counter(zip(names, sections, strict=True))
    primary_sections = []
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, member_sections in zip(names, sections, strict=True):
        # A member of several sections counts in the one that holds most of their teammates.
        counts = {section: sole_section_counts[name, (section,)] for section in member_sections}
        primary = max(counts, key=counts.__getitem__) if any(counts.values()) else ", ".join(member_sections)
        primary_sections.append(primary)
        if name:
            sizes[name][primary] += 1
    reused_names = _find_reused_names(sizes)
    return [
        TeamName(name, section if name in reused_names else "") if name else None
        for name, section in zip(names, primary_sections, strict=True)
    ]


def _find_reused_names(sizes: dict[str, Counter[str]]) -> set[str]:
    """Return the names that denote a different team in each section. `sizes[name][section]` is a count."""
    parts = {
        name: [size for section, size in counts.items() if section and size > 1]
        for name, counts in sizes.items()
    }
    ambiguous = [name for name in sizes if len(parts[name]) > 1]
    totals = {name: counts.total() for name, counts in sizes.items()}
    if known_sizes := [total for name, total in totals.items() if len(parts[name]) < 2 and total > 1]:
        # Choose the interpretation whose team size is nearer to that of the unambiguous teams.
        size = median(known_sizes)
        return {name for name in ambiguous if abs(mean(parts[name]) - size) < abs(totals[name] - size)}
    return {
        name
        for name in ambiguous
        if _NUMBERED_NAME.search(name) or (len(ambiguous) > 1 and min(parts[name]) > 2)
    }


def _generate_splits(value: str) -> Iterator[list[str]]:
    """Yield each way to read `value` as "A and B", "A, B, and C" or "A, B"."""
    for match in _CONJUNCTION.finditer(value):
        head, last = value[: match.start()], value[match.end() :]
        if not match[0].startswith(","):
            yield [head, last]
        if ", " in head:
            yield [*filter(None, head.split(", ")), last]
    if ", " in value and not _CONJUNCTION.search(value):
        yield value.split(", ")


def _unify_spellings(values: Sequence[str]) -> list[str]:
    """Replace each value with the first one that differs from it only in case or spacing."""
    spellings: dict[str, str] = {}
    unified = {
        value: spellings.setdefault(normalize_id(value), " ".join(value.split()))
        for value in dict.fromkeys(values)
    }
    return [unified[value] for value in values]
