from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

COURSE_ARCHIVED = MessageType("course.archived", _("Archived the course."))
COURSE_UNARCHIVED = MessageType("course.unarchived", _("Restored the course from the archive."))
COURSE_CREATED = MessageType("course.created", _("Created the course."))
COURSE_RENAMED = MessageType("course.renamed", _("Renamed the course from “%(old)s” to “%(new)s”."))
COURSE_TIME_ZONE_CHANGED = MessageType(
    "course.time_zone_changed", _("Changed the time zone from %(old)s to %(new)s.")
)
COURSE_CREDIT_WEIGHT_CHANGED = MessageType(
    "course.credit_weight_changed",
    _("Changed the share of the grade for reviewing from %(old)s%% to %(new)s%%."),
)
JOIN_CODE_CREATED = MessageType("join_code.created", _("Made a new join code."))
JOIN_CODE_DISABLED = MessageType("join_code.disabled", _("Turned the join code off."))
