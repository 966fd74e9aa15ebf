"""The ranking, and previewing, creating and showing a release."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.charts.results import build_ranking_chart
from assessment.forms.releases import ReleaseForm, ReleasePreviewForm
from assessment.models import Job, Marksheet
from assessment.permissions import get_release_for_user
from assessment.selectors.imports import get_completed_imports
from assessment.selectors.jobs import get_unfinished_import_job, get_unfinished_job
from assessment.selectors.marks import get_points_rule
from assessment.selectors.release_preview import get_changed_member_ids, get_learner_changes
from assessment.selectors.releases import (
    get_all_release_marksheets,
    get_changed_course_grades,
    get_changed_marks,
    get_latest_graded_release,
    get_latest_release,
    get_previous_marksheet,
    get_ranking_marks,
    get_releasable_marksheets,
    get_release_marksheets,
)
from assessment.services.releases import release_marks
from assessment.views.staff.context import MEMBER_SEARCH_FIELDS, get_release_preview_context
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import ROWS_PER_PAGE, Listing, build_listing
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES, get_course_for_user
from courses.selectors.search import clean_search_text, filter_by_search
from courses.utils.http import redirect_to_referrer

MAX_LISTED_CHANGE_COUNT = 200


@require_GET
def show_ranking_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=STAFF_ROLES)
    course = access.course
    release = get_latest_graded_release(course)
    import_job = get_unfinished_import_job(course)
    # A failed import has changed nothing, so it does not block a release.
    is_importing = import_job is not None and import_job.status in Job.ACTIVE_STATUSES
    context: dict[str, Any] = {
        "access": access,
        "release": release,
        "import_job": import_job,
        "job": None if is_importing else get_unfinished_job("mark", course=course),
        "is_importing": is_importing,
        "has_imports": get_completed_imports(course).exists(),
        "releasable_marksheets": list(get_releasable_marksheets(course).select_related("task")),
    }
    if release:
        marksheets = get_release_marksheets(release)
        listing = build_listing(
            request,
            release.course_grades.select_related("member"),
            search=MEMBER_SEARCH_FIELDS,
            sorts={"name": "member__name", **{key: key for key in ("rank", "credit", "ability_rank")}},
            default="rank",
        )
        task_ids = [marksheet.task_id for marksheet in marksheets]
        marks = get_ranking_marks(marksheets, [course_grade.member_id for course_grade in listing.page])
        context |= {
            "listing": listing,
            "released_task_ids": task_ids,
            "marksheets": [
                (marksheet, get_points_rule(marksheet.task, marksheet)) for marksheet in marksheets
            ],
            "rows": [
                (course_grade, list(zip(task_ids, marks[course_grade.member_id], strict=True)))
                for course_grade in listing.page
            ],
            "chart": build_ranking_chart(release),
        }
    return render(request, "staff/releases/ranking.html", context)


@require_GET
def show_release_view(request: HttpRequest, course_id: int, number: int) -> HttpResponse:
    access, release = get_release_for_user(request.user, course_id, number, roles=STAFF_ROLES)
    changes = [
        _get_marksheet_changes(marksheet)
        for marksheet in get_all_release_marksheets(release)
        if marksheet.released_at == release.created_at
    ]
    context = {
        "access": access,
        "release": release,
        "releases": access.course.releases.order_by("-number"),
        "changes": changes,
        "listing": build_listing(
            request,
            get_changed_course_grades(release).select_related("member"),
            search=MEMBER_SEARCH_FIELDS,
            sorts={"name": "member__name", "rank": "rank"},
            default="rank",
        ),
    }
    return render(request, "staff/releases/detail.html", context)


@require_GET
def preview_release_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=STAFF_ROLES)
    query = get_cleaned_data(ReleasePreviewForm(request.GET))
    course, task_ids = access.course, set(query["task"])
    pending = list(get_releasable_marksheets(course).select_related("task"))
    marksheet_ids = [marksheet.pk for marksheet in pending if marksheet.task_id in task_ids]
    context: dict[str, Any] = {
        "access": access,
        "job": get_unfinished_job("mark", course=course),
        "excluded_tasks": [marksheet.task for marksheet in pending if marksheet.task_id not in task_ids],
    }
    if len(marksheet_ids) == len(task_ids) and (task_ids or get_latest_release(course)):
        context |= get_release_preview_context(course, marksheet_ids)
    if preview := context.get("preview"):
        search = clean_search_text(query["q"])
        member_ids = get_changed_member_ids(preview, filter_by_search(course.members.all(), search))
        page = Paginator(member_ids, ROWS_PER_PAGE).get_page(query["page"])
        context["listing"] = Listing(page=page, search=search, sort="")
        context["rows"] = get_learner_changes(preview, list(page))
    return render(request, "staff/releases/preview.html", context)


@require_POST
def create_release_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    data = get_cleaned_data(ReleaseForm(request.POST))
    release = release_marks(
        access.course,
        marksheet_ids=data["marksheet"],
        note=data["note"],
        actor=access.user,
        expected_version=data["version"],
        allow_uncalibrated=data["without_staff_marks"],
    )
    messages.success(request, _("Release %d is out. Learners can see their results.") % release.number)
    return redirect("ranking", course_id) if data["show_ranking"] else redirect_to_referrer(request)


def _get_marksheet_changes(marksheet: Marksheet) -> dict[str, Any]:
    """Return the marks that differ from the previous marksheet. `count` is None on a first release."""
    if not get_previous_marksheet(marksheet):
        return {"marksheet": marksheet, "count": None}
    marks = get_changed_marks(marksheet).select_related("member").order_by("member__name")
    return {"marksheet": marksheet, "count": marks.count(), "marks": marks[:MAX_LISTED_CHANGE_COUNT]}
