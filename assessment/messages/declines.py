from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

DECLINE_CANNOT_OPEN = MessageType("decline.cannot_open", _("I cannot open the report. %(note)s"))
DECLINE_CONFLICT = MessageType("decline.conflict", _("I have a conflict of interest. %(note)s"))
