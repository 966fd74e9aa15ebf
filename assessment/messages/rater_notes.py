from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

RATER_NOTE_SAVED = MessageType("rater_note.saved", _("Wrote a note to the rater in “%(task)s”"))
RATER_NOTE_REMOVED = MessageType("rater_note.removed", _("Removed the note to the rater in “%(task)s”"))
