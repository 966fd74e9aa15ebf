from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

LMS_CONNECTED = MessageType("lms.connected", _("Connected the course to %(lms)s."))
LMS_DISCONNECTED = MessageType("lms.disconnected", _("Disconnected the course from %(lms)s."))
LMS_PASSBACK_REQUESTED = MessageType(
    "lms.passback_requested", _("Asked to send “%(what)s” of release %(number)s to %(lms)s.")
)
LMS_MEMBER_JOINED = MessageType("lms.member_joined", _("Joined from the LMS."))
LMS_ROLE_CHANGED = MessageType("lms.role_changed", _("The LMS changed the role to %(role)s."))
LMS_ROSTER_REQUESTED = MessageType("lms.roster_requested", _("Asked for the roster from %(lms)s."))
LMS_ROSTER_FETCHED = MessageType("lms.roster_fetched", _("Fetched the LMS roster: %(result)s"))
