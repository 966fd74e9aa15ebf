"""Adding, updating, withdrawing and reinstating one member. A member is withdrawn, never deleted."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from courses.db.validation import set_validated_fields
from courses.exceptions import ActionError
from courses.messages.members import (
    MEMBER_ADDED,
    MEMBER_CONFIRMED,
    MEMBER_DETACHED,
    MEMBER_DETAILS_CHANGED,
    MEMBER_REINSTATED,
    MEMBER_ROLE_CHANGED,
    MEMBER_WITHDRAWN,
)
from courses.models import Course, Invitation, Member, Role, User
from courses.selectors.members import LABEL_FIELDS, MEMBER_DETAIL_FIELDS, get_detail_field, get_member_details
from courses.services.accounts import check_remaining_instructor
from courses.services.audit import record_audit_entry
from courses.services.groupings import build_roster_labels, save_roster_labels, update_groupings
from courses.services.invitations import invite_members, renew_invitation
from courses.signals import account_detached, roster_changed
from courses.utils.versions import check_version

_ALLOCATION_FIELDS = {"role", *LABEL_FIELDS}


@transaction.atomic
def add_member(course: Course, *, actor: User, name: str, **details: str) -> Member:
    """Create and invite a member. `details` are any of `MEMBER_DETAIL_FIELDS`."""
    course.acquire_lock()
    member = Member(course=course)
    changed_fields = _set_details(member, {"name": name, **details})
    member.save()
    _save_groupings(member, [name for name in changed_fields if name in LABEL_FIELDS])
    invite_members(course, [member])
    message = MEMBER_ADDED(role=Role(member.role).label)
    record_audit_entry(course, message, actor=actor, member=member)
    roster_changed.send(sender=Course, course=course)
    return member


@transaction.atomic
def update_member(
    member: Member, *, actor: User, expected_version: str | None = None, **details: str
) -> None:
    """`details` are any of `MEMBER_DETAIL_FIELDS`. `expected_version` versions `get_member_details`."""
    course = _lock_member_course(member)
    _check_not_erased(member)
    stored_details = get_member_details(member)
    # A stored value that the write would not change is no conflict.
    overwritten_names = [name for name, value in details.items() if value != stored_details.get(name)]
    check_version(expected_version, stored_details, field_names=overwritten_names)
    old_role = Role(member.role).label
    if details.get("role", member.role) != member.role:
        check_remaining_instructor(member)
    changed_fields = _set_details(member, details)
    member.save(update_fields=[name for name in changed_fields if name not in LABEL_FIELDS])
    _save_groupings(member, changed_fields)
    if "role" in changed_fields:
        record_audit_entry(
            course, MEMBER_ROLE_CHANGED(old=old_role, new=Role(member.role).label), actor=actor, member=member
        )
    if field_labels := [get_detail_field(name).verbose_name for name in changed_fields if name != "role"]:
        message = MEMBER_DETAILS_CHANGED(details=field_labels)
        record_audit_entry(course, message, actor=actor, member=member)
    if {"email", "role"} & set(changed_fields):
        # The previous invitation was issued for another address or role.
        Invitation.objects.filter(member=member).delete()
        invite_members(course, [member])
    if _ALLOCATION_FIELDS & set(changed_fields):
        roster_changed.send(sender=Course, course=course)


@transaction.atomic
def withdraw_member(member: Member, *, actor: User) -> None:
    course = _lock_member_course(member)
    if member.withdrawn_at:
        return
    check_remaining_instructor(member)
    member.withdrawn_at = timezone.now()
    member.save(update_fields=["withdrawn_at"])
    Invitation.objects.filter(member=member).delete()
    record_audit_entry(course, MEMBER_WITHDRAWN(), actor=actor, member=member)
    roster_changed.send(sender=Course, course=course)


@transaction.atomic
def reinstate_member(member: Member, *, actor: User) -> None:
    course = _lock_member_course(member)
    _check_not_erased(member)
    if not member.withdrawn_at:
        return
    member.withdrawn_at = None
    member.save(update_fields=["withdrawn_at"])
    invite_members(course, [member])
    record_audit_entry(course, MEMBER_REINSTATED(), actor=actor, member=member)
    roster_changed.send(sender=Course, course=course)


@transaction.atomic
def detach_account(member: Member, *, actor: User) -> None:
    """Undo a claim by the wrong account. The member keeps its work and gets a new invitation."""
    course = _lock_member_course(member)
    if member.user_id is None:
        return
    check_remaining_instructor(member)
    account_detached.send(sender=Member, member=member, user=member.user)
    member.user, member.is_unconfirmed = None, False
    member.save(update_fields=["user", "is_unconfirmed"])
    invite_members(course, [member])
    record_audit_entry(course, MEMBER_DETACHED(), actor=actor, member=member)


@transaction.atomic
def confirm_member(member: Member, *, actor: User) -> None:
    """Record that a member who joined by code owns the address that they entered."""
    course = _lock_member_course(member)
    if course.members.filter(pk=member.pk, is_unconfirmed=True).update(is_unconfirmed=False):
        member.is_unconfirmed = False
        record_audit_entry(course, MEMBER_CONFIRMED(), actor=actor, member=member)


# Keyed by the value of `do` in a request.
MEMBER_ACTIONS = {
    "withdraw": withdraw_member,
    "return": reinstate_member,
    "detach": detach_account,
    "confirm": confirm_member,
    "invite": renew_invitation,
}


def _check_not_erased(member: Member) -> None:
    if member.erased_at:
        raise ActionError(_("This person’s data was erased. If they return, add them as a new person."))


def _lock_member_course(member: Member) -> Course:
    course = member.course
    course.acquire_lock()
    member.refresh_from_db()
    member.course = course
    return course


def _set_details(member: Member, details: dict[str, str]) -> list[str]:
    if unknown_names := details.keys() - MEMBER_DETAIL_FIELDS:
        raise TypeError(f"details has keys that are not in MEMBER_DETAIL_FIELDS: {sorted(unknown_names)}")
    if "email" in details:
        details = {**details, "email": details["email"].lower()}
    labels = build_roster_labels(member)
    changed_fields = [
        name
        for name, value in details.items()
        if set_validated_fields(labels if name in LABEL_FIELDS else member, **{name: value})
    ]
    other_members = member.course.members.exclude(pk=member.pk)
    for name in "email", "student_id", "username":
        value = getattr(member, name)
        if (
            value
            and name in changed_fields
            and (duplicate := other_members.filter(**{f"{name}__iexact": value}).first())
        ):
            raise ActionError(
                _("%(name)s is already on the roster with this %(detail)s.")
                % {"name": duplicate.name, "detail": _get_field_label(name)}
            )
    return changed_fields


def _save_groupings(member: Member, changed_fields: list[str]) -> None:
    if set(changed_fields) & set(LABEL_FIELDS):
        save_roster_labels(member.course, [member.roster_labels])
    elif "role" in changed_fields:
        update_groupings(member.course)


def _get_field_label(name: str) -> str:
    return str(get_detail_field(name).verbose_name)
