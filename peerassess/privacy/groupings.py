"""Exporting and erasing a person's sections and teams."""

from assessment.models import Task
from courses.models import Member, RosterLabels
from courses.services.groupings import save_roster_labels
from peerassess.lti.claims import JsonObject


def serialize_task_memberships(task: Task, member: Member) -> JsonObject:
    sections = task.section_memberships.filter(member=member).order_by("position")
    return {
        "sections": list(sections.values_list("section__name", flat=True)),
        "team": task.team_memberships.filter(member=member).values_list("team__name", flat=True).first(),
    }


def erase_groupings(member: Member) -> None:
    """Also deletes each section and team that only `member` was ever in. Call with the course locked."""
    member.task_section_memberships.all().delete()
    member.task_team_memberships.all().delete()
    save_roster_labels(member.course, [RosterLabels(member=member)])
