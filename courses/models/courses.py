"""Courses and their settings."""

from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from courses.models.managers import VisibleManager

MAX_COURSE_TITLE_LENGTH = 200
MAX_TIME_ZONE_LENGTH = 64


class Course(models.Model):
    title = models.CharField(_("title"), max_length=MAX_COURSE_TITLE_LENGTH)
    time_zone = models.CharField(_("time zone"), max_length=MAX_TIME_ZONE_LENGTH, default="UTC")
    # Empty while joining by code is disabled.
    join_code = models.CharField(max_length=16, blank=True)
    credit_weight = models.PositiveSmallIntegerField(
        _("share of the grade for reviewing (%)"), default=0, validators=[MaxValueValidator(100)]
    )
    is_simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    # An archived course is read-only, runs no jobs and sends no mail.
    archived_at = models.DateTimeField(null=True, blank=True)
    is_visible = models.BooleanField(default=True)

    objects = VisibleManager["Course"]()
    all_objects = models.Manager["Course"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["join_code"], condition=~Q(join_code=""), name="unique_join_code"
            ),
            models.CheckConstraint(condition=Q(credit_weight__lte=100), name="credit_weight_is_a_percentage"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def zone_info(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def acquire_lock(self) -> None:
        """Lock this course until the transaction ends, and reload it. Call it before locking any task."""
        self.refresh_from_db(from_queryset=Course.objects.select_for_update(no_key=True))
