"""A task's marks and its moderation queue."""

from django.contrib import messages
from django.db.models import Count
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.charts.results import build_marks_chart
from assessment.forms.moderation import GradeBoundariesForm, RecomputeMarksForm
from assessment.models import StaffMark
from assessment.models.reviews import AUTHOR_NAME_LOOKUP
from assessment.permissions import get_task_for_user
from assessment.selectors.marks import get_latest_analysis_run, get_task_statistics
from assessment.selectors.moderation import (
    get_crossing_probability,
    get_moderation_queue,
    get_suggested_staff_mark_count,
    get_undecided_ratings,
)
from assessment.services.moderation import recompute_released_marks
from assessment.views.staff.context import (
    MEMBER_SEARCH_FIELDS,
    get_marksheet_context,
    get_release_preview_context,
)
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import build_listing
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES

MAX_LISTED_UNDECIDED_COUNT = 20
# A larger class gets a link to the preview, because computing it would slow every search and page change.
MAX_INLINE_PREVIEW_COUNT = 1_000


@require_GET
def list_marks_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    context = get_marksheet_context(access, task)
    if marksheet := context["marksheet"]:
        analysis_run = get_latest_analysis_run(access.course)
        undecided_ratings = get_undecided_ratings(task).select_related("rater", "version").prefetch_author()
        sorts = {key: key for key in ("rating_count", "points", "status")}
        sorts |= {key: f"report_mark__{key}" for key in ("mean", "adaptive", "mark")}
        marks = marksheet.marks.filter(member__withdrawn_at=None)
        context |= {
            "listing": build_listing(
                request,
                marks.select_related("member", "report_mark")
                .defer("report_mark__ratings")
                .annotate(rating_count=Coalesce("report_mark__rating_count", 0)),
                search=MEMBER_SEARCH_FIELDS,
                sorts={"name": "member__name", **sorts},
                default="name",
            ),
            "status_counts": dict(marks.values_list("status").annotate(Count("pk"))),
            "undecided_ratings": undecided_ratings.order_by(AUTHOR_NAME_LOOKUP, "pk")[
                :MAX_LISTED_UNDECIDED_COUNT
            ],
            "chart": build_marks_chart(marksheet),
            "analysis_run": analysis_run,
            "statistics": get_task_statistics(analysis_run, task),
            "next_task": access.course.tasks.filter(
                allocation__isnull=False, allocation__published_at=None
            ).first(),
        }
        context["is_releasable"] = context["is_current"] and not marksheet.released_at
        if context["is_releasable"] and sum(context["status_counts"].values()) <= MAX_INLINE_PREVIEW_COUNT:
            context |= get_release_preview_context(access.course, [marksheet.pk])
    return render(request, "staff/marks/list.html", context)


@require_GET
def show_moderation_queue_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    context = get_marksheet_context(access, task)
    if marksheet := context["marksheet"]:
        form = GradeBoundariesForm(request.GET, task=task)
        boundaries = form.get_boundaries()
        listing = build_listing(
            request,
            get_moderation_queue(marksheet, boundaries=boundaries).select_related("member"),
            search=MEMBER_SEARCH_FIELDS,
            sorts={"urgency": "urgency", "name": "member__name", "mark": "report_mark__mark"},
            default="-urgency",
        )
        for mark in listing.page if boundaries else ():
            probability = get_crossing_probability(mark, task, boundaries)
            mark.crossing_percent = None if probability is None else 100 * probability
        context |= {
            "listing": listing,
            "form": form,
            "boundaries": boundaries,
            "boundaries_query": form.get_query(),
            "statistics": get_task_statistics(get_latest_analysis_run(access.course), task),
            "staff_mark_count": StaffMark.objects.filter(report__task=task).count(),
            "suggested_count": get_suggested_staff_mark_count(marksheet),
        }
    return render(request, "staff/marks/moderation_queue.html", context)


@require_POST
def recompute_marks_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    enabled = get_cleaned_data(RecomputeMarksForm(request.POST))["wanted"]
    recompute_released_marks(task, enabled=enabled, actor=access.user)
    if task.recompute_all:
        messages.info(request, _("Recomputing. Any points that change will wait here for a release."))
    return redirect("marks", task_id)
