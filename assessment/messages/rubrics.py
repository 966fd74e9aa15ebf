from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

RUBRIC_SAVED = MessageType("rubric.saved", _("Saved version %(version)d of the rubric of “%(task)s”."))
