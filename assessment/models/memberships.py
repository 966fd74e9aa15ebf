"""The sections and teams that a task ran with. They exist while its allocation is published."""

from django.db import models

from assessment.models.tasks import Task
from courses.models import Member, Section, Team


class TaskSectionMembership(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="section_memberships", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="task_section_memberships")
    section = models.ForeignKey(Section, models.CASCADE, related_name="task_memberships")
    position = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["task", "member", "section"], name="one_task_membership_per_section"
            )
        ]


class TaskTeamMembership(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="team_memberships", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="task_team_memberships")
    team = models.ForeignKey(Team, models.CASCADE, related_name="task_memberships")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "member"], name="one_team_per_member_and_task")
        ]
