"""Setting a learner's extension or excusal."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from assessment.forms.accommodations import ExcusalForm, ExtensionForm
from assessment.models import Task, TaskAccommodation
from assessment.permissions import get_learner_or_404, get_task_for_user
from assessment.selectors.participants import get_idle_raters
from assessment.selectors.progress import get_learner_progress_rows
from assessment.services.accommodations import set_excused, set_extension
from courses.forms.errors import catch_action_errors, get_cleaned_data
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES
from courses.utils.http import get_post_data, require_get_or_post


@require_get_or_post
def edit_accommodation_view(request: HttpRequest, task_id: int, member_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    member = get_learner_or_404(task, member_id)
    accommodation = task.accommodations.filter(member=member).first() or TaskAccommodation()
    form = ExtensionForm(get_post_data(request), task=task, accommodation=accommodation)
    if form.is_valid():
        with catch_action_errors(form):
            values: dict[str, Any] = {"review_by": None, **form.cleaned_data}
            version = values.pop("version")
            set_extension(task=task, member=member, actor=access.user, expected_version=version, **values)
            messages.success(request, _("The deadlines of %(name)s are saved.") % {"name": member})
            return redirect("task-progress", task.pk)
    context = {
        "access": access,
        "task": task,
        "member": member,
        "progress": get_learner_progress_rows(task, [member])[0],
        "form": form,
        "excusal_form": ExcusalForm(initial={"excused": not accommodation.excused}, auto_id="excusal_%s"),
        "is_idle": task.state == Task.State.REVIEWING and get_idle_raters(task).filter(pk=member.pk).exists(),
    }
    return render(request, "staff/accommodations/edit.html", context)


@require_POST
def set_excused_view(request: HttpRequest, task_id: int, member_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    member = get_learner_or_404(task, member_id)
    values = get_cleaned_data(ExcusalForm(request.POST))
    set_excused(task=task, member=member, actor=access.user, **values)
    message = _("%(name)s is excused.") if values["excused"] else _("%(name)s takes part again.")
    messages.success(request, message % {"name": member})
    return redirect("task-progress", task.pk)
