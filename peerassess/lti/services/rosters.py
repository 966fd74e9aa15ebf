"""Synchronising a course's members with the LMS's complete roster."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.models import Job
from assessment.services.jobs import enqueue_job
from courses.db.batches import split_into_batches
from courses.db.bulk import insert_rows
from courses.exceptions import ActionError
from courses.models import Invitation, Member, Role, User
from courses.selectors.rosters import (
    MemberMatcher,
    RosterConflictError,
    compute_member_changes,
    get_entry_display_name,
    get_roster_snapshot,
)
from courses.services.audit import record_audit_entry
from courses.services.groupings import update_groupings
from courses.services.rosters import (
    RosterImportResult,
    insert_members,
    record_roster_update,
    run_roster_update,
    save_members,
    update_withdrawals,
)
from courses.utils.stored_messages import Message, get_error_message
from peerassess.lti.claims import LmsUser
from peerassess.lti.messages.audit import LMS_ROSTER_FETCHED, LMS_ROSTER_REQUESTED
from peerassess.lti.messages.exchanges import LMS_CONFLICT, LMS_DUPLICATE_USER
from peerassess.lti.models import CourseLink, LmsMembership
from peerassess.lti.services.members import match_or_build_member, sync_member_role, was_withdrawn_by_lms


@transaction.atomic
def request_roster_sync(link: CourseLink, *, withdraw_absent: bool, actor: User) -> Job:
    if not link.members_url:
        raise ActionError(_("The LMS does not share this course’s roster."))
    record_audit_entry(link.course, LMS_ROSTER_REQUESTED(lms=link.platform), actor=actor)
    return enqueue_job("lms-roster", course=link.course, withdraw_absent=withdraw_absent)


def store_roster(
    link: CourseLink,
    lms_users: dict[str, LmsUser],
    *,
    atomic: Callable[[], AbstractContextManager[Any]],
    withdrawable_ids: set[int],
    withdraw_absent: bool,
) -> None:
    """Apply the complete roster `lms_users`, keyed by subject.

    Only the `LmsMembership` rows in `withdrawable_ids` can count as absent.
    See `run_roster_update` for `atomic`.
    """

    def get_snapshot() -> tuple[list[Any], list[Any]]:
        return get_roster_snapshot(link.course), list(link.memberships.order_by("pk").values_list())

    run_roster_update(
        link.course,
        get_snapshot=get_snapshot,
        build_plan=lambda: _RosterSyncPlan(link, lms_users),
        apply_plan=lambda plan: plan.apply(
            withdrawable_ids=withdrawable_ids, withdraw_absent=withdraw_absent
        ),
        atomic=atomic,
    )


class _RosterSyncPlan:
    """The constructor computes the changes, and only `apply` writes."""

    def __init__(self, link: CourseLink, lms_users: dict[str, LmsUser]) -> None:
        self.link, self.course, self.lms_users = link, link.course, lms_users
        memberships = list(link.memberships.all())
        members = {member.pk: member for member in self.course.members.all()}
        # Without the lock, a member can be deleted between the two queries.
        self.memberships = {
            membership.subject: membership for membership in memberships if membership.member_id in members
        }
        for membership in self.memberships.values():
            membership.member = members[membership.member_id]
        self.matcher = MemberMatcher(
            list(members.values()), [lms_user.entry for lms_user in lms_users.values()]
        )
        self.used_keys = {key for member in members.values() for key in _get_member_keys(member)}
        self.conflicts: list[Message] = []
        self.new_memberships = self._plan_new_memberships()
        self.memberships |= {membership.subject: membership for membership in self.new_memberships}
        present = [membership for membership in self.memberships.values() if membership.subject in lms_users]
        self.to_reinstate = [membership.member for membership in present if was_withdrawn_by_lms(membership)]
        enrolled = [
            membership
            for membership in present
            if not membership.member.withdrawn_at or was_withdrawn_by_lms(membership)
        ]
        self.updates = [(membership, self._plan_changes(membership)) for membership in enrolled]

    def apply(self, *, withdrawable_ids: set[int], withdraw_absent: bool) -> None:
        added_count = self._insert_new_rows()
        update_withdrawals(self.course, actor=None, to_withdraw=[], to_reinstate=self.to_reinstate)
        updated = [
            membership.member
            for membership, changes in self.updates
            if self._sync_role(membership) or changes
        ]
        save_members(updated)
        if updated:
            update_groupings(self.course)
        # These invitations were sent to the previous address.
        for member_ids in split_into_batches(
            membership.member.pk for membership, changes in self.updates if "email" in changes
        ):
            Invitation.objects.filter(member__in=member_ids).delete()
        absent = [
            membership
            for membership in self.memberships.values()
            if membership.subject not in self.lms_users
            and membership.pk in withdrawable_ids
            and not membership.member.withdrawn_at
        ]
        # Instructors are only withdrawn manually, so that a course never loses its last one.
        to_withdraw = [
            membership
            for membership in absent
            if withdraw_absent and membership.member.role != Role.INSTRUCTOR
        ]
        self._withdraw(to_withdraw)

        result = RosterImportResult(
            added=added_count,
            updated=len(updated),
            withdrawn=len(to_withdraw),
            returned=len(self.to_reinstate),
        )
        record_roster_update(self.course, result, message_type=LMS_ROSTER_FETCHED, actor=None)
        absent_member_ids = [
            membership.member_id for membership in absent if not membership.member.withdrawn_at
        ]
        sync_result = {
            "summary": result.build_message(),
            "absent": absent_member_ids,
            "conflicts": self.conflicts,
        }
        CourseLink.objects.filter(pk=self.link.pk).update(synced_at=timezone.now(), sync_result=sync_result)

    def _plan_new_memberships(self) -> list[LmsMembership]:
        linked_member_ids = {membership.member_id for membership in self.memberships.values()}
        members_by_subject: dict[str, Member] = {}
        for subject, lms_user in self.lms_users.items():
            if subject in self.memberships:
                continue
            try:
                member = match_or_build_member(
                    lms_user, self.course, matcher=self.matcher, linked_member_ids=linked_member_ids
                )
                if member.pk is None and not self.used_keys.isdisjoint(_get_member_keys(member)):
                    raise RosterConflictError(LMS_DUPLICATE_USER())
            except RosterConflictError as error:
                self.conflicts.append(
                    LMS_CONFLICT(person=get_entry_display_name(lms_user.entry), cause=error.message)
                )
                continue
            members_by_subject[subject] = member
            linked_member_ids.add(member.pk)
            self.used_keys |= _get_member_keys(member)
        return [
            LmsMembership(link=self.link, subject=subject, member=member, role=member.role)
            for subject, member in members_by_subject.items()
        ]

    def _insert_new_rows(self) -> int:
        memberships = self.new_memberships
        added = [membership.member for membership in memberships if membership.member.pk is None]
        insert_members(self.course, added)
        columns = {
            name: [getattr(membership, name) for membership in memberships] for name in ("subject", "role")
        }
        insert_rows(
            LmsMembership,
            {**columns, "member_id": [membership.member.pk for membership in memberships]},
            link=self.link,
        )
        return len(added)

    def _plan_changes(self, membership: LmsMembership) -> dict[str, str]:
        """Set the member's new details in memory, and return them."""
        member, lms_user = membership.member, self.lms_users[membership.subject]
        changes = {
            name: value
            for name, value in compute_member_changes(member, lms_user.entry, columns=frozenset()).items()
            if (name, value.lower()) not in self.used_keys
        }
        for name, value in changes.items():
            setattr(member, name, value)
        self.used_keys |= _get_member_keys(member)
        return changes

    def _sync_role(self, membership: LmsMembership) -> bool:
        try:
            return sync_member_role(membership, str(self.lms_users[membership.subject].role))
        except ActionError as error:
            self.conflicts.append(LMS_CONFLICT(person=membership.member, cause=get_error_message(error)))
            return False

    def _withdraw(self, memberships: list[LmsMembership]) -> None:
        update_withdrawals(
            self.course,
            actor=None,
            to_withdraw=[membership.member for membership in memberships],
            to_reinstate=[],
        )
        if memberships:
            LmsMembership.objects.filter(pk__in=[membership.pk for membership in memberships]).update(
                withdrawn_at=memberships[0].member.withdrawn_at
            )


def _get_member_keys(member: Member) -> set[tuple[str, str]]:
    return {(name, value.lower()) for name in ("email", "student_id") if (value := getattr(member, name))}
