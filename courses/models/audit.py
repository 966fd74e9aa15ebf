"""A course's audit log."""

from django.db import models
from django.utils import timezone

from courses.models.accounts import User
from courses.models.courses import Course
from courses.models.members import Member
from courses.utils.stored_messages import render_message


class AuditEntry(models.Model):
    """One action on a course by staff, or by the system if `actor` is null.

    The learner concerned is `member` and is never named in `message`, so an erasure leaves the log intact.
    """

    course = models.ForeignKey(Course, models.CASCADE, related_name="audit_entries")
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    # A `Message`.
    message = models.JSONField()
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def text(self) -> str:
        return render_message(self.message, self.course.time_zone)

    @property
    def reason_text(self) -> str:
        """The reason that the actor typed, or else the message's parameter `reason`."""
        return self.reason or render_message(self.message["parameters"].get("reason"), self.course.time_zone)
