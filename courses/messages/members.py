from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

MEMBER_JOINED_BY_SSO = MessageType("member.joined_by_sso", _("Joined through single sign-on."))
MEMBER_JOINED_BY_CODE = MessageType("member.joined_by_code", _("Joined with the join code."))
INVITATION_RENEWED = MessageType("invitation.renewed", _("Made a new invitation link."))
INVITATIONS_MAILED = MessageType("invitations.mailed", _("Mailed the invitation links."))
INVITATIONS_DOWNLOADED = MessageType("invitations.downloaded", _("Downloaded the invitation links."))
MEMBER_JOINED_BY_INVITATION = MessageType("member.joined_by_invitation", _("Joined by invitation link."))
MEMBER_ADDED = MessageType("member.added", _("Added to the course (%(role)s)."))
MEMBER_ROLE_CHANGED = MessageType("member.role_changed", _("Changed the role from %(old)s to %(new)s."))
MEMBER_DETAILS_CHANGED = MessageType("member.details_changed", _("Changed: %(details)s."))
MEMBER_WITHDRAWN = MessageType("member.withdrawn", _("Withdrawn from the course."))
MEMBER_REINSTATED = MessageType("member.reinstated", _("Brought back into the course."))
MEMBER_DETACHED = MessageType("member.detached", _("Detached the account from this place."))
MEMBER_CONFIRMED = MessageType("member.confirmed", _("Confirmed who this is."))
ROSTER_COUNTS = MessageType(
    "roster.counts",
    _("%(added)s added, %(updated)s updated, %(withdrawn)s withdrawn, %(returned)s brought back."),
)
ROSTER_IMPORTED = MessageType("roster.imported", _("Imported a roster: %(result)s"))
MEMBER_ERASED = MessageType("member.erased", _("Erased this person’s data."))
MEMBER_EXPORTED = MessageType("member.exported", _("Exported this person’s data."))
MEMBER_ONLY_INSTRUCTOR = MessageType(
    "member.only_instructor",
    _("This is the only instructor of %(course)s. Add another, and wait until they have joined."),
)
