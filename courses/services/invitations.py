"""Creating and accepting invitations. A link claims one membership once, and never an existing account."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from courses.db.batches import split_into_batches
from courses.db.bulk import insert_rows
from courses.exceptions import ActionError
from courses.messages.members import (
    INVITATION_RENEWED,
    INVITATIONS_DOWNLOADED,
    INVITATIONS_MAILED,
    MEMBER_JOINED_BY_INVITATION,
)
from courses.models import Course, Invitation, Member, Role, User
from courses.selectors.invitations import build_invitation_link, format_expiry_times, get_valid_invitations
from courses.services.accounts import save_account
from courses.services.audit import record_audit_entry
from courses.services.enrolment import claim_membership
from courses.services.mail import OutgoingMail, queue_mail

INVITATION_LIFETIME = timedelta(days=30)


@dataclass(frozen=True)
class InvitationBatch:
    invitations: list[Invitation]
    messages: list[OutgoingMail]


def invite_members(course: Course, members: Sequence[Member], *, by_mail: bool = True) -> None:
    """Create or replace the invitation of each unclaimed member. Call this with the course locked."""
    save_invitations(prepare_invitations(course, members, by_mail=by_mail))


def prepare_invitations(course: Course, members: Sequence[Member], *, by_mail: bool) -> InvitationBatch:
    """The part of `invite_members` that needs no lock. `members` need no ids until `save_invitations`."""
    expires_at = timezone.now() + INVITATION_LIFETIME
    invitations = [
        Invitation(member=member, expires_at=expires_at) for member in members if _is_invitable(member)
    ]
    is_mailed = by_mail and settings.MAIL_ENABLED
    return InvitationBatch(invitations, _build_messages(course, invitations) if is_mailed else [])


def save_invitations(batch: InvitationBatch) -> None:
    if not batch.invitations:
        return
    member_ids = [invitation.member.pk for invitation in batch.invitations]
    for ids in split_into_batches(member_ids):
        Invitation.objects.filter(member__in=ids).delete()
    tokens = [invitation.token for invitation in batch.invitations]
    expires_at = batch.invitations[0].expires_at
    insert_rows(Invitation, {"member_id": member_ids, "token": tokens}, expires_at=expires_at)
    queue_mail(batch.messages)


@transaction.atomic
def renew_invitation(member: Member, *, actor: User) -> None:
    member.course.acquire_lock()
    member.refresh_from_db(fields=["user", "withdrawn_at", "role", "email"])
    if not _is_invitable(member):
        raise ActionError(_("Only someone who is still to join can be invited."))
    invite_members(member.course, [member])
    record_audit_entry(member.course, INVITATION_RENEWED(), actor=actor, member=member)


@transaction.atomic
def distribute_invitations(course: Course, *, actor: User, by_mail: bool) -> list[Invitation]:
    """Return a valid invitation for each learner without an account, creating only the missing ones."""
    if by_mail and not settings.MAIL_ENABLED:
        raise ActionError(_("This site has no mail server, so it cannot send the links."))
    course.acquire_lock()
    valid_invitations = get_valid_invitations().filter(member__course=course, member__role=Role.LEARNER)
    uninvited_members = (
        course.members.learners().filter(user=None).exclude(pk__in=valid_invitations.values("member"))
    )
    invite_members(course, list(uninvited_members), by_mail=False)
    invitations = list(valid_invitations.order_by("member__name", "member"))
    if by_mail:
        queue_mail(_build_messages(course, invitations))
    message = INVITATIONS_MAILED() if by_mail else INVITATIONS_DOWNLOADED()
    record_audit_entry(course, message, actor=actor)
    return invitations


@transaction.atomic
def accept_invitation(invitation: Invitation, *, user: User) -> Member:
    """`user` may be an unsaved account, which is saved only if the membership is claimed."""
    invitation.member.course.acquire_lock()
    if not (stored_invitation := get_valid_invitations().filter(token=invitation.token).first()):
        raise ActionError(_("This invitation link no longer works. Ask your instructor for a new one."))
    if user.pk is None:
        save_account(user)
    claim_membership(stored_invitation.member, user, audit_message=MEMBER_JOINED_BY_INVITATION())
    return stored_invitation.member


def _is_invitable(member: Member) -> bool:
    return not (member.user_id or member.withdrawn_at or member.role == Role.RATER)


def _build_messages(course: Course, invitations: Sequence[Invitation]) -> list[OutgoingMail]:
    subject = _("Your invitation to %(course)s") % {"course": course.title}
    body = _(
        "Hello %(name)s,\n\nYou have a place in “%(course)s” on peerassess. Open this link to join:\n\n"
        "%(link)s\n\nThe link is yours alone. It works once, until %(expiry)s.\n"
    )
    expiry_texts = format_expiry_times(course, invitations)
    today = timezone.localdate()
    return [
        OutgoingMail(
            # The date limits mail to one message per link per day.
            key=f"invitation:{hashlib.sha256(invitation.token.encode()).hexdigest()}:{today}",
            member=invitation.member,
            subject=subject,
            body=body
            % {
                "name": invitation.member.name,
                "course": course.title,
                "link": build_invitation_link(invitation),
                "expiry": expiry_texts[invitation.expires_at],
            },
        )
        for invitation in invitations
    ]
