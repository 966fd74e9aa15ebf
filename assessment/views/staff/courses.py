"""The course overview, and copying, archiving and deleting a course."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.tasks import CopyCourseForm
from assessment.models import Task
from assessment.selectors.jobs import get_unfinished_job
from assessment.selectors.progress import get_task_progress
from assessment.selectors.staff_actions import get_next_course_action, get_next_task_action
from assessment.services.courses import (
    archive_course,
    copy_course,
    delete_course,
    get_course_deletion_error,
    unarchive_course,
)
from courses.forms.errors import catch_action_errors
from courses.permissions import (
    INSTRUCTOR_ROLES,
    PARTICIPANT_ROLES,
    get_course_for_user,
    user_can_create_courses,
)
from courses.utils.http import get_post_data, require_get_or_post


@require_POST
def archive_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    archive_course(access.course, actor=access.user)
    return redirect("course-settings", course_id)


@require_POST
def unarchive_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    unarchive_course(access.course, actor=access.user)
    messages.success(request, _("The course is restored."))
    return redirect("course-settings", course_id)


@require_get_or_post
def delete_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    course = access.course
    if request.method == "POST":
        delete_course(course)
        messages.success(request, _("“%(course)s” is deleted.") % {"course": course})
        return redirect("home")
    context = {"access": access, "deletion_error": get_course_deletion_error(course)}
    return render(request, "staff/courses/delete.html", context)


@require_get_or_post
def copy_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    form = CopyCourseForm(get_post_data(request), initial={"title": access.course.title})
    if form.is_valid():
        with catch_action_errors(form):
            copy = copy_course(course=access.course, actor=access.user, **form.cleaned_data)
            messages.success(request, _("Here is the new course. Its tasks are drafts without deadlines."))
            return redirect("course", copy.pk)
    return render(request, "staff/courses/copy.html", {"access": access, "form": form})


@require_GET
def show_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=PARTICIPANT_ROLES)
    if not access.is_staff:
        return redirect("my-course", course_id)
    tasks = list(access.course.tasks.annotate(has_groups=Q(allocation__isnull=False)).defer("instructions"))
    task_actions = [get_next_task_action(task) for task in tasks]
    learner_count = access.course.members.learners().count()
    context = {
        "access": access,
        "learner_count": learner_count,
        "next_action": get_next_course_action(access.course, task_actions, learner_count=learner_count),
        "rows": [
            (task, action, None if task.state == Task.State.DRAFT else get_task_progress(task))
            for task, action in zip(tasks, task_actions, strict=True)
        ],
        "job": get_unfinished_job("mark", course=access.course),
        "can_copy": user_can_create_courses(access.user),
    }
    return render(request, "staff/courses/detail.html", context)
