"""A member's editable details, and the named subsets of a roster."""

from typing import Any

from django.db.models import Q, Value
from django.db.models.functions import Coalesce

from courses.models import Member, Role, RosterLabels

# The details that `RosterLabels` stores.
LABEL_FIELDS = ("section", "team")
MEMBER_DETAIL_FIELDS = ("name", "email", "role", "student_id", "username", *LABEL_FIELDS)

_IS_ACTIVE = Q(withdrawn_at=None)
MEMBER_FILTERS = {
    "learners": _IS_ACTIVE & Q(role=Role.LEARNER),
    "waiting": _IS_ACTIVE & Q(role=Role.LEARNER, user=None),
    "staff": _IS_ACTIVE & Q(role__in=[Role.INSTRUCTOR, Role.ASSISTANT]),
    "withdrawn": ~_IS_ACTIVE,
}


def get_detail_field(name: str) -> Any:
    """Return the model field that stores the member detail `name`."""
    return (RosterLabels if name in LABEL_FIELDS else Member)._meta.get_field(name)


def build_label_expressions() -> dict[str, Coalesce]:
    """Return the annotations `section_label` and `team_label` of a member, which are "" for none."""
    return {f"{name}_label": Coalesce(f"roster_labels__{name}", Value("")) for name in LABEL_FIELDS}


def get_member_details(member: Member) -> dict[str, str]:
    return {name: getattr(member, name) for name in MEMBER_DETAIL_FIELDS}
