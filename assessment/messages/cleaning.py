from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

CLEANING_CONTENT_KEPT = MessageType(
    "cleaning.content_kept",
    _("A name that shows in the content itself, such as on a title page or in a link, is not removed."),
)
CLEANING_TEXT_TRUNCATED = MessageType(
    "cleaning.text_truncated",
    _("Not all of its text could be searched for your name. Check the copy yourself."),
)
CLEANING_ATTACHMENTS_REMOVED = MessageType(
    "cleaning.attachments_removed", _("Attached files, media and digital signatures were removed.")
)
CLEANING_PICTURE_UNCHECKED = MessageType(
    "cleaning.picture_unchecked", _("It embeds a picture that could not be checked for names.")
)
CLEANING_MEDIA_UNCHECKED = MessageType(
    "cleaning.media_unchecked",
    _("It embeds drawings or media that could not be checked for names. To be sure, upload a PDF."),
)
CLEANING_TRACKED_CHANGES_KEPT = MessageType(
    "cleaning.tracked_changes_kept",
    _("Comments and tracked changes stay, without their authors. Check what they say."),
)
CLEANING_ANNOTATIONS_KEPT = MessageType(
    "cleaning.annotations_kept",
    _("Comments, stamps and form fields stay. Check that they do not show your name."),
)
CLEANING_TEXT_CONVERTED = MessageType(
    "cleaning.text_converted",
    _("The text was converted to UTF-8. Check its accented letters in the preview."),
)
CLEANING_SOURCE_SHOWN = MessageType(
    "cleaning.source_shown",
    _("Reviewers see this file's source, with any names in it. To show it drawn, upload a PDF."),
)
