"""The models of the courses app, one module per entity."""

from courses.models.accounts import User
from courses.models.audit import AuditEntry
from courses.models.courses import Course
from courses.models.groupings import RosterLabels, Section, SectionMembership, Team, TeamMembership
from courses.models.idempotency import IdempotencyRecord
from courses.models.invitations import Invitation, new_token
from courses.models.mail import Mail
from courses.models.managers import VisibleManager
from courses.models.members import Member, MemberQuerySet, Role
from courses.models.uploads import TableUpload

__all__ = [
    "AuditEntry",
    "Course",
    "IdempotencyRecord",
    "Invitation",
    "Mail",
    "Member",
    "MemberQuerySet",
    "Role",
    "RosterLabels",
    "Section",
    "SectionMembership",
    "TableUpload",
    "Team",
    "TeamMembership",
    "User",
    "VisibleManager",
    "new_token",
]
