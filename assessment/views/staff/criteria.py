"""A task's ratings by criterion."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from assessment.permissions import get_task_for_user
from assessment.selectors.criterion_statistics import compute_criterion_statistics
from courses.permissions import STAFF_ROLES


@require_GET
def show_criterion_statistics_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    context = {"access": access, "task": task, "statistics": compute_criterion_statistics(task)}
    return render(request, "staff/criteria/list.html", context)
