from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

STAFF_MARK_REMOVED = MessageType("staff_mark.removed", _("Removed the staff mark in “%(task)s”"))
STAFF_MARK_SET = MessageType("staff_mark.set", _("Gave the staff mark %(score)g in “%(task)s”"))
OVERRIDE_SET = MessageType("override.set", _("Set the points in “%(task)s” to %(points)g"))
OVERRIDE_REMOVED = MessageType("override.removed", _("Removed the override in “%(task)s”"))
MARKS_RECOMPUTED = MessageType("marks.recomputed", _("Recomputed all marks in “%(task)s”"))
MARKS_KEPT = MessageType("marks.kept", _("Kept the released marks in “%(task)s”"))
REVIEW_VOIDED = MessageType("review.voided", _("Voided review %(number)d in “%(task)s”"))
REVIEW_KEPT = MessageType(
    "review.kept", _("Kept review %(number)d of a replaced report version in “%(task)s”")
)
REVIEW_RESTORED = MessageType("review.restored", _("Restored review %(number)d in “%(task)s”"))
REVIEW_REOPENED = MessageType("review.reopened", _("Reopened review %(number)d in “%(task)s”"))
REVIEW_COMMENT_HIDDEN = MessageType(
    "review.comment_hidden", _("Hid the comment of review %(number)d in “%(task)s”")
)
REVIEW_COMMENT_SHOWN = MessageType(
    "review.comment_shown", _("Showed the comment of review %(number)d in “%(task)s” again")
)
REVIEW_REOPENED_UNTIL = MessageType("review.reopened_until", _("Until %(when)s"))
