"""Connecting a course to an LMS course, and disconnecting it."""

from django.db import transaction
from django.utils.translation import gettext as _

from assessment.models import Job
from courses.exceptions import ActionError
from courses.models import Course, User
from courses.services.audit import record_audit_entry
from courses.services.courses import create_course
from peerassess.lti.claims import (
    GRADE_SERVICE_CLAIM,
    ROSTER_SERVICE_CLAIM,
    JsonObject,
    get_object_claim,
    parse_context_ids,
    parse_course_title,
)
from peerassess.lti.client import LINE_ITEM_SCOPE
from peerassess.lti.messages.audit import LMS_CONNECTED, LMS_DISCONNECTED
from peerassess.lti.models import CourseLink, Launch
from peerassess.lti.selectors import get_connectable_courses, get_link_for_launch


@transaction.atomic
def connect_course(launch: Launch, *, actor: User, course: Course | None, time_zone: str) -> CourseLink:
    """Link the launch's LMS course to `course`, or to a new course if `course` is None."""
    User.objects.select_for_update(no_key=True).get(pk=actor.pk)
    if link := get_link_for_launch(launch):
        return link
    if course is None:
        # An instructor in a registered LMS may create this one course. The flag is not saved.
        actor.can_create_courses = True
        course = create_course(actor=actor, title=parse_course_title(launch.claims), time_zone=time_zone)
    course.acquire_lock()
    if not get_connectable_courses(actor).filter(pk=course.pk).exists():
        raise ActionError(_("That course is connected to another LMS course already."))
    record_audit_entry(course, LMS_CONNECTED(lms=launch.platform), actor=actor)
    return launch.platform.links.create(course=course, **parse_context_ids(launch.claims))


@transaction.atomic
def disconnect_course(link: CourseLink, *, actor: User) -> None:
    """Delete `link`. The memberships stay, and the LMS keeps the marks that it received."""
    link.course.acquire_lock()
    if link.course.jobs.filter(kind__startswith="lms-", status__in=Job.ACTIVE_STATUSES).exists():
        raise ActionError(_("Wait until the exchange with the LMS has finished."))
    if CourseLink.objects.filter(pk=link.pk).delete()[0]:
        record_audit_entry(link.course, LMS_DISCONNECTED(lms=link.platform), actor=actor)


def update_service_urls(link: CourseLink, claims: JsonObject) -> None:
    """Store the URLs in `claims`. A missing one is kept: services vary between placements."""
    grade_service = get_object_claim(claims, GRADE_SERVICE_CLAIM)
    claimed_values = {
        "title": parse_course_title(claims),
        "members_url": get_object_claim(claims, ROSTER_SERVICE_CLAIM).get("context_memberships_url"),
        "line_items_url": LINE_ITEM_SCOPE in (grade_service.get("scope") or ())
        and grade_service.get("lineitems"),
    }
    if changes := {
        name: str(value) for name, value in claimed_values.items() if value and value != getattr(link, name)
    }:
        CourseLink.objects.filter(pk=link.pk).update(**changes)
        link.refresh_from_db(fields=list(changes))
