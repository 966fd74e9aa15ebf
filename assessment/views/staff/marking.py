"""The marking queue and the marking page. They hide authors and peers' scores until a review is saved."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.marking import MarkingNavigationForm, TakeOverForm
from assessment.forms.moderation import GradeBoundariesForm
from assessment.forms.reviews import ReviewForm
from assessment.models import Report, Task
from assessment.permissions import get_own_staff_review, get_report_to_mark, get_task_for_user
from assessment.selectors.answers import get_latest_submission
from assessment.selectors.marking_queue import MarkingQueue, is_marking_open
from assessment.selectors.marks import get_latest_analysis_run, get_points_rule, get_task_statistics
from assessment.selectors.staff_reviews import (
    MarkingState,
    get_class_shifts,
    get_marking_state,
    get_marking_states,
    get_rater_answers,
    get_report_for_marker,
    get_review_history,
)
from assessment.services.review_content import ReviewInput
from assessment.services.staff_reviews import (
    claim_next_report,
    claim_report,
    get_staff_review_error,
    open_report,
    save_staff_draft,
    submit_staff_review,
)
from assessment.views.review_form import build_autosave_response, get_review_form_context
from assessment.views.staff.context import get_marksheet_context
from courses.exceptions import ActionError
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import ROWS_PER_PAGE, Listing
from courses.permissions import STAFF_ROLES, CourseAccess
from courses.utils.http import require_get_or_post
from courses.utils.versions import compute_version


@require_GET
def show_marking_queue_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    if task.is_imported:
        return redirect("moderation", task.pk)
    form = GradeBoundariesForm(request.GET, task=task)
    queue = MarkingQueue(task, form.get_boundaries())
    paginator = Paginator(queue.required_ids + queue.optional_ids, ROWS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    states = get_marking_states(list(page), access.member)
    required_ids = set(queue.required_ids)
    context = get_marksheet_context(access, task)
    context |= {
        "queue": queue,
        "is_marking_open": is_marking_open(task),
        "marked_count": len(required_ids) - len(queue.pending_ids),
        "required_states": [state for state in states if state.report_id in required_ids],
        "optional_states": [state for state in states if state.report_id not in required_ids],
        "listing": Listing(page=page, search="", sort=""),
        "shifts": get_class_shifts(task),
        "statistics": context["marksheet"]
        and get_task_statistics(get_latest_analysis_run(access.course), task),
        "form": form,
        "open_url": reverse("marking-open", args=[task.pk], query=form.get_query()),
    }
    return render(request, "staff/marking/queue.html", context)


@require_POST
def open_report_view(request: HttpRequest, task_id: int) -> HttpResponse:
    """A POST, because opening a report claims it."""
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    values = get_cleaned_data(MarkingNavigationForm(request.POST))
    current, target = (
        None if values[name] is None else get_report_to_mark(task, values[name])
        for name in ("current", "target")
    )
    form = GradeBoundariesForm(request.GET, task=task)
    if target:
        open_report(target, marker=access.member, current=current)
    else:
        target = claim_next_report(
            MarkingQueue(task, form.get_boundaries()), marker=access.member, current=current
        )
    if target is None:
        messages.info(request, _("No other report in this list is free to mark."))
        return redirect(reverse("marking", args=[task.pk], query=form.get_query()))
    return redirect(_build_report_url(request, "marking-report", target))


@require_get_or_post
def mark_report_view(request: HttpRequest, task_id: int, report_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    report = get_report_to_mark(task, report_id)
    if request.method == "GET":
        return _render_marking_page(request, access, report)
    review, values = get_own_staff_review(report, access), ReviewForm(request.POST).get_review_input()
    try:
        with transaction.atomic():
            if version := get_cleaned_data(TakeOverForm(request.GET))["take_over"]:
                claim_report(report, marker=access.member, take_over=True, expected_version=version)
            submit_staff_review(review=review, **values)
    except ActionError as error:
        return _render_marking_page(request, access, report, posted=values, error=error)
    messages.success(request, _("Saved. The learner sees it after the next release."))
    return redirect(_build_report_url(request, "marking-report", report))


@require_POST
def claim_report_view(request: HttpRequest, task_id: int, report_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    report = get_report_to_mark(task, report_id)
    version = get_cleaned_data(TakeOverForm(request.POST))["take_over"]
    claim_report(report, marker=access.member, take_over=bool(version), expected_version=version)
    return redirect(_build_report_url(request, "marking-report", report))


@require_POST
def save_staff_draft_view(request: HttpRequest, task_id: int, report_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    review = get_own_staff_review(get_report_to_mark(task, report_id), access)
    return build_autosave_response(
        review, lambda: save_staff_draft(review=review, **ReviewForm(request.POST).get_review_input())
    )


def _build_report_url(request: HttpRequest, route: str, report: Report, **query: str) -> str:
    boundaries_query = GradeBoundariesForm(request.GET, task=report.task).get_query()
    return reverse(route, args=[report.task_id, report.pk], query=boundaries_query | query)


def _get_navigation_context(request: HttpRequest, task: Task, report: Report) -> dict[str, Any]:
    form = GradeBoundariesForm(request.GET, task=task)
    queue = MarkingQueue(task, form.get_boundaries())
    context: dict[str, Any] = {
        "queue": queue,
        "queue_url": reverse("marking", args=[task.pk], query=form.get_query()),
        "open_url": reverse("marking-open", args=[task.pk], query=form.get_query()),
    }
    report_ids = queue.get_sequence(report.pk)
    if report.pk in report_ids:
        index = report_ids.index(report.pk)
        context |= {
            "position": index + 1,
            "report_count": len(report_ids),
            "previous_id": report_ids[index - 1] if index else None,
            "next_id": report_ids[index + 1] if index + 1 < len(report_ids) else None,
            "has_pending_reports": not queue.marked_ids.issuperset(report_ids),
        }
    return context


def _get_revealed_context(access: CourseAccess, report: Report, state: MarkingState) -> dict[str, Any]:
    assert state.review is not None
    task = report.task
    return get_marksheet_context(access, task) | {
        "authors": report.authors.order_by("name"),
        "rater_answers": get_rater_answers(report),
        "history": get_review_history(state.review),
        "points": state.staff_mark and get_points_rule(task).compute_points(state.staff_mark.score),
        "shift": next((shift for shift in get_class_shifts(task) if shift.report_id == report.pk), None),
    }


def _render_marking_page(
    request: HttpRequest,
    access: CourseAccess,
    report: Report,
    *,
    posted: ReviewInput | None = None,
    error: ActionError | None = None,
) -> HttpResponse:
    task, state = report.task, get_marking_state(report, access.member)
    displayed_report = get_report_for_marker(
        report, state.review, build_file_url=lambda pk: reverse("report-file", args=[pk])
    )
    take_over_query = {"take_over": compute_version(state.claim_version_values)} if state.conflict else {}
    context = _get_navigation_context(request, task, report) | {
        "access": access,
        "task": task,
        "state": state,
        "report": displayed_report,
        "read_only_reason": get_staff_review_error(report, access.member),
        "claim_url": _build_report_url(request, "marking-claim", report),
        "is_replaced_while_writing": posted and posted.get("report_key") not in (None, displayed_report.key),
        "submit_label": _("Take over and save") if state.conflict else _("Save"),
        **take_over_query,
    }
    if state.review:
        context |= get_review_form_context(
            state.review,
            get_latest_submission(state.review),
            page_url=_build_report_url(request, "marking-report", report, **take_over_query),
            autosave_url=reverse("marking-draft", args=[task.pk, report.pk]),
            report_key=displayed_report.key,
            posted=posted,
            error=error,
        )
    if state.is_revealed:
        context |= _get_revealed_context(access, report, state)
    return render(request, "staff/marking/report.html", context)
