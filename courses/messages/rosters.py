from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

ROSTER_SEVERAL_MATCHES = MessageType(
    "roster.several_matches", _("It matches more than one person on the roster: %(people)s.")
)
ROSTER_DETAILS_DIFFER = MessageType(
    "roster.details_differ", _("%(person)s has the same %(same)s, but the %(other)s %(old)s, not %(new)s.")
)
ROSTER_DUPLICATE_ROW = MessageType("roster.duplicate_row", _("Row %(row)s also matches %(person)s."))
ROSTER_DETAIL_TOO_LONG = MessageType(
    "roster.detail_too_long", _("The %(detail)s is longer than %(most)s characters.")
)
