from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

RELEASE_CREATED = MessageType("release.created", _("Made release %(number)d: %(tasks)s"))
RELEASE_GRADES_ONLY = MessageType("release.grades_only", _("updated grades"))
