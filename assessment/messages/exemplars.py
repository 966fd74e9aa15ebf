from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

EXEMPLAR_CREATED = MessageType("exemplar.created", _("Added the exemplar “%(exemplar)s” to “%(task)s”."))
EXEMPLAR_UPDATED = MessageType("exemplar.updated", _("Changed the exemplar “%(exemplar)s” of “%(task)s”."))
EXEMPLAR_DELETED = MessageType("exemplar.deleted", _("Deleted the exemplar “%(exemplar)s” of “%(task)s”."))
