"""Writing to a course's audit log."""

from courses.models import AuditEntry, Course, Member, User
from courses.utils.stored_messages import Message


def record_audit_entry(
    course: Course, message: Message, *, actor: User | None, member: Member | None = None, reason: str = ""
) -> None:
    """Add to the course's audit log. Call it in the transaction that makes the change."""
    AuditEntry.objects.create(course=course, actor=actor, member=member, message=message, reason=reason)
