from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

JOB_WORKER_STOPPED = MessageType(
    "job.worker_stopped",
    _("Its worker stopped %(times)d times before it was done. The server may be short of memory."),
)
JOB_UNEXPECTED_ERROR = MessageType("job.unexpected_error", _("Unexpected error: %(cause)s"))
