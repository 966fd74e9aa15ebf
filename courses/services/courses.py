"""Creating a course, and updating its settings and join code."""

import secrets
from copy import copy
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from courses.db.validation import set_validated_fields
from courses.exceptions import ActionError
from courses.messages.courses import (
    COURSE_CREATED,
    COURSE_CREDIT_WEIGHT_CHANGED,
    COURSE_RENAMED,
    COURSE_TIME_ZONE_CHANGED,
    JOIN_CODE_CREATED,
    JOIN_CODE_DISABLED,
)
from courses.models import Course, Member, Role, User
from courses.permissions import user_can_create_courses
from courses.selectors.courses import COURSE_SETTING_FIELDS, get_course_values, get_time_zones
from courses.services.audit import record_audit_entry
from courses.utils.versions import check_version

# Excludes the ambiguous characters 0, O, 1, I and L.
JOIN_CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
JOIN_CODE_LENGTH = 10


@transaction.atomic
def create_course(
    *, actor: User, title: str, time_zone: str = "UTC", credit_weight: int = 0, is_simulated: bool = False
) -> Course:
    """Create a course with `actor` as its instructor."""
    if not user_can_create_courses(actor):
        raise ActionError(_("Your account cannot create courses. Ask an admin."))
    course = Course(is_simulated=is_simulated)
    _set_course_settings(course, title=title, time_zone=time_zone, credit_weight=credit_weight)
    course.save()
    Member.objects.create(course=course, user=actor, role=Role.INSTRUCTOR, name=str(actor), email=actor.email)
    record_audit_entry(course, COURSE_CREATED(), actor=actor)
    return course


@transaction.atomic
def update_course(
    course: Course, *, actor: User, expected_version: str | None = None, **settings: Any
) -> None:
    """`settings` are any of `COURSE_SETTING_FIELDS`. After an error, `course` has its stored values."""
    course.acquire_lock()
    stored_values = get_course_values(course)
    edited_course = copy(course)
    changed_fields = _set_course_settings(
        edited_course, **{name: stored_values[name] for name in COURSE_SETTING_FIELDS} | settings
    )
    check_version(expected_version, stored_values, field_names=changed_fields)
    for name in changed_fields:
        setattr(course, name, getattr(edited_course, name))
    course.save(update_fields=changed_fields)
    message_types = {
        "title": COURSE_RENAMED,
        "time_zone": COURSE_TIME_ZONE_CHANGED,
        "credit_weight": COURSE_CREDIT_WEIGHT_CHANGED,
    }
    for name in changed_fields:
        record_audit_entry(
            course,
            message_types[name](old=stored_values[name], new=getattr(course, name)),
            actor=actor,
        )


@transaction.atomic
def renew_join_code(course: Course, *, actor: User, expected_version: str | None = None) -> None:
    """Enable joining by code, with a new code."""
    course.acquire_lock()
    _check_join_code_version(course, expected_version)
    course.join_code = "".join(secrets.choice(JOIN_CODE_ALPHABET) for _index in range(JOIN_CODE_LENGTH))
    course.save(update_fields=["join_code"])
    record_audit_entry(course, JOIN_CODE_CREATED(), actor=actor)


@transaction.atomic
def remove_join_code(course: Course, *, actor: User, expected_version: str | None = None) -> None:
    course.acquire_lock()
    if course.join_code:
        _check_join_code_version(course, expected_version)
        course.join_code = ""
        course.save(update_fields=["join_code"])
        record_audit_entry(course, JOIN_CODE_DISABLED(), actor=actor)


def _check_join_code_version(course: Course, expected_version: str | None) -> None:
    message = _("Nothing was saved: the join code was changed after you opened the page.")
    check_version(expected_version, get_course_values(course), field_names=["join_code"], message=message)


def _set_course_settings(course: Course, *, title: str, time_zone: str, credit_weight: int) -> list[str]:
    if time_zone not in get_time_zones():
        raise ActionError(
            _("“%(zone)s” is not a time zone such as Europe/London.") % {"zone": time_zone[:64]}
        )
    if not 0 <= credit_weight <= 100:
        raise ActionError(_("The share of the grade for reviewing must be between 0 and 100."))
    return set_validated_fields(course, title=title, time_zone=time_zone, credit_weight=credit_weight)
