"""The home page, a learner's course page and the explanation of marks."""

from django.contrib.auth.decorators import login_not_required
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_safe

from assessment.models import Task
from assessment.selectors.dashboard import (
    get_learner_actions,
    get_learner_task_statuses,
    get_recently_answered_appeals,
)
from assessment.selectors.excellent_reports import get_unanswered_invitations
from assessment.selectors.marks import get_released_mark
from assessment.selectors.releases import get_latest_release
from courses.models import Role
from courses.permissions import (
    LEARNER_ROLES,
    get_authenticated_user,
    get_course_for_user,
    get_courses_for_user,
    user_can_create_courses,
)

# The ranks and the ability are for staff only.
_LEARNER_GRADE_FIELDS = (
    "grade",
    "is_provisional",
    "task_average",
    "credit",
    "required_review_count",
    "completed_review_count",
)


@require_safe
def show_home_view(request: HttpRequest) -> HttpResponse:
    user = get_authenticated_user(request.user)
    memberships = list(user.memberships.active().filter(role=Role.LEARNER, course__archived_at=None))
    enrolled_course_ids = {membership.course_id for membership in memberships}
    courses = get_courses_for_user(user).annotate(released_at=Max("releases__created_at")).order_by("-pk")
    statuses = get_learner_task_statuses(memberships) if memberships else []
    context = {
        "actions": get_learner_actions(statuses),
        "answered_appeals": get_recently_answered_appeals(memberships),
        "invitations": get_unanswered_invitations(memberships),
        "statuses_awaiting_review": [
            status
            for status in statuses
            if status.task.state == Task.State.OPEN
            and not status.task.is_staff_only
            and status.submitted_at
            and not status.deadlines.excused
        ],
        "enrolled_courses": [course for course in courses if course.pk in enrolled_course_ids],
        "taught_courses": [
            course for course in courses if course.pk not in enrolled_course_ids and not course.archived_at
        ],
        "archived_courses": [course for course in courses if course.archived_at],
        "can_create_courses": user_can_create_courses(user),
    }
    return render(request, "learner/home.html", context)


@require_GET
def show_learner_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=LEARNER_ROLES)
    statuses = get_learner_task_statuses([access.learner])
    release = get_latest_release(access.course)
    context = {
        "access": access,
        "actions": get_learner_actions(statuses),
        "answered_appeals": get_recently_answered_appeals([access.learner]),
        "invitations": get_unanswered_invitations([access.learner]),
        "rows": [
            (status, get_released_mark(status.task, access.learner) if release else None)
            for status in statuses
        ],
        "release": release,
        "course_grade": release
        and release.course_grades.filter(member=access.learner).values(*_LEARNER_GRADE_FIELDS).first(),
    }
    return render(request, "learner/course.html", context)


@login_not_required
@require_safe
def show_marking_help_view(request: HttpRequest) -> HttpResponse:
    return render(request, "learner/marking_help.html")
