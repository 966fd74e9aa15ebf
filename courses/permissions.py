"""Fetching and authorising in one call. Outsiders get 404, and archived courses are read-only."""

from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from courses.db.prepared_queries import PreparedQuery
from courses.exceptions import ActionError
from courses.models import Course, Member, Role, User
from courses.utils.request_context import current_request_var

RequestUser = User | AnonymousUser

INSTRUCTOR_ROLES = (Role.INSTRUCTOR,)
STAFF_ROLES = (Role.INSTRUCTOR, Role.ASSISTANT)
LEARNER_ROLES = (Role.LEARNER,)
PARTICIPANT_ROLES = (*STAFF_ROLES, Role.LEARNER)

# URL names, without "api-", of writes that leave an archived course unchanged, unarchive it or
# withdraw consent.
ARCHIVED_COURSE_WRITE_ROUTES = frozenset(
    {
        "course-archive",
        "course-unarchive",
        "course-delete",
        "course-copy",
        "task-copy",
        "excellent-report-decline",
    }
)


@dataclass(frozen=True)
class CourseAccess:
    course: Course
    user: User
    role: str
    # None only for an admin who is not a member of the course.
    member: Member | None

    @property
    def is_instructor(self) -> bool:
        return self.role in INSTRUCTOR_ROLES

    @property
    def is_staff(self) -> bool:
        return self.role in STAFF_ROLES

    @property
    def learner(self) -> Member:
        if self.member is None or self.role != Role.LEARNER:
            raise Http404
        return self.member


def get_authenticated_user(request_user: RequestUser) -> User:
    if not isinstance(request_user, User):
        raise Http404
    return request_user


def get_courses_for_user(request_user: RequestUser) -> QuerySet[Course]:
    user = get_authenticated_user(request_user)
    if user.is_admin:
        return Course.objects.all()
    return Course.objects.filter(
        pk__in=user.memberships.active().filter(role__in=PARTICIPANT_ROLES).values("course")
    )


@PreparedQuery
def _query_active_member(user_id: int, course_id: int) -> QuerySet[Member]:
    return Member.objects.active().filter(user=user_id, course=course_id).select_related("course")


def get_course_for_user(request_user: RequestUser, course_id: int, *, roles: Collection[str]) -> CourseAccess:
    """An admin is an instructor everywhere, except in a course that they take as a learner."""
    user = get_authenticated_user(request_user)
    member = _query_active_member.first(user.pk, course_id)
    role = member.role if member else None
    if user.is_admin and role != Role.LEARNER:
        role = Role.INSTRUCTOR
    if role is None or role not in roles:
        raise Http404
    course = member.course if member else get_object_or_404(Course, pk=course_id)
    check_archived_course_request(course)
    return CourseAccess(course=course, user=user, role=role, member=member)


def get_member_for_user(
    request_user: RequestUser, member_id: int, *, roles: Collection[str]
) -> tuple[CourseAccess, Member]:
    member = get_object_or_404(Member, pk=member_id)
    access = get_course_for_user(request_user, member.course_id, roles=roles)
    member.course = access.course
    return access, member


def check_not_archived(course: Course) -> None:
    if course.archived_at:
        message = _("“%(course)s” is archived, so it is read-only. An instructor can restore it in Settings.")
        raise ActionError(message % {"course": course})


def check_archived_course_request(course: Course) -> None:
    """Refuse the current request if it is a write and `course` is archived."""
    request = current_request_var.get()
    if course.archived_at and request and request.method not in ("GET", "HEAD"):
        route = request.resolver_match.url_name if request.resolver_match else None
        if request.method == "DELETE" and route == "api-course":
            return
        if (route or "").removeprefix("api-") not in ARCHIVED_COURSE_WRITE_ROUTES:
            check_not_archived(course)


def user_can_create_courses(user: User) -> bool:
    return user.is_admin or user.can_create_courses


def get_admin_user(request_user: RequestUser) -> User:
    user = get_authenticated_user(request_user)
    if not user.is_admin:
        raise Http404
    return user
