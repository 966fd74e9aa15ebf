"""Memberships of a course, and their roles."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from courses.models.accounts import User
from courses.models.courses import Course
from courses.models.managers import VisibleManager

MAX_MEMBER_DETAIL_LENGTH = 254


class Role(models.TextChoices):
    INSTRUCTOR = "instructor", _("Instructor")
    ASSISTANT = "assistant", _("Teaching assistant")
    LEARNER = "learner", _("Learner")
    # Has imported ratings but no report. Estimated as a rater, never graded or allocated.
    RATER = "rater", _("Rater only")


class MemberQuerySet(models.QuerySet["Member"]):
    def active(self) -> "MemberQuerySet":
        return self.filter(withdrawn_at=None)

    def learners(self) -> "MemberQuerySet":
        return self.active().filter(role=Role.LEARNER)


MemberManager = VisibleManager.from_queryset(MemberQuerySet)


class Member(models.Model):
    """A membership of one course. It is created from the roster, and has a `user` once claimed."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="memberships")
    role = models.CharField(_("role"), max_length=16, choices=Role, default=Role.LEARNER)
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    # An erased membership stays withdrawn and without an account.
    erased_at = models.DateTimeField(null=True, blank=True)
    # Joined by code, under an address that staff have not confirmed.
    is_unconfirmed = models.BooleanField(default=False)
    name = models.CharField(_("name"), max_length=MAX_MEMBER_DETAIL_LENGTH)
    given_name = models.CharField(max_length=200, blank=True)
    family_name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(_("e-mail address"), blank=True)
    student_id = models.CharField(_("student id"), max_length=MAX_MEMBER_DETAIL_LENGTH, blank=True)
    username = models.CharField(_("LMS username"), max_length=MAX_MEMBER_DETAIL_LENGTH, blank=True)
    lms_id = models.CharField(max_length=MAX_MEMBER_DETAIL_LENGTH, blank=True)
    is_visible = models.BooleanField(default=True)

    objects = MemberManager()
    all_objects = models.Manager["Member"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["course", "user"], name="one_place_per_user"),
            models.UniqueConstraint(
                "course", Lower("email"), condition=~Q(email=""), name="one_place_per_address"
            ),
            models.CheckConstraint(
                condition=Q(erased_at=None) | Q(withdrawn_at__isnull=False, user=None),
                name="erased_member_is_withdrawn",
            ),
        ]
        indexes = [models.Index(fields=["course", "name"])]

    def __str__(self) -> str:
        return self.name

    @property
    def section(self) -> str:
        """As written on the roster, for display. A list needs `select_related("roster_labels")`."""
        return self.roster_labels.section if hasattr(self, "roster_labels") else ""

    @property
    def team(self) -> str:
        """See `section`."""
        return self.roster_labels.team if hasattr(self, "roster_labels") else ""
