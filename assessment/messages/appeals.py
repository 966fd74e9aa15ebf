from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

APPEAL_ANSWERED = MessageType("appeal.answered", _("Answered the appeal in “%(task)s”"))
