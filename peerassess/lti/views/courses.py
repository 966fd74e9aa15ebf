"""An instructor's pages for a linked course: roster synchronisation and grade passback."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.selectors.jobs import get_unfinished_job
from assessment.selectors.releases import get_latest_graded_release, get_release_marksheets
from courses.forms.errors import get_cleaned_data
from courses.forms.listing import build_listing
from courses.selectors.search import MEMBER_SEARCH_FIELDS
from courses.utils.http import require_get_or_post
from peerassess.lti.forms import PassbackForm, RosterSyncForm
from peerassess.lti.permissions import get_link_for_user
from peerassess.lti.selectors import count_passback_states, get_learners_with_passback_state
from peerassess.lti.services.links import disconnect_course
from peerassess.lti.services.marks import request_passback
from peerassess.lti.services.rosters import request_roster_sync

MAX_LISTED_MEMBER_COUNT = 100


@require_GET
def show_course_link_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access, link = get_link_for_user(request.user, course_id)
    columns = []
    if release := get_latest_graded_release(access.course):
        tasks = [*(marksheet.task for marksheet in get_release_marksheets(release)), None]
        columns = [
            (task, count_passback_states(get_learners_with_passback_state(link, release, task)))
            for task in tasks
        ]
    absent_ids = link.sync_result.get("absent", [])[:MAX_LISTED_MEMBER_COUNT]
    context = {
        "access": access,
        "link": link,
        "release": release,
        "columns": columns,
        "absent_members": access.course.members.active().filter(pk__in=absent_ids).order_by("name"),
        "job": get_unfinished_job("lms-roster", course=access.course),
    }
    return render(request, "lti/course.html", context)


@require_POST
def request_roster_sync_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access, link = get_link_for_user(request.user, course_id)
    data = get_cleaned_data(RosterSyncForm(request.POST))
    request_roster_sync(link, withdraw_absent=data["withdraw_absent"], actor=access.user)
    return redirect("lms", course_id)


@require_POST
def disconnect_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access, link = get_link_for_user(request.user, course_id)
    disconnect_course(link, actor=access.user)
    messages.success(request, _("The course is disconnected. Everyone keeps their place."))
    return redirect("course-settings", course_id)


@require_get_or_post
def preview_passback_view(request: HttpRequest, course_id: int, task_id: int | None = None) -> HttpResponse:
    access, link = get_link_for_user(request.user, course_id)
    release = get_latest_graded_release(access.course)
    tasks = (
        {marksheet.task_id: marksheet.task for marksheet in get_release_marksheets(release)}
        if release
        else {}
    )
    if release is None or (task_id is not None and task_id not in tasks):
        raise Http404
    task = tasks[task_id] if task_id is not None else None
    if request.method == "POST":
        data = get_cleaned_data(PassbackForm(request.POST))
        request_passback(
            link,
            task=task,
            release_number=data["release"],
            actor=access.user,
            resend_all=data["everything"],
        )
        return redirect(request.path)
    learners = get_learners_with_passback_state(link, release, task)
    sorts = {"name": "name", "points": "points", "sent": "sent_points", "state": "state"}
    context = {
        "access": access,
        "link": link,
        "release": release,
        "title": task.title if task else _("Course grade"),
        "counts": count_passback_states(learners),
        "listing": build_listing(
            request, learners, search=MEMBER_SEARCH_FIELDS, sorts=sorts, default="state"
        ),
        "job": get_unfinished_job("lms-marks", course=access.course, task=task),
    }
    return render(request, "lti/marks.html", context)
