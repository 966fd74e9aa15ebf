"""Listing, adding, editing and deleting a task's exemplars."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.exemplars import ExemplarForm
from assessment.models import Exemplar, Task
from assessment.models.exemplars import MAX_EXEMPLAR_TITLE_LENGTH
from assessment.permissions import get_exemplar_for_user, get_task_for_user
from assessment.selectors.answers import build_displayed_answers
from assessment.selectors.exemplars import (
    get_class_comparisons,
    get_exemplar_progress,
    get_exemplar_version_values,
    get_exemplar_work,
    get_staff_content,
    has_attempts,
)
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from assessment.services.exemplars import (
    MAX_EXEMPLAR_COUNT,
    create_exemplar,
    delete_exemplar,
    update_exemplar,
)
from assessment.services.report_files import read_upload
from assessment.services.review_content import get_input_answers
from courses.exceptions import ActionError, StaleWriteError
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import build_listing
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES, CourseAccess
from courses.selectors.search import MEMBER_SEARCH_FIELDS
from courses.utils.http import require_get_or_post
from courses.utils.versions import compute_version


@require_GET
def list_exemplars_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    if task.is_imported:
        return redirect("task", task.pk)
    comparisons = get_class_comparisons(task)
    context = {
        "access": access,
        "task": task,
        "comparisons": comparisons,
        "can_add": len(comparisons) < MAX_EXEMPLAR_COUNT,
        "exemplar_count": sum(comparison.exemplar.staff_score is not None for comparison in comparisons),
        "listing": build_listing(
            request,
            get_exemplar_progress(task),
            search=MEMBER_SEARCH_FIELDS,
            sorts={"name": "name", "rated": "rated_count", "difference": "mean_difference"},
            default="name",
        ),
    }
    return render(request, "staff/exemplars/list.html", context)


@require_get_or_post
def create_exemplar_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    if task.is_imported:
        return redirect("task", task.pk)
    return _handle_form(request, access, task, None)


@require_get_or_post
def update_exemplar_view(request: HttpRequest, exemplar_id: int) -> HttpResponse:
    access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=STAFF_ROLES)
    return _handle_form(request, access, exemplar.report.task, exemplar)


@require_POST
def delete_exemplar_view(request: HttpRequest, exemplar_id: int) -> HttpResponse:
    access, exemplar = get_exemplar_for_user(request.user, exemplar_id, roles=INSTRUCTOR_ROLES)
    delete_exemplar(exemplar=exemplar, actor=access.user)
    messages.success(request, _("The exemplar is deleted."))
    return redirect("exemplars", exemplar.report.task_id)


def _handle_form(
    request: HttpRequest, access: CourseAccess, task: Task, exemplar: Exemplar | None
) -> HttpResponse:
    rubric = get_current_rubric(task)
    criteria = get_criteria(rubric)
    context: dict[str, Any] = {
        "access": access,
        "task": task,
        "rubric_version": rubric.version,
        "max_title_length": MAX_EXEMPLAR_TITLE_LENGTH,
        "answers": build_displayed_answers(criteria, ()),
        **(_get_stored_context(exemplar) if exemplar else {}),
    }
    if request.method == "POST":
        form = ExemplarForm(request.POST, request.FILES)
        values, rating = get_cleaned_data(form), form.get_review_input()
        upload = read_upload(values["file"])
        arguments = {"title": values["title"], "text": values["text"], "upload": upload, "rating": rating}
        try:
            if exemplar:
                arguments |= {"keep_file": values["keep_file"], "expected_version": values["version"]}
                update_exemplar(exemplar=exemplar, actor=access.user, **arguments)
            else:
                create_exemplar(task=task, actor=access.user, **arguments)
        except ActionError as error:
            is_stale = isinstance(error, StaleWriteError)
            context |= {name: values[name] for name in ("title", "text", "comment", "keep_file")} | {
                "error": str(error),
                "is_stale": is_stale,
                "had_upload": bool(upload),
                "answers": build_displayed_answers(criteria, get_input_answers(rating, criteria)),
                "version": context["version"] if is_stale else values["version"],
            }
        else:
            messages.success(request, _("The exemplar is saved."))
            return redirect("exemplars", task.pk)
    return render(request, "staff/exemplars/edit.html", context)


def _get_stored_context(exemplar: Exemplar) -> dict[str, Any]:
    work, criteria = get_exemplar_work(exemplar), get_criteria(get_current_rubric(exemplar.report.task))
    return {
        "exemplar": exemplar,
        "title": exemplar.title,
        "text": work.text,
        "stored_file": work.files.first(),
        "file_url": reverse("report-file", args=[work.pk]),
        "keep_file": True,
        "is_work_locked": has_attempts(exemplar),
        "answers": build_displayed_answers(criteria, get_staff_content(exemplar).answers),
        "comment": exemplar.comment,
        "version": compute_version(get_exemplar_version_values(exemplar)),
    }
