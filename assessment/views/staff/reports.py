"""One report with the breakdown of its mark, its staff mark and its override."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.moderation import (
    GradeBoundariesForm,
    OverrideForm,
    ReportActionForm,
    SkippedReportsForm,
    StaffMarkForm,
)
from assessment.models import Mark, Review, StaffMark, Task
from assessment.permissions import get_report_author, get_task_for_user
from assessment.selectors.appeals import get_learner_appeals
from assessment.selectors.marks import get_latest_marksheet, get_learner_mark
from assessment.selectors.moderation import (
    get_mark_version_values,
    get_moderation_queue,
    get_undecided_ratings,
)
from assessment.selectors.reports import get_report_versions
from assessment.selectors.reviews import build_criterion_comment_subquery
from assessment.selectors.self_assessments import get_displayed_self_assessment
from assessment.selectors.staff_reviews import get_staff_mark_review
from assessment.services.moderation import (
    get_marking_error,
    get_staff_mark_error,
    override_points,
    remove_override,
    set_staff_mark,
)
from assessment.views.staff.context import get_marksheet_context, get_staff_report
from courses.forms.errors import catch_action_errors, get_cleaned_data
from courses.models import Member
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES, CourseAccess
from courses.utils.versions import compute_version

MAX_SKIPPED_COUNT = 200


@dataclass(frozen=True)
class RatingBreakdownRow:
    """A review with its corrected score and weight, which are None if the mark does not use them."""

    review: Review
    score: float | None = None
    corrected_score: float | None = None
    weight_percent: float | None = None


@require_GET
def show_report_view(request: HttpRequest, task_id: int, member_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    return _render_report_page(request, access, task, get_report_author(task, member_id))


@require_POST
def set_staff_mark_view(request: HttpRequest, task_id: int, member_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    author = get_report_author(task, member_id)
    form = StaffMarkForm(request.POST, task=task)
    if form.is_valid():
        with catch_action_errors(form):
            score, version = form.cleaned_data["score"], form.cleaned_data["version"]
            had_score = StaffMark.objects.filter_by_author(task, author).exists()
            set_staff_mark(task, author=author, score=score, actor=access.user, expected_version=version)
            if score is not None:
                messages.success(request, _("Saved for %s.") % author)
            elif had_score:
                messages.success(request, _("Removed the staff mark of %s.") % author)
            else:
                messages.info(request, _("No staff mark was given to %s.") % author)
            if get_cleaned_data(ReportActionForm(request.POST))["next"]:
                return redirect(_get_next_report_url(request, task, author, skip=score is None))
            return redirect(reverse("report", args=[task.pk, member_id], query=request.GET))
    return _render_report_page(request, access, task, author, staff_form=form)


@require_POST
def override_points_view(request: HttpRequest, task_id: int, member_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    author = get_report_author(task, member_id)
    action = get_cleaned_data(ReportActionForm(request.POST))
    if action["remove"]:
        remove_override(task, author=author, actor=access.user, expected_version=action["version"])
        return redirect("report", task_id, member_id)
    form = OverrideForm(request.POST)
    if form.is_valid():
        with catch_action_errors(form):
            version = form.cleaned_data.pop("version")
            override_points(
                task, author=author, actor=access.user, expected_version=version, **form.cleaned_data
            )
            messages.success(request, _("Saved for %s.") % author)
            return redirect("report", task_id, member_id)
    return _render_report_page(request, access, task, author, override_form=form)


def _get_next_report_url(request: HttpRequest, task: Task, author: Member, *, skip: bool) -> str:
    """Return the URL of the next report in the moderation queue, or of the queue if none is left."""
    skipped_ids = get_cleaned_data(SkippedReportsForm(request.GET))["skipped"] + ([author.pk] if skip else [])
    skipped_ids = skipped_ids[-MAX_SKIPPED_COUNT:]
    marksheet = get_latest_marksheet(task)
    boundaries_form = GradeBoundariesForm(request.GET, task=task)
    boundaries, query = boundaries_form.get_boundaries(), boundaries_form.get_query()
    next_mark = marksheet and (
        get_moderation_queue(marksheet, boundaries=boundaries)
        .exclude(member__in=[*skipped_ids, author.pk])
        .first()
    )
    if not next_mark:
        return reverse("moderation", args=[task.pk], query=query)
    return reverse("report", args=[task.pk, next_mark.member_id], query={**query, "skipped": skipped_ids})


def _build_rating_breakdown(task: Task, author: Member, mark: Mark | None) -> list[RatingBreakdownRow]:
    ratings = mark.report_mark_or_empty.ratings if mark else []
    ratings_by_review = {review_id: values for review_id, *values in ratings}
    reviews = (
        Review.objects.peer()
        .filter_by_authors(task, [author])
        .exclude(status=Review.Status.CANCELLED)
        .select_related("rater", "version")
        .annotate(criterion_comment=build_criterion_comment_subquery())
    )
    rows = []
    for review in reviews.order_by("rater__name"):
        score, corrected_score, weight = ratings_by_review.get(review.pk, (review.score, None, None))
        rows.append(
            RatingBreakdownRow(review, score, corrected_score, None if weight is None else 100 * weight)
        )
    return rows


def _render_report_page(
    request: HttpRequest, access: CourseAccess, task: Task, author: Member, **forms: Any
) -> HttpResponse:
    context = get_marksheet_context(access, task)
    mark = get_learner_mark(context["marksheet"], author) if context["marksheet"] else None
    version = get_report_versions(task.pk, author.pk).first()
    stored_values = get_mark_version_values(task, author)
    initial = stored_values | {"version": compute_version(stored_values)}
    released_marks = author.marks.filter(marksheet__task=task).exclude(marksheet__released_at=None)
    context |= {
        "author": author,
        "mark": mark,
        "report_mark": mark.report_mark_or_empty if mark else None,
        "version": version,
        "report": get_staff_report(version),
        "rating_rows": _build_rating_breakdown(task, author, mark),
        "undecided_ids": set(
            get_undecided_ratings(task).filter_by_authors(task, [author]).values_list("pk", flat=True)
        ),
        "released_marks": released_marks.select_related("marksheet").order_by("marksheet"),
        "self_assessment": get_displayed_self_assessment(task, author),
        "appeals": get_learner_appeals(task, author),
        "can_mark": not get_marking_error(task, author),
        "staff_mark_error": get_staff_mark_error(task, author),
        "staff_feedback": version and get_staff_mark_review(version.report),
        "has_staff_mark": stored_values["score"] is not None,
        "skip_url": _get_next_report_url(request, task, author, skip=True),
        "has_override": stored_values["points"] is not None,
        "staff_form": StaffMarkForm(task=task, initial=initial),
        "override_form": OverrideForm(initial=initial),
    }
    return render(request, "staff/reports/detail.html", context | forms)
