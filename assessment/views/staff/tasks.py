"""The task overview, and creating, editing, copying, deleting and changing the state of a task."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.tasks import (
    WORKLOAD_FIELDS,
    CopyTaskForm,
    EndPhaseForm,
    ReopenTaskForm,
    TaskForm,
    WorkloadForm,
)
from assessment.models import Task
from assessment.permissions import get_copy_target_courses, get_task_for_user
from assessment.selectors.allocations.status import is_allocation_published
from assessment.selectors.deadlines import get_closing_time, get_suggested_deadlines
from assessment.selectors.jobs import get_unfinished_job
from assessment.selectors.marks import get_points_rule
from assessment.selectors.progress import get_task_progress
from assessment.selectors.rubric_points import get_task_criteria, list_criteria_with_worths
from assessment.selectors.staff_actions import get_next_task_action
from assessment.selectors.tasks import get_task_version_values, has_stored_work
from assessment.selectors.workloads import describe_workload
from assessment.services.task_states import (
    can_reopen_task,
    close_task,
    open_task,
    reopen_task,
    start_reviewing,
)
from assessment.services.tasks import copy_task, create_task, delete_task, update_task
from courses.forms.errors import catch_action_errors, get_cleaned_data
from courses.permissions import INSTRUCTOR_ROLES, PARTICIPANT_ROLES, get_course_for_user
from courses.utils.http import get_post_data, require_get_or_post
from courses.utils.versions import compute_version


@require_get_or_post
def create_task_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    unsaved_task = Task(course=access.course)
    form = TaskForm(get_post_data(request), task=unsaved_task, initial=get_suggested_deadlines(access.course))
    if form.is_valid():
        with catch_action_errors(form):
            task = create_task(course=access.course, actor=access.user, **form.changed_values)
            return redirect("task", task.pk)
    context = {"access": access, **_get_form_context(request, form, unsaved_task)}
    return render(request, "staff/tasks/create.html", context)


@require_get_or_post
def update_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    has_no_deadlines = task.state == Task.State.DRAFT and not (task.submit_by or task.review_by)
    initial = get_suggested_deadlines(access.course) if has_no_deadlines else None
    form = TaskForm(get_post_data(request), task=task, initial=initial)
    if form.is_valid():
        with catch_action_errors(form):
            version = form.cleaned_data["version"]
            update_task(task=task, actor=access.user, expected_version=version, **form.changed_values)
            messages.success(request, _("The task is saved."))
            return redirect("task", task.pk)
    context = {"access": access, "task": task, **_get_form_context(request, form, task)}
    return render(request, "staff/tasks/update.html", context)


@require_get_or_post
def copy_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    form = CopyTaskForm(get_post_data(request), task=task, courses=get_copy_target_courses(access.user))
    if form.is_valid():
        with catch_action_errors(form):
            copy = copy_task(task=task, actor=access.user, **form.cleaned_data)
            messages.success(request, _("Here is the copy. Give it its deadlines."))
            return redirect("task-edit", copy.pk)
    return render(request, "staff/tasks/copy.html", {"access": access, "task": task, "form": form})


@require_POST
def delete_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    delete_task(task=task, actor=access.user)
    messages.success(request, _("The task is deleted."))
    return redirect("course", access.course.pk)


@require_GET
def show_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=PARTICIPANT_ROLES)
    if not access.is_staff:
        return redirect("my-task", task_id)
    is_closed = task.state == Task.State.CLOSED
    context = {
        "access": access,
        "task": task,
        "next_action": get_next_task_action(task),
        "progress": get_task_progress(task),
        "version": compute_version(get_task_version_values(task)),
        "closes_at": get_closing_time(task),
        "criterion_rows": list_criteria_with_worths(get_task_criteria(task)),
        "points_rule": get_points_rule(task),
        "is_published": is_allocation_published(task),
        "can_reopen": can_reopen_task(task),
        "can_delete": not has_stored_work(task),
        "job": get_unfinished_job("mark", course=task.course) if is_closed else None,
    }
    return render(request, "staff/tasks/detail.html", context)


@require_POST
def open_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    open_task(task=task, actor=access.user)
    messages.success(request, _("Learners can now see the task and hand in."))
    return redirect("task", task.pk)


@require_POST
def start_reviewing_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    version = get_cleaned_data(EndPhaseForm(request.POST))["version"]
    start_reviewing(task=task, actor=access.user, expected_version=version)
    messages.success(request, _("Reviewing is open."))
    return redirect("task", task.pk)


@require_POST
def close_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    version = get_cleaned_data(EndPhaseForm(request.POST))["version"]
    close_task(task=task, actor=access.user, expected_version=version)
    return redirect("task", task.pk)


@require_get_or_post
def reopen_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    form = ReopenTaskForm(get_post_data(request), task=task)
    if form.is_valid():
        with catch_action_errors(form):
            reopen_task(task=task, actor=access.user, **form.cleaned_data)
            messages.success(request, _("The task is open again."))
            return redirect("task", task.pk)
    return render(request, "staff/tasks/reopen.html", {"access": access, "task": task, "form": form})


def _get_form_context(request: HttpRequest, form: TaskForm, task: Task) -> dict[str, Any]:
    """The page fetches itself with its unsaved settings as query parameters, to update `workload`."""
    return {
        "form": form,
        "points_rule": get_points_rule(task),
        "workload": describe_workload(WorkloadForm(request.POST or request.GET, task=task).build_task()),
        "is_raters_panel_open": "raters" in request.GET,
        "workload_fields": WORKLOAD_FIELDS,
    }
