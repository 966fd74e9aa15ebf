"""Sections and teams, their memberships, and the roster text from which they are derived."""

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from courses.models.courses import Course
from courses.models.members import Member

MAX_GROUPING_NAME_LENGTH = 200


class Section(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="sections", db_index=False)
    name = models.CharField(max_length=MAX_GROUPING_NAME_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "name"], name="one_section_per_name")]

    def __str__(self) -> str:
        return self.name


class Team(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="teams", db_index=False)
    # Null if its members share no section.
    section = models.ForeignKey(Section, models.SET_NULL, null=True, related_name="teams")
    name = models.CharField(max_length=MAX_GROUPING_NAME_LENGTH)
    # Distinguishes teams of one name by the names of their sections. Empty if the name is unambiguous.
    qualifier = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["course", "name", "qualifier"], name="one_team_per_name")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.qualifier})" if self.qualifier else self.name


class SectionMembership(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="section_memberships", db_index=False)
    section = models.ForeignKey(Section, models.CASCADE, related_name="memberships")
    # The index of the section in the member's roster label.
    position = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "section"], name="one_membership_per_section")
        ]


class TeamMembership(models.Model):
    member = models.OneToOneField(Member, models.CASCADE, related_name="team_membership")
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")


class RosterLabels(models.Model):
    """A member's section and team cells, verbatim. No rule reads them except `update_groupings`.

    The rows cannot reproduce them: an LMS expects its own spelling and conjunctions back in a gradebook,
    and a later roster entry can change how an earlier one is split.
    """

    member = models.OneToOneField(Member, models.CASCADE, related_name="roster_labels")
    section = models.CharField(_("section"), max_length=MAX_GROUPING_NAME_LENGTH, blank=True)
    team = models.CharField(_("team"), max_length=MAX_GROUPING_NAME_LENGTH, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~Q(section="", team=""), name="roster_labels_not_empty")
        ]
