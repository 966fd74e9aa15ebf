from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

EXCELLENT_REPORT_INVITED = MessageType(
    "excellent_report.invited", _("Invited this learner to share their report in “%(task)s” with the class.")
)
EXCELLENT_REPORT_REMOVED = MessageType(
    "excellent_report.removed", _("Removed this learner's report from the excellent reports of “%(task)s”.")
)
