"""A task's progress page, reminders and reassignment of idle raters."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.progress import ProgressFilterForm
from assessment.models import Task
from assessment.permissions import get_learner_or_404, get_task_for_user
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.allocations.violations import summarize_violations
from assessment.selectors.jobs import get_unfinished_job
from assessment.selectors.participants import get_idle_raters, get_no_show_cutoff
from assessment.selectors.progress import (
    PROGRESS_SORT_FIELDS,
    filter_learners_by_progress,
    get_authors_with_missing_ratings,
    get_learner_progress_rows,
    get_progress_filters,
    get_task_progress,
)
from assessment.services.allocations.repair import reassign_idle_raters
from assessment.services.notifications import remind_learners
from courses.forms.listing import build_listing
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES


@require_GET
def show_task_progress_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    if task.is_imported:
        return redirect("task", task.pk)
    filter_form = ProgressFilterForm(request.GET)
    filter_name = filter_form.cleaned_data["show"] if filter_form.is_valid() else ""
    search = ["name", "email", "student_id", "roster_labels__section"]
    listing = build_listing(
        request,
        filter_learners_by_progress(task, filter_name),
        search=search,
        sorts=PROGRESS_SORT_FIELDS,
        default="name",
    )
    is_reviewing = task.state == Task.State.REVIEWING
    context = {
        "access": access,
        "task": task,
        "progress": get_task_progress(task),
        "incomplete_report_count": get_authors_with_missing_ratings(task).count(),
        "idle_rater_count": get_idle_raters(task).count() if is_reviewing else 0,
        "violations": summarize_violations(validate_allocation(task)) if is_reviewing else [],
        "no_show_cutoff": get_no_show_cutoff(task),
        "filters": get_progress_filters(task),
        "filter_name": filter_name,
        "listing": listing,
        "rows": get_learner_progress_rows(task, list(listing.page)),
        "mail_enabled": settings.MAIL_ENABLED,
        "job": get_unfinished_job("repair", course=task.course, task=task),
    }
    return render(request, "staff/progress/detail.html", context)


@require_POST
def remind_learners_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    count = remind_learners(task=task, actor=access.user)
    text = ngettext("Reminded %(count)d learner.", "Reminded %(count)d learners.", count) % {"count": count}
    messages.success(request, f"{text} {_('Nobody gets this reminder twice in one day.')}")
    return redirect("task-progress", task.pk)


@require_POST
def reassign_idle_raters_view(
    request: HttpRequest, task_id: int, member_id: int | None = None
) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    member = None if member_id is None else get_learner_or_404(task, member_id)
    reassign_idle_raters(task=task, member=member, actor=access.user)
    messages.success(request, _("Their reviews go to others, wherever someone has room and time for one."))
    return redirect("task-progress", task.pk)
