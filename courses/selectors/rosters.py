"""Matching a roster file to a course's members, and planning its import."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from courses.formats.roster_columns import MEMBER_FIELD_TITLES
from courses.formats.rosters import KEY_FIELD_LABELS, RosterEntry, RosterFile
from courses.messages.rosters import (
    ROSTER_DETAIL_TOO_LONG,
    ROSTER_DETAILS_DIFFER,
    ROSTER_DUPLICATE_ROW,
    ROSTER_SEVERAL_MATCHES,
)
from courses.models import Course, Member, Role
from courses.selectors.groupings import resolve_groupings
from courses.selectors.members import LABEL_FIELDS, get_detail_field
from courses.tabular.cells import normalize_id
from courses.tabular.exceptions import format_value_list
from courses.utils.stored_messages import MessageError

# In order of priority.
_MATCH_FIELDS = ("student_id", "lms_id", "username", "email")
# The roster fields that are columns of `Member`.
MEMBER_COLUMNS = [name for name in MEMBER_FIELD_TITLES if name not in LABEL_FIELDS]
_MAX_FIELD_LENGTHS = {name: get_detail_field(name).max_length for name in MEMBER_FIELD_TITLES}


@dataclass(frozen=True)
class RosterMatch:
    entry: RosterEntry
    member: Member
    changes: dict[str, str]

    @property
    def differences(self) -> list[tuple[str, str, str]]:
        """The label, old value and new value of each changed field."""
        return [
            (KEY_FIELD_LABELS.get(name, name.replace("_", " ")), getattr(self.member, name), value)
            for name, value in self.changes.items()
        ]


@dataclass(frozen=True)
class RosterImportPlan:
    """Each entry is in exactly one list. `absent` holds the learners whom no entry matches."""

    new: list[RosterEntry] = field(default_factory=list)
    changed: list[RosterMatch] = field(default_factory=list)
    unchanged: list[RosterMatch] = field(default_factory=list)
    staff: list[RosterMatch] = field(default_factory=list)
    withdrawn: list[RosterMatch] = field(default_factory=list)
    # Joined by code with this entry's address, which is unverified.
    unconfirmed: list[RosterMatch] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    absent: list[Member] = field(default_factory=list)
    # By member id: the role or status that excludes an absent learner, such as "Status: Dropped".
    exclusions: dict[int, str] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """A digest of the plan's effects, including the values that it would overwrite."""
        matches = [
            [(match.member.pk, match.member.is_unconfirmed, match.differences) for match in category]
            for category in (self.changed, self.withdrawn, self.unconfirmed)
        ]
        effects = (self.new, matches, [member.pk for member in self.absent])
        return hashlib.sha256(repr(effects).encode()).hexdigest()


class RosterConflictError(MessageError):
    """An entry cannot be matched to a member or stored. The message is shown to the user."""


class MemberMatcher:
    """Finds the member that a roster entry identifies."""

    def __init__(self, members: Sequence[Member], entries: Sequence[RosterEntry]) -> None:
        self._members_by_key: dict[tuple[str, str], list[Member]] = {}
        listed_ids = {normalize_id(entry.student_id) for entry in entries}
        for member in members:
            for key in _get_match_keys(member):
                self._members_by_key.setdefault(key, []).append(member)
            if member.student_id.isdigit() and member.student_id not in listed_ids:
                self._members_by_key.setdefault(("number", member.student_id.lstrip("0")), []).append(member)

    def find_member(self, entry: RosterEntry) -> Member | None:
        matched_fields: dict[Member, str] = {}
        for name, value in _get_match_keys(entry):
            candidates = self._members_by_key.get((name, value), [])
            if not candidates and name == "student_id" and value.isdigit():
                # Spreadsheets drop leading zeros.
                candidates = self._members_by_key.get(("number", value.lstrip("0")), [])
            for candidate in candidates:
                matched_fields.setdefault(candidate, name)
        if len(matched_fields) > 1:
            descriptions = "; ".join(
                f"{member.name} ({KEY_FIELD_LABELS[name]})" for member, name in matched_fields.items()
            )
            raise RosterConflictError(ROSTER_SEVERAL_MATCHES(people=descriptions))
        for member, matched_by in matched_fields.items():
            for name in ("student_id", "lms_id")[: _MATCH_FIELDS.index(matched_by)]:
                if (old := getattr(member, name)) and (new := getattr(entry, name)):
                    raise RosterConflictError(
                        ROSTER_DETAILS_DIFFER(
                            person=member,
                            same=KEY_FIELD_LABELS[matched_by],
                            other=KEY_FIELD_LABELS[name],
                            old=old,
                            new=new,
                        )
                    )
        return next(iter(matched_fields), None)


