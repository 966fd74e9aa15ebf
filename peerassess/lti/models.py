"""Registered platforms, and the links between their users, courses and line items and this site's."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assessment.models import Task
from courses.models import Course, Member, Role, User, new_token


class ToolKey(models.Model):
    """The site's one signing key."""

    private_pem = models.TextField()


class Platform(models.Model):
    """A registered LMS. Hosted sites share an issuer, so the client id is part of the key."""

    name = models.CharField(_("name"), max_length=200)
    issuer = models.CharField(_("issuer"), max_length=255)
    client_id = models.CharField(_("client id"), max_length=255)
    deployment_ids = models.CharField(_("deployment ids"), max_length=4000)
    login_url = models.CharField(_("authentication URL"), max_length=1000)
    token_url = models.CharField(_("access token URL"), max_length=1000)
    keys_url = models.CharField(_("public key set URL"), max_length=1000)
    token_audience = models.CharField(_("token audience"), max_length=1000, blank=True)
    is_enabled = models.BooleanField(_("enabled"), default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "client_id"], name="one_registration")]

    def __str__(self) -> str:
        return self.name

    @property
    def deployments(self) -> list[str]:
        return self.deployment_ids.replace(",", " ").split()


class Launch(models.Model):
    """A verified launch. It is kept after its state expires, so that its nonce is never accepted again."""

    nonce = models.CharField(max_length=64, primary_key=True)
    # Disclosed only to the browser that posted the platform's token.
    ticket = models.CharField(max_length=64, unique=True, default=new_token)
    platform = models.ForeignKey(Platform, models.CASCADE, related_name="+")
    # Cleared once the user is signed in.
    claims = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class Identity(models.Model):
    """The account that a platform's user signs in to."""

    platform = models.ForeignKey(Platform, models.CASCADE, related_name="identities")
    subject = models.CharField(max_length=255)
    user = models.ForeignKey(User, models.CASCADE, related_name="lms_identities")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["platform", "subject"], name="one_account_per_subject"),
            models.UniqueConstraint(fields=["platform", "user"], name="one_subject_per_account"),
        ]


class CourseLink(models.Model):
    """Links a course to a course in the LMS."""

    platform = models.ForeignKey(Platform, models.PROTECT, related_name="links")
    deployment_id = models.CharField(max_length=255)
    context_id = models.CharField(max_length=255)
    course = models.OneToOneField(Course, models.CASCADE, related_name="lms_link")
    title = models.TextField(blank=True)
    # Each is empty unless the platform offers that service.
    members_url = models.TextField(blank=True)
    line_items_url = models.TextField(blank=True)
    synced_at = models.DateTimeField(null=True)
    # {"summary": message, "absent": member ids, "conflicts": messages}
    sync_result = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["platform", "deployment_id", "context_id"], name="one_course_per_context"
            )
        ]


class LmsMembership(models.Model):
    """A member's subject and role in the linked LMS course."""

    link = models.ForeignKey(CourseLink, models.CASCADE, related_name="memberships")
    subject = models.CharField(max_length=255)
    member = models.OneToOneField(Member, models.CASCADE, related_name="lms_membership")
    # The last role received from the LMS. `Member.role` is overwritten only when this changes.
    role = models.CharField(max_length=16, choices=Role)
    # Equals the member's `withdrawn_at` if the LMS withdrew them, in which case a sync may restore them.
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["link", "subject"], name="one_seat_per_subject")]


class LineItem(models.Model):
    """A line item in the LMS's gradebook: one task's marks or, without a task, the course grade."""

    link = models.ForeignKey(CourseLink, models.CASCADE, related_name="line_items")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    url = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["link", "task"], name="one_column_per_task"),
            models.UniqueConstraint(fields=["link"], condition=Q(task=None), name="one_column_for_the_grade"),
        ]


class LineItemScore(models.Model):
    """What the LMS last accepted for one learner, and the error of the latest attempt, if any."""

    line_item = models.ForeignKey(LineItem, models.CASCADE, related_name="scores", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="lms_scores")
    points = models.FloatField(null=True)
    # Cleared to send the score again.
    sent_at = models.DateTimeField(null=True)
    # A `Message`.
    error_message = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["line_item", "member"], name="one_score_per_learner")]
