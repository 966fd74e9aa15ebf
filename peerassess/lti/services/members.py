"""Matching LMS users to a course's members. Launches and roster syncs share these rules."""

from collections.abc import Container
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from courses.exceptions import ActionError
from courses.models import Course, Invitation, Member, Role, User
from courses.permissions import check_not_archived
from courses.selectors.rosters import MemberMatcher, RosterConflictError
from courses.services.accounts import check_remaining_instructor
from courses.services.audit import record_audit_entry
from courses.services.enrolment import build_existing_membership_error, claim_membership
from courses.services.groupings import update_groupings
from courses.services.rosters import build_member, update_withdrawals
from courses.signals import roster_changed
from peerassess.lti.claims import LmsUser
from peerassess.lti.messages.audit import LMS_MEMBER_JOINED, LMS_ROLE_CHANGED
from peerassess.lti.messages.exchanges import LMS_DUPLICATE_USER, LMS_OTHER_ROLE, LMS_UNCONFIRMED_MEMBER
from peerassess.lti.models import CourseLink, Launch, LineItemScore, LmsMembership
from peerassess.lti.selectors import find_matching_members
from peerassess.lti.services.links import update_service_urls


@transaction.atomic
def enrol_lms_user(launch: Launch, link: CourseLink, lms_user: LmsUser, *, user: User) -> Member:
    course = link.course
    course.acquire_lock()
    if course.archived_at:
        # Existing members keep read access, and the launch changes nothing.
        if (
            member := course.members.active()
            .filter(user=user, lms_membership__subject=lms_user.subject)
            .first()
        ):
            return member
        check_not_archived(course)
    update_service_urls(link, launch.claims)
    lms_membership = link.memberships.select_related("member").filter(subject=lms_user.subject).first()
    lms_membership = lms_membership or _create_lms_membership(link, lms_user, user)
    member = lms_membership.member
    if member.user_id not in (None, user.pk):
        raise ActionError(
            _("Your place in this course is held by another account. Your instructor can detach it for you.")
        )
    is_reinstated = was_withdrawn_by_lms(lms_membership)
    if is_reinstated:
        update_withdrawals(course, actor=None, to_withdraw=[], to_reinstate=[member])
    elif member.withdrawn_at:
        raise build_existing_membership_error(member)
    if has_new_role := sync_member_role(lms_membership, str(lms_user.role)):
        update_groupings(course)
    if has_new_role or is_reinstated:
        roster_changed.send(sender=Course, course=course)
    # Last, because it locks the member row, which a holder of a task lock may be about to reference.
    if member.user_id is None:
        claim_membership(member, user, audit_message=LMS_MEMBER_JOINED())
    return member


def match_or_build_member(
    lms_user: LmsUser, course: Course, *, matcher: MemberMatcher, linked_member_ids: Container[int]
) -> Member:
    """Return the member with the student id or address of `lms_user`, or an unsaved new one."""
    member = matcher.find_member(lms_user.entry)
    if member is None:
        member = build_member(course, lms_user.entry)
        member.name = member.name or _("LMS user %(id)s") % {"id": lms_user.subject[:8]}
        member.role = str(lms_user.role)
    elif member.pk in linked_member_ids:
        raise RosterConflictError(LMS_DUPLICATE_USER())
    elif member.is_unconfirmed:
        raise RosterConflictError(LMS_UNCONFIRMED_MEMBER())
    elif member.role != lms_user.role:
        raise RosterConflictError(LMS_OTHER_ROLE())
    return member


def sync_member_role(lms_membership: LmsMembership, role: str) -> bool:
    """Apply a role that changed in the LMS. If this returns True, call `update_groupings`."""
    member = lms_membership.member
    if lms_membership.role == role:
        return False
    is_changed = member.role != role
    if is_changed:
        check_remaining_instructor(member)
        member.role = role
        member.save(update_fields=["role"])
        Invitation.objects.filter(member=member).delete()
        message = LMS_ROLE_CHANGED(role=Role(member.role).label)
        record_audit_entry(member.course, message, actor=None, member=member)
    lms_membership.role = role
    lms_membership.save(update_fields=["role"])
    return is_changed


def was_withdrawn_by_lms(lms_membership: LmsMembership) -> bool:
    return (
        lms_membership.withdrawn_at is not None
        and lms_membership.withdrawn_at == lms_membership.member.withdrawn_at
    )


def handle_account_detached(member: Member, user: User, **kwargs: Any) -> None:
    """Unlink the LMS user of the detached account, so that the member's marks are not sent to them."""
    lms_membership = LmsMembership.objects.select_related("link").filter(member=member).first()
    if (
        lms_membership
        and user.lms_identities.filter(
            platform=lms_membership.link.platform_id, subject=lms_membership.subject
        ).exists()
    ):
        delete_lms_membership(member)


def delete_lms_membership(member: Member) -> None:
    LineItemScore.objects.filter(member=member).delete()
    LmsMembership.objects.filter(member=member).delete()


def _create_lms_membership(link: CourseLink, lms_user: LmsUser, user: User) -> LmsMembership:
    course = link.course
    if member := course.members.filter(user=user).first():
        if link.memberships.filter(member=member).exists():
            raise ActionError(_("This account is already in the course as another user of the LMS."))
    else:
        candidates = find_matching_members(course, lms_user)
        linked_member_ids = set(
            link.memberships.filter(member__in=candidates).values_list("member", flat=True)
        )
        try:
            member = match_or_build_member(
                lms_user,
                course,
                matcher=MemberMatcher(list(candidates), []),
                linked_member_ids=linked_member_ids,
            )
        except RosterConflictError as error:
            # `error` may name another learner. The instructor sees it after a roster sync.
            raise ActionError(
                _("Your details in the LMS clash with the roster. Ask your instructor to fetch the roster.")
            ) from error
        if member.pk is None:
            member.save()
            roster_changed.send(sender=Course, course=course)
    return link.memberships.create(subject=lms_user.subject, member=member, role=str(lms_user.role))