def plan_roster_import(course: Course, roster: RosterFile) -> RosterImportPlan:
    members = list(course.members.select_related("roster_labels").order_by("name", "pk"))
    matcher = MemberMatcher(members, roster.entries)
    plan = RosterImportPlan()
    row_by_member_id: dict[int, int] = {}
    for entry in roster.entries:
        try:
            _check_field_lengths(entry)
            member = matcher.find_member(entry)
            if member and row_by_member_id.setdefault(member.pk, entry.row) != entry.row:
                raise RosterConflictError(
                    ROSTER_DUPLICATE_ROW(row=row_by_member_id[member.pk], person=member)
                )
        except RosterConflictError as error:
            location = _("Row %(row)s (%(name)s)") % {"row": entry.row, "name": get_entry_display_name(entry)}
            plan.conflicts.append(f"{location}: {error}")
            continue
        if member is None:
            plan.new.append(entry)
        else:
            match = RosterMatch(entry, member, compute_member_changes(member, entry, columns=roster.columns))
            _get_match_category(match, plan).append(match)
    plan.absent.extend(
        member
        for member in members
        if member.role == Role.LEARNER and not member.withdrawn_at and member.pk not in row_by_member_id
    )
    absent_ids = {member.pk for member in plan.absent}
    for ignored_row in roster.ignored_rows:
        # A row that matches ambiguously identifies nobody. The learner is still listed as absent.
        with suppress(RosterConflictError):
            if (
                ignored_row.value
                and (member := matcher.find_member(ignored_row.entry))
                and member.pk in absent_ids
            ):
                plan.exclusions[member.pk] = ignored_row.value
    return plan


def describe_groupings(plan: RosterImportPlan) -> list[str]:
    """Return notices about the sections and teams that are split once the plan is applied."""
    matches = plan.changed + plan.unchanged + plan.withdrawn + plan.unconfirmed
    records: list[RosterEntry | Member] = [*plan.new, *plan.absent]
    labels = [(record.section, record.team) for record in records]
    for match in matches:
        labels.append(
            (match.changes.get("section", match.member.section), match.changes.get("team", match.member.team))
        )
    groupings = resolve_groupings(labels)
    notices = []
    pairs = zip(labels, groupings, strict=True)
    if values := sorted({section for (section, _team), grouping in pairs if len(grouping.sections) > 1}):
        notices.append(_("Read as several sections: %(values)s.") % {"values": format_value_list(values)})
    if names := sorted(
        {grouping.team.name for grouping in groupings if grouping.team and grouping.team.qualifier}
    ):
        notices.append(
            _("Read as a separate team in each section: %(names)s.") % {"names": format_value_list(names)}
        )
    return notices


def get_entry_display_name(entry: RosterEntry) -> str:
    return entry.name or entry.email or entry.username or entry.student_id


def compute_member_changes(member: Member, entry: RosterEntry, *, columns: Collection[str]) -> dict[str, str]:
    # An empty cell clears a label. For any other field it means "unknown".
    changes = {
        name: value
        for name in MEMBER_FIELD_TITLES
        if ((value := getattr(entry, name)) or (name in columns and name in LABEL_FIELDS))
        and value != getattr(member, name)
    }
    if entry.student_id.zfill(len(member.student_id)) == member.student_id:
        changes.pop("student_id", None)
    if entry.name and entry.name == f"{member.given_name} {member.family_name}".strip():
        # The name parts are unchanged since the last import, so keep a name that staff corrected.
        changes.pop("name", None)
    return changes


def get_roster_snapshot(course: Course) -> list[tuple[Any, ...]]:
    """Return every member value that a plan depends on."""
    fields = ["pk", "user", "role", "withdrawn_at", "is_unconfirmed", *MEMBER_COLUMNS]
    fields += [f"roster_labels__{name}" for name in LABEL_FIELDS]
    return list(course.members.order_by("pk").values_list(*fields))


def _get_match_keys(record: RosterEntry | Member) -> list[tuple[str, str]]:
    return [(name, normalize_id(value)) for name in _MATCH_FIELDS if (value := getattr(record, name))]


def _check_field_lengths(entry: RosterEntry) -> None:
    for name, max_length in _MAX_FIELD_LENGTHS.items():
        if len(getattr(entry, name)) > max_length:
            raise RosterConflictError(ROSTER_DETAIL_TOO_LONG(detail=name.replace("_", " "), most=max_length))


def _get_match_category(match: RosterMatch, plan: RosterImportPlan) -> list[RosterMatch]:
    if match.member.role != Role.LEARNER:
        return plan.staff
    if match.member.withdrawn_at:
        return plan.withdrawn
    if match.member.is_unconfirmed:
        return plan.unconfirmed
    return plan.changed if match.changes else plan.unchanged
