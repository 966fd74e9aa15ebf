"""The rubric editor, and reusing, importing and downloading a rubric."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from assessment.forms.rubric_actions import apply_editor_action
from assessment.forms.rubrics import RubricForm, RubricImportForm, RubricSourceForm
from assessment.models import Task
from assessment.permissions import get_rubric_source_tasks, get_rubric_task_for_user, get_task_for_user
from assessment.selectors.exports import TABLE_FORMATS
from assessment.selectors.rubric_points import compute_total_points, list_criteria_with_worths
from assessment.selectors.rubric_sources import annotate_current_criteria, get_reusable_criteria
from assessment.selectors.rubrics import RubricCriterion, get_criteria, get_current_rubric
from assessment.services.rubric_files import export_rubric, preview_rubric_import
from assessment.services.rubrics import get_lowest_points_after_edit, is_rubric_structure_locked, set_rubric
from courses.exceptions import ActionError, StaleWriteError
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import build_listing
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES, CourseAccess
from courses.tabular import TableError
from courses.utils.http import get_post_data, require_get_or_post


@require_get_or_post
def edit_rubric_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    if task.is_imported:
        return redirect("task", task.pk)
    if request.method == "POST":
        return _handle_editor_post(request, access, task)
    if source_id := get_cleaned_data(RubricSourceForm(request.GET))["source"]:
        source = get_object_or_404(get_rubric_source_tasks(access.user, target=task), pk=source_id)
        return _render_editor(request, access, task, get_reusable_criteria(source), source_name=source.title)
    rubric = get_current_rubric(task)
    return _render_editor(request, access, task, get_criteria(rubric), version=rubric.version, is_saved=True)


@require_GET
def list_rubric_sources_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_rubric_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    listing = build_listing(
        request,
        annotate_current_criteria(get_rubric_source_tasks(access.user, target=task)),
        search=["title", "course__title"],
        sorts={"created": "pk", "task": "title", "course": "course__title"},
        default="-created",
    )
    return render(request, "staff/rubrics/sources.html", {"access": access, "task": task, "listing": listing})


@require_get_or_post
def import_rubric_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_rubric_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    form = RubricImportForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        try:
            preview = preview_rubric_import(**form.cleaned_data)
        except (ActionError, TableError) as error:
            form.add_error(None, str(error))
        else:
            context = {"source_name": preview.name, "notices": preview.notices, "error": preview.error}
            return _render_editor(request, access, task, preview.criteria, **context)
    return render(request, "staff/rubrics/import.html", {"access": access, "task": task, "form": form})


@require_GET
def export_rubric_view(request: HttpRequest, task_id: int, file_format: str) -> HttpResponse:
    _access, task = get_rubric_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    if file_format not in TABLE_FORMATS:
        raise Http404
    return export_rubric(task, file_format=file_format).build_response()


def _handle_editor_post(request: HttpRequest, access: CourseAccess, task: Task) -> HttpResponse:
    values = get_cleaned_data(RubricForm(request.POST))
    criteria, version = values["criteria"], values["version"]
    if values["button"]:
        criteria, focus = apply_editor_action(values["button"], criteria)
        return _render_editor(request, access, task, criteria, version=version, focus=focus)
    try:
        set_rubric(task=task, criteria=criteria, expected_version=version, actor=access.user)
    except StaleWriteError as error:
        # The page shows the stored rubric beside the posted one, so it gets the current version.
        rubric = get_current_rubric(task)
        context = {"error": str(error), "stored_rows": list_criteria_with_worths(get_criteria(rubric))}
        return _render_editor(request, access, task, criteria, version=rubric.version, **context)
    except ActionError as error:
        return _render_editor(request, access, task, criteria, version=version, error=str(error))
    messages.success(request, _("The rubric is saved."))
    return redirect("task", task.pk)


def _render_editor(
    request: HttpRequest,
    access: CourseAccess,
    task: Task,
    criteria: Sequence[RubricCriterion],
    /,
    **context: Any,
) -> HttpResponse:
    """`context` may give the form's `version`, by default the current one, and its `focus`."""
    form = RubricForm(
        criteria=criteria,
        version=context["version"] if "version" in context else get_current_rubric(task).version,
        is_structure_locked=is_rubric_structure_locked(task),
        focus=context.get("focus", ""),
    )
    context |= {
        "access": access,
        "task": task,
        "form": form,
        "total_points": compute_total_points(criteria),
        "lowest_points": get_lowest_points_after_edit(task, criteria),
    }
    return render(request, "staff/rubrics/edit.html", context)
