from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

TASK_REMINDERS_SENT = MessageType(
    "task.reminders_sent", _("Reminded those who are behind in “%(task)s”: %(count)d.")
)
TASK_CREATED = MessageType("task.created", _("Created the task “%(task)s”."))
TASK_DELETED = MessageType("task.deleted", _("Deleted the task “%(task)s”."))
TASK_OPENED = MessageType("task.opened", _("Opened “%(task)s” for reports."))
TASK_REVIEWING_STARTED = MessageType("task.reviewing_started", _("Opened “%(task)s” for reviews."))
TASK_REVIEW_DEADLINE_POSTPONED = MessageType(
    "task.review_deadline_postponed",
    _("Reviewing of “%(task)s” opened late, so reviews are now due %(when)s."),
)
TASK_CLOSED = MessageType("task.closed", _("Closed “%(task)s”."))
TASK_REOPENED = MessageType("task.reopened", _("Reopened “%(task)s”, with reviews due %(when)s."))
STAFF_ONLY_TASK_REOPENED = MessageType(
    "task.reopened_for_reports", _("Reopened “%(task)s”, with reports due %(when)s.")
)
TASK_INSTRUCTIONS_CHANGED = MessageType(
    "task.instructions_changed", _("Changed the instructions of “%(task)s”.")
)
TASK_SETTING_CHANGED = MessageType(
    "task.setting_changed", _("Changed a setting of “%(task)s”. %(label)s: from %(old)s to %(new)s.")
)
