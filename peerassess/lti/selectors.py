"""Read-only queries on platforms, course links, LMS users and the marks sent to an LMS."""

from typing import Any

from django.db.models import Case, Count, F, FilteredRelation, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Abs
from django.db.models.lookups import GreaterThanOrEqual
from django.utils.translation import gettext as _

from assessment.models import Job, Mark, Release, Task
from assessment.selectors.releases import (
    get_excused_course_grades,
    get_latest_release,
    get_release_marksheets,
)
from courses.exceptions import ACCOUNT_DEACTIVATED_MESSAGE, ActionError
from courses.models import Course, Member, Role, User
from courses.utils.stored_messages import MessageError
from peerassess.lti.claims import CLAIM_PREFIX, LmsUser, get_object_claim, parse_context_ids
from peerassess.lti.messages.exchanges import LMS_NEWER_RELEASE
from peerassess.lti.models import CourseLink, Launch, Platform

# Slightly above the error of rounding to the two decimals that are sent.
MIN_POINTS_DIFFERENCE = 0.005 + 1e-9
PLATFORM_URL_FIELDS = ("login_url", "token_url", "keys_url")
PLATFORM_FIELDS = (
    "name",
    "issuer",
    "client_id",
    "deployment_ids",
    *PLATFORM_URL_FIELDS,
    "token_audience",
    "is_enabled",
)


def get_platform_values(platform: Platform) -> dict[str, Any]:
    return {name: getattr(platform, name) for name in PLATFORM_FIELDS}


def get_link_for_launch(launch: Launch) -> CourseLink | None:
    return launch.platform.links.select_related("course").filter(**parse_context_ids(launch.claims)).first()


def get_account_for_launch(launch: Launch, lms_user: LmsUser) -> User | None:
    identity = launch.platform.identities.select_related("user").filter(subject=lms_user.subject).first()
    if identity and not identity.user.is_active:
        raise ActionError(str(ACCOUNT_DEACTIVATED_MESSAGE))
    return identity.user if identity else None


def is_membership_claimed(link: CourseLink, lms_user: LmsUser) -> bool:
    """Return whether the membership that matches `lms_user` already has an account."""
    members = link.course.members.filter(lms_membership__subject=lms_user.subject) or find_matching_members(
        link.course, lms_user
    )
    return any(member.user_id for member in members)


def get_connectable_courses(user: User) -> QuerySet[Course]:
    taught_course_ids = user.memberships.active().filter(role=Role.INSTRUCTOR).values("course")
    return Course.objects.filter(pk__in=taught_course_ids, lms_link=None, archived_at=None).order_by("-pk")


def get_task_for_launch(launch: Launch, link: CourseLink) -> Task | None:
    """Return None also if the LMS link was copied from another course."""
    task_id = str(get_object_claim(launch.claims, CLAIM_PREFIX + "custom").get("task", ""))
    return link.course.tasks.filter(pk=task_id).first() if task_id.isdecimal() and len(task_id) < 19 else None


def find_matching_members(course: Course, lms_user: LmsUser) -> QuerySet[Member]:
    email, student_id = lms_user.entry.email, lms_user.entry.student_id
    has_same_email = Q(email__iexact=email) & ~Q(email="")
    has_same_student_id = Q(student_id__iexact=student_id) & ~Q(student_id="")
    return course.members.filter(has_same_email | has_same_student_id)


def get_link_for_job(job: Job) -> CourseLink:
    link = CourseLink.objects.select_related("platform", "course").filter(course=job.course).first()
    if link is None:
        raise ActionError(_("This course is no longer connected to an LMS."))
    return link


def get_learners_with_passback_state(link: CourseLink, release: Release, task: Task | None) -> QuerySet[Any]:
    """Annotate learners with `points`, `sent_points`, `sent_at`, `error`, `subject` and `state`."""
    if task:
        marksheet = next(
            marksheet for marksheet in get_release_marksheets(release) if marksheet.task_id == task.pk
        )
        result = FilteredRelation("marks", condition=Q(marks__marksheet=marksheet))
        points: Combinable = F("result__points")
        is_excused, is_waiting = Q(result__status=Mark.Status.EXCUSED), Q(result__status=Mark.Status.WAITING)
    else:
        result = FilteredRelation("course_grades", condition=Q(course_grades__release=release))
        # The LMS would show a provisional grade as final.
        points = Case(When(result__is_provisional=False, then=F("result__grade")))
        is_excused = Q(pk__in=get_excused_course_grades(release).values("member"))
        is_waiting = Q(result__is_provisional=True)
    line_item_id = link.line_items.filter(task=task).values_list("pk", flat=True).first() or 0
    learners: QuerySet[Any] = link.course.members.learners()
    return learners.annotate(
        result=result,
        score=FilteredRelation("lms_scores", condition=Q(lms_scores__line_item=line_item_id)),
        points=points,
        is_excused=is_excused,
        is_waiting=is_waiting,
        sent_points=F("score__points"),
        sent_at=F("score__sent_at"),
        error=F("score__error_message"),
        subject=F("lms_membership__subject"),
        state=Case(
            # A request without a response may have taken effect, so it is repeated even if the mark reverted.
            When(error__isnull=False, then=Value("failed")),
            When(points=None, sent_points=None, then=Value("no mark")),
            When(subject=None, then=Value("unknown")),
            When(Q(points=None) | Q(sent_points=None) | Q(sent_at=None), then=Value("due")),
            When(
                GreaterThanOrEqual(Abs(F("points") - F("sent_points")), MIN_POINTS_DIFFERENCE),
                then=Value("due"),
            ),
            default=Value("sent"),
        ),
    )


def count_passback_states(learners: QuerySet[Any]) -> dict[str, int]:
    counts = dict(learners.order_by().values_list("state").annotate(Count("pk")))
    return counts | {"to_send": counts.get("due", 0) + counts.get("failed", 0)}


def get_previewed_release(course: Course, number: int) -> Release:
    release = get_latest_release(course)
    if release is None or release.number != number:
        raise MessageError(LMS_NEWER_RELEASE())
    return release
