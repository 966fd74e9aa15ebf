from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

STEP_MEMBERS_FETCHED = MessageType("step.members_fetched", _("%(count)s people so far"))
LMS_ROSTER_EMPTY = MessageType(
    "lms.roster_empty", _("The LMS lists nobody in this course, so nothing was changed.")
)
STEP_SCORES_REMAINING = MessageType("step.scores_remaining", _("%(left)s to go"))
LMS_HTTP_ERROR = MessageType("lms.http_error", _("The LMS answered %(status)s. %(said)s"))
LMS_MALFORMED_RESPONSE = MessageType(
    "lms.malformed_response", _("The LMS’s answer is not in the format that LTI prescribes.")
)
LMS_UNSAFE_URL = MessageType(
    "lms.unsafe_url", _("The LMS gave an address that does not start with https://.")
)
LMS_RESPONSE_TOO_LARGE = MessageType("lms.response_too_large", _("The LMS’s answer is too long or too slow."))
LMS_NO_RESPONSE = MessageType("lms.no_response", _("%(lms)s did not answer (%(cause)s)."))
LMS_DISABLED = MessageType("lms.disabled", _("An admin has disabled the connection to %(lms)s."))
LMS_ENDLESS_PAGES = MessageType("lms.endless_pages", _("The LMS’s list never ends."))
LMS_FOREIGN_PAGE = MessageType(
    "lms.foreign_page", _("The LMS’s list goes on at another site, which must not get our access token.")
)
LMS_NO_TOKEN = MessageType(
    "lms.no_token", _("The LMS gave no access token. Ask an admin to check the registration. %(cause)s")
)
LMS_NEWER_RELEASE = MessageType(
    "lms.newer_release",
    _("There is a newer release than the one previewed. Check the marks and send them again."),
)
LMS_DUPLICATE_USER = MessageType(
    "lms.duplicate_user", _("Another LMS user has the same e-mail address or student id.")
)
LMS_UNCONFIRMED_MEMBER = MessageType(
    "lms.unconfirmed_member",
    _("Someone joined by code under this address. Confirm who it is, or edit the address."),
)
LMS_OTHER_ROLE = MessageType(
    "lms.other_role", _("The roster gives this person another role than the LMS does.")
)
LMS_CONFLICT = MessageType("lms.conflict", _("%(person)s: %(cause)s"))
LMS_LINE_ITEM_FORBIDDEN = MessageType(
    "lms.line_item_forbidden",
    _(
        "The LMS does not let peerassess create a column. "
        "Place a graded link to this task there, and open it once."
    ),
)
