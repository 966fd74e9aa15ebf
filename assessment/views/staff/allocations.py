"""Previewing, publishing and editing an allocation, and blocking pairs."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.anonymization.tokens import compute_report_label
from assessment.charts.allocations import build_planner_chart, build_workload_chart
from assessment.charts.groups import paginate_group_diagrams
from assessment.forms.allocations import (
    AllocationVersionForm,
    LearnerPairForm,
    LearnerSuggestionForm,
    PairFilterForm,
    ReplaceRaterForm,
    SwapLearnersForm,
)
from assessment.forms.fields import format_learner_label
from assessment.models import Review, Task
from assessment.models.reviews import AUTHOR_NAME_LOOKUP
from assessment.permissions import get_task_for_user
from assessment.selectors.allocations.status import (
    count_groups,
    count_raters_by_workload,
    describe_allocation_quality,
    get_allocated_reviews,
    get_allocation,
    get_allocation_version,
    has_outdated_estimates,
    is_allocation_outdated,
    is_manually_edited,
)
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.allocations.violations import summarize_violations
from assessment.selectors.deadlines import get_postponed_review_by
from assessment.selectors.jobs import get_unfinished_job
from assessment.selectors.marks import get_latest_analysis_run
from assessment.selectors.participants import get_participants, search_learners
from assessment.services.allocations.blocked_pairs import block_pair, unblock_pair
from assessment.services.allocations.manual_edits import replace_rater, swap_learners
from assessment.services.allocations.proposals import (
    publish_allocation,
    request_allocation,
    unpublish_allocation,
)
from courses.formats.dates import format_course_datetime
from courses.forms.errors import catch_action_errors, get_cleaned_data
from courses.forms.listing import Listing, ListingForm, build_listing
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES, get_course_for_user
from courses.utils.http import require_get_or_post

PAIR_SORT_FIELDS = {"author": AUTHOR_NAME_LOOKUP, "rater": "rater__name", "kind": "kind", "status": "status"}
BLOCKED_PAIR_SORT_FIELDS = {"first": "first__name", "second": "second__name"}
MAX_SUGGESTION_COUNT = 10


@require_GET
def show_allocation_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    if task.is_imported:
        return redirect("pairs", task.pk)
    if task.is_staff_only:
        return redirect("task", task.pk)
    # Read before the allocation, so that a job that ends in between is not missed.
    job = get_unfinished_job("propose", course=task.course, task=task)
    allocation = get_allocation(task)
    if allocation and allocation.published_at:
        job = None
    context = {
        "access": access,
        "task": task,
        "allocation": allocation,
        "learner_count": get_participants(task).count(),
        "job": job or get_unfinished_job("repair", course=task.course, task=task),
        "is_proposing": job is not None and job.status in job.ACTIVE_STATUSES,
        "can_edit": access.is_instructor and task.state != Task.State.CLOSED,
    }
    if allocation is None or context["is_proposing"]:
        return render(request, "staff/allocations/no_proposal.html", context)
    # Read first, so that a concurrent change makes the version stale instead of being published unseen.
    version = get_allocation_version(task)
    query = get_cleaned_data(ListingForm(request.GET, sort_keys=(), default_sort=""))
    page, groups = paginate_group_diagrams(task, search=query["q"], page_number=query["page"])
    workloads = count_raters_by_workload(task)
    context |= {
        "version": version,
        "violations": summarize_violations(validate_allocation(task)),
        "postponed_review_by": None if allocation.published_at else get_postponed_review_by(task),
        "is_outdated": is_allocation_outdated(allocation, task),
        "is_manually_edited": is_manually_edited(allocation),
        "has_outdated_estimates": has_outdated_estimates(allocation, get_latest_analysis_run(task.course)),
        "group_count": count_groups(task),
        "review_count": sum(workload * rater_count for workload, rater_count in workloads.items()),
        "max_workload": max(workloads, default=0),
        "quality": describe_allocation_quality(allocation),
        "charts": list(filter(None, [build_planner_chart(allocation), build_workload_chart(workloads)])),
        "listing": Listing(page=page, search=query["q"], sort=""),
        "groups": groups,
    }
    return render(request, "staff/allocations/preview.html", context)


@require_POST
def request_allocation_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    version = get_cleaned_data(AllocationVersionForm(request.POST))["version"]
    request_allocation(task=task, actor=access.user, expected_version=version)
    return redirect("allocation", task.pk)


@require_POST
def publish_allocation_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    previous_review_by = task.review_by
    version = get_cleaned_data(AllocationVersionForm(request.POST))["version"]
    publish_allocation(task=task, actor=access.user, expected_version=version)
    messages.success(request, _("The groups are published."))
    if task.review_by and task.review_by != previous_review_by:
        text = _("Too little time was left for reviews, so they are now due %(when)s.")
        messages.warning(request, text % {"when": format_course_datetime(task.review_by, access.course)})
    return redirect("task", task.pk)


@require_POST
def unpublish_allocation_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    unpublish_allocation(task=task, actor=access.user)
    return redirect("allocation", task.pk)


@require_GET
def list_pairs_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    form = PairFilterForm(request.GET)
    status = form.cleaned_data["show"] if form.is_valid() else ""
    reviews = get_allocated_reviews(task, status=status)
    # Sorting ids alone is several times quicker than sorting whole rows.
    ids = reviews.values_list("pk", flat=True)
    listing = build_listing(
        request, ids, search=[AUTHOR_NAME_LOOKUP, "rater__name"], sorts=PAIR_SORT_FIELDS, default="author"
    )
    page_ids = list(listing.page)
    reviews_by_id = Review.objects.select_related("rater").prefetch_author().in_bulk(page_ids)
    context = {
        "access": access,
        "task": task,
        "listing": listing,
        "rows": [
            (reviews_by_id[pk], compute_report_label(reviews_by_id[pk].token))
            for pk in page_ids
            if pk in reviews_by_id
        ],
        "filter_form": form,
        "selected_status": status,
        "can_edit": access.is_instructor and task.state != Task.State.CLOSED,
    }
    return render(request, "staff/allocations/pairs.html", context)


@require_get_or_post
def swap_learners_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    form = SwapLearnersForm(
        request.POST or None, course=access.course, initial={"version": get_allocation_version(task)}
    )
    if form.is_valid():
        with catch_action_errors(form):
            version = form.cleaned_data.pop("version")
            swap_learners(task=task, actor=access.user, expected_version=version, **form.cleaned_data)
            messages.success(request, _("%(first)s and %(second)s have changed places.") % form.cleaned_data)
            return redirect("allocation", task.pk)
    return render(
        request, "staff/allocations/swap_learners.html", {"access": access, "task": task, "form": form}
    )


@require_get_or_post
def replace_rater_view(request: HttpRequest, task_id: int, review_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=INSTRUCTOR_ROLES)
    review = task.reviews.peer().select_related("rater").prefetch_author().filter(pk=review_id).first()
    if review is None:
        messages.error(request, _("That review is no longer part of the allocation."))
        return redirect("pairs", task.pk)
    form = ReplaceRaterForm(
        request.POST or None, course=access.course, initial={"version": get_allocation_version(task)}
    )
    if form.is_valid():
        with catch_action_errors(form):
            version = form.cleaned_data.pop("version")
            replace_rater(
                task=task, review=review, actor=access.user, expected_version=version, **form.cleaned_data
            )
            messages.success(
                request,
                _("%(rater)s now rates %(author)s.") % {**form.cleaned_data, "author": review.report.author},
            )
            return redirect(
                f"{reverse('pairs', args=[task.pk])}?{urlencode({'q': review.report.author.name})}"
            )
    context = {"access": access, "task": task, "review": review, "form": form}
    return render(request, "staff/allocations/replace_rater.html", context)


@require_get_or_post
def list_blocked_pairs_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(
        request.user, course_id, roles=INSTRUCTOR_ROLES if request.method == "POST" else STAFF_ROLES
    )
    form = LearnerPairForm(request.POST or None, course=access.course)
    if form.is_valid():
        with catch_action_errors(form):
            block_pair(course=access.course, actor=access.user, **form.cleaned_data)
            messages.success(request, _("%(first)s and %(second)s will not be matched.") % form.cleaned_data)
            return redirect("blocked-pairs", course_id)
    rows = access.course.blocked_pairs.select_related("first", "second")
    listing = build_listing(
        request,
        rows,
        search=list(BLOCKED_PAIR_SORT_FIELDS.values()),
        sorts=BLOCKED_PAIR_SORT_FIELDS,
        default="first",
    )
    return render(
        request, "staff/allocations/blocked_pairs.html", {"access": access, "form": form, "listing": listing}
    )


@require_POST
def unblock_pair_view(request: HttpRequest, course_id: int, pair_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    if pair := access.course.blocked_pairs.filter(pk=pair_id).first():
        unblock_pair(pair=pair, actor=access.user)
    return redirect("blocked-pairs", course_id)


@require_GET
def suggest_learners_view(request: HttpRequest, course_id: int) -> HttpResponse:
    """Render the `<datalist>` options of a `LearnerField`."""
    access = get_course_for_user(request.user, course_id, roles=STAFF_ROLES)
    text = get_cleaned_data(LearnerSuggestionForm(request.GET))["text"]
    labels = [
        format_learner_label(member) for member in search_learners(access.course, text)[:MAX_SUGGESTION_COUNT]
    ]
    return render(request, "staff/parts/learner_suggestions.html", {"labels": labels})
