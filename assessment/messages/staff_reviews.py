"""Audit messages about staff reviews."""

from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

STAFF_REVIEW_SUBMITTED = MessageType(
    "staff_review.submitted", _("Reviewed report %(label)s in “%(task)s”, with the staff mark %(score).3g")
)
MARKING_TAKEN_OVER = MessageType(
    "staff_review.taken_over", _("Took over the marking of report %(label)s in “%(task)s”")
)
