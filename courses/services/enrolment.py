"""Attaching an account to a membership. A join code alone never claims an existing membership."""

from django.db import transaction
from django.utils.translation import gettext as _

from courses.exceptions import ActionError
from courses.messages.members import MEMBER_JOINED_BY_CODE, MEMBER_JOINED_BY_SSO
from courses.models import Course, Invitation, Member, User
from courses.permissions import check_not_archived
from courses.selectors.accounts import has_verified_email
from courses.selectors.courses import get_course_by_join_code
from courses.services.accounts import save_account
from courses.services.audit import record_audit_entry
from courses.signals import roster_changed
from courses.utils.stored_messages import Message


def claim_membership(member: Member, user: User, *, audit_message: Message) -> None:
    """Attach `user` to `member`. Call this with the course locked."""
    check_not_archived(member.course)
    if member.user_id or member.withdrawn_at:
        raise ActionError(_("This place is no longer open. Ask your instructor."))
    if existing_member := member.course.members.filter(user=user).first():
        raise build_existing_membership_error(existing_member)
    member.user = user
    if member.name in (member.email, member.username, member.student_id):
        member.name = str(user)
    member.save(update_fields=["user", "name"])
    Invitation.objects.filter(member=member).delete()
    record_audit_entry(member.course, audit_message, actor=None, member=member)


@transaction.atomic
def claim_memberships_by_email(user: User, email: str) -> None:
    """Claim the memberships with `email`, which single sign-on must have verified for `user`."""
    unclaimed_members = Member.objects.active().filter(
        user=None, email__iexact=email, course__archived_at=None
    )
    unclaimed_members = unclaimed_members.select_related("course")
    for member in unclaimed_members.order_by("course"):
        member.course.acquire_lock()
        is_still_unclaimed = unclaimed_members.filter(pk=member.pk).exists()
        if is_still_unclaimed and not member.course.members.filter(user=user).exists():
            claim_membership(member, user, audit_message=MEMBER_JOINED_BY_SSO())


def build_existing_membership_error(member: Member) -> ActionError:
    if member.withdrawn_at:
        return ActionError(_("You were withdrawn from this course. Only its instructor can bring you back."))
    return ActionError(_("The account that you are signed in with already has a place in this course."))


@transaction.atomic
def join_course(*, code: str, user: User) -> Member:
    """`user` may be an unsaved account, which is saved only if joining succeeds."""
    get_course_by_join_code(code).acquire_lock()
    # The code may have been renewed while this waited for the lock.
    course = get_course_by_join_code(code)
    check_not_archived(course)
    if user.pk is None:
        save_account(user)
    if existing_member := course.members.filter(user=user).first():
        if existing_member.withdrawn_at:
            raise build_existing_membership_error(existing_member)
        return existing_member
    is_verified = has_verified_email(user)
    if listed_member := course.members.filter(email__iexact=user.email).first():
        if not is_verified:
            raise ActionError(
                _(
                    "This e-mail address is already on the course's roster. Open your own invitation link, "
                    "or ask your instructor for it."
                )
            )
        claim_membership(listed_member, user, audit_message=MEMBER_JOINED_BY_SSO())
        return listed_member
    member = course.members.create(
        user=user, name=str(user), email=user.email, is_unconfirmed=not is_verified
    )
    record_audit_entry(course, MEMBER_JOINED_BY_CODE(), actor=None, member=member)
    roster_changed.send(sender=Course, course=course)
    return member
