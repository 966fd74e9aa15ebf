from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

ACCOMMODATION_DEADLINES_SET = MessageType(
    "accommodation.deadlines_set",
    _("Set this learner's deadlines in “%(task)s”: report %(report)s, reviews %(reviews)s."),
)
ACCOMMODATION_EXCUSED = MessageType("accommodation.excused", _("Excused this learner from “%(task)s”."))
ACCOMMODATION_EXCUSAL_ENDED = MessageType(
    "accommodation.excusal_ended", _("Ended this learner's excusal from “%(task)s”.")
)
