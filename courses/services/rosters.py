"""Importing a roster, and writing its members in bulk."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from courses.db.batches import split_into_batches
from courses.db.bulk import insert_rows, update_rows
from courses.exceptions import ActionError
from courses.formats.rosters import RosterEntry, RosterFile
from courses.messages.members import MEMBER_REINSTATED, MEMBER_WITHDRAWN, ROSTER_COUNTS, ROSTER_IMPORTED
from courses.models import AuditEntry, Course, Invitation, Member, RosterLabels, User
from courses.selectors.members import LABEL_FIELDS
from courses.selectors.rosters import (
    MEMBER_COLUMNS,
    RosterMatch,
    get_entry_display_name,
    get_roster_snapshot,
    plan_roster_import,
)
from courses.services.audit import record_audit_entry
from courses.services.groupings import build_roster_labels, save_roster_labels
from courses.services.invitations import InvitationBatch, prepare_invitations, save_invitations
from courses.signals import roster_changed
from courses.utils.stored_messages import Message, MessageType, render_message

PlanT = TypeVar("PlanT")
ResultT = TypeVar("ResultT")

# The number of plans built without the course lock, before one is built under it.
MAX_OPTIMISTIC_ATTEMPTS = 3
MAX_EMAIL_DOMAIN_LENGTH = 200


@dataclass(frozen=True)
class RosterImportResult:
    added: int
    updated: int
    withdrawn: int
    returned: int

    def __str__(self) -> str:
        return render_message(self.build_message())

    def build_message(self) -> Message:
        return ROSTER_COUNTS(**vars(self))


@dataclass(frozen=True, kw_only=True)
class _RosterWrites:
    """The rows that an import stores. The members already hold their new details."""

    added: list[Member]
    updated: list[Member]
    to_withdraw: list[Member]
    to_reinstate: list[Member]
    # The members whose details changed: those in `updated`, and some of `to_reinstate`.
    modified: list[Member]
    labels: list[RosterLabels]
    invitations: InvitationBatch


def import_roster(
    course: Course,
    roster: RosterFile,
    *,
    actor: User,
    withdraw_absent: bool = False,
    withdraw_ids: Collection[int] = (),
    return_withdrawn: bool = False,
    confirm_joiners: bool = False,
    send_mail: bool = True,
    previewed: str | None = None,
) -> RosterImportResult:
    """Import `roster` atomically. `previewed` is the fingerprint of the plan that `actor` confirmed.

    `withdraw_absent` withdraws every learner who is not in `roster`, and `withdraw_ids` only those given.
    """
    prepare_writes = partial(
        _prepare_writes,
        course,
        roster,
        withdraw_ids=None if withdraw_absent else set(withdraw_ids),
        return_withdrawn=return_withdrawn,
        confirm_joiners=confirm_joiners,
        send_mail=send_mail,
        previewed=previewed,
    )
    return run_roster_update(
        course,
        get_snapshot=partial(get_roster_snapshot, course),
        build_plan=prepare_writes,
        apply_plan=partial(_apply_writes, course, actor=actor),
    )


def run_roster_update(
    course: Course,
    *,
    get_snapshot: Callable[[], object],
    build_plan: Callable[[], PlanT],
    apply_plan: Callable[[PlanT], ResultT],
    atomic: Callable[[], AbstractContextManager[Any]] = transaction.atomic,
) -> ResultT:
    """Build a plan without the course lock, and apply it under the lock if the snapshot is unchanged.

    Planning takes longer than writing, so this keeps the transaction short. `get_snapshot` returns every
    value that `build_plan` reads. `atomic` opens a transaction for each attempt, and only the last commits.
    """
    for _attempt in range(MAX_OPTIMISTIC_ATTEMPTS):
        snapshot = get_snapshot()
        plan = build_plan()
        with atomic():
            course.acquire_lock()
            if get_snapshot() == snapshot:
                return apply_plan(plan)
            # `atomic` may have written already: a job's transaction marks the job as done.
            transaction.set_rollback(True)
    with atomic():
        course.acquire_lock()
        return apply_plan(build_plan())


def record_roster_update(
    course: Course, result: RosterImportResult, *, message_type: MessageType, actor: User | None
) -> None:
    """Audit and signal an update that changed any member. `message_type` takes the parameter `result`."""
    if any(vars(result).values()):
        record_audit_entry(course, message_type(result=result.build_message()), actor=actor)
        roster_changed.send(sender=Course, course=course)


def insert_members(course: Course, members: list[Member]) -> None:
    """Insert `members` and set their ids. Under the course's lock, they get the course's highest ids."""
    columns = {name: [getattr(member, name) for member in members] for name in (*MEMBER_COLUMNS, "role")}
    insert_rows(Member, columns, course=course)
    ids = course.members.order_by("-pk").values_list("pk", flat=True)[: len(members)]
    for member, member_id in zip(reversed(members), ids, strict=True):
        member.pk = member_id


def build_member(course: Course, entry: RosterEntry) -> Member:
    details = {name: getattr(entry, name) for name in MEMBER_COLUMNS}
    return Member(course_id=course.pk, **{**details, "name": get_entry_display_name(entry)})


def save_members(members: list[Member]) -> None:
    update_rows(Member, members, [*MEMBER_COLUMNS, "is_unconfirmed"])


def update_withdrawals(
    course: Course, *, actor: User | None, to_withdraw: list[Member], to_reinstate: list[Member]
) -> None:
    """Withdraw and reinstate members in bulk, with an audit entry for each."""
    for members, timestamp, message in (
        (to_withdraw, timezone.now(), MEMBER_WITHDRAWN()),
        (to_reinstate, None, MEMBER_REINSTATED()),
    ):
        for member in members:
            member.withdrawn_at = timestamp
        member_ids = [member.pk for member in members]
        for batch in split_into_batches(member_ids):
            Member.objects.filter(pk__in=batch).update(withdrawn_at=timestamp)
        insert_rows(AuditEntry, {"member_id": member_ids}, course=course, actor=actor, message=message)
    Invitation.objects.filter(member__course=course, member__withdrawn_at__isnull=False).delete()


def _prepare_writes(
    course: Course,
    roster: RosterFile,
    *,
    withdraw_ids: set[int] | None,
    return_withdrawn: bool,
    confirm_joiners: bool,
    send_mail: bool,
    previewed: str | None,
) -> _RosterWrites:
    """`withdraw_ids=None` withdraws every absent learner."""
    plan = plan_roster_import(course, roster)
    if plan.conflicts:
        raise ActionError(_("Nothing was imported. %(causes)s") % {"causes": " ".join(plan.conflicts[:10])})
    if previewed is not None and previewed != plan.fingerprint:
        raise ActionError(
            _("The roster has changed since your preview. Nothing was imported: check it again.")
        )
    if withdraw_ids and (invalid_ids := withdraw_ids - {member.pk for member in plan.absent}):
        # A repeated request names learners whom its first run withdrew.
        invalid_ids -= set(course.members.exclude(withdrawn_at=None).values_list("pk", flat=True))
        if invalid_ids:
            raise ActionError(
                _("Nothing was imported. Member %(id)s is not a learner whom the list leaves out.")
                % {"id": min(invalid_ids)}
            )

    to_reinstate = plan.withdrawn if return_withdrawn else []
    updates = plan.changed + (plan.unconfirmed if confirm_joiners else [])
    modified = updates + [
        match for match in to_reinstate if confirm_joiners or not match.member.is_unconfirmed
    ]
    for match in modified:
        _apply_match(match)
    labels = [
        build_roster_labels(match.member, **changes)
        for match in modified
        if (changes := {name: match.changes[name] for name in LABEL_FIELDS if name in match.changes})
    ]
    for match in to_reinstate:
        match.member.withdrawn_at = None
    added = [build_member(course, entry) for entry in plan.new]
    labels += [
        RosterLabels(member=member, section=entry.section, team=entry.team)
        for member, entry in zip(added, plan.new, strict=True)
        if entry.section or entry.team
    ]
    email_updates = [match for match in updates if "email" in match.changes]
    invited = added + [match.member for match in email_updates + to_reinstate]
    return _RosterWrites(
        added=added,
        updated=[match.member for match in updates],
        to_withdraw=[member for member in plan.absent if withdraw_ids is None or member.pk in withdraw_ids],
        to_reinstate=[match.member for match in to_reinstate],
        modified=[match.member for match in modified],
        labels=labels,
        invitations=prepare_invitations(course, invited, by_mail=send_mail),
    )


def _apply_writes(course: Course, writes: _RosterWrites, *, actor: User) -> RosterImportResult:
    insert_members(course, writes.added)
    save_members(writes.modified)
    save_roster_labels(course, writes.labels)
    update_withdrawals(course, actor=actor, to_withdraw=writes.to_withdraw, to_reinstate=writes.to_reinstate)
    save_invitations(writes.invitations)
    result = RosterImportResult(
        added=len(writes.added),
        updated=len(writes.updated),
        withdrawn=len(writes.to_withdraw),
        returned=len(writes.to_reinstate),
    )
    record_roster_update(course, result, message_type=ROSTER_IMPORTED, actor=actor)
    return result


def _apply_match(match: RosterMatch) -> None:
    for name, value in match.changes.items():
        if name in MEMBER_COLUMNS:
            setattr(match.member, name, value)
    match.member.is_unconfirmed = False
