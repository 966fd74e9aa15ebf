"""One review for staff: its history, and voiding, reopening or hiding it."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.moderation import HideCommentForm, ReopenReviewForm, VersionedForm, VoidReviewForm
from assessment.models import Review
from assessment.permissions import get_review_for_staff
from assessment.selectors.answers import build_displayed_answers, get_revision_content
from assessment.selectors.moderation import get_review_version_values, get_undecided_ratings
from assessment.selectors.rubrics import get_criteria
from assessment.services.moderation import (
    get_review_reopen_error,
    is_review_restorable,
    keep_rating,
    reopen_review,
    restore_review,
    set_comment_hidden,
    void_review,
)
from assessment.views.staff.context import get_staff_report
from courses.forms.errors import catch_action_errors, get_cleaned_data
from courses.permissions import CourseAccess
from courses.utils.versions import compute_version


@require_GET
def show_review_view(request: HttpRequest, review_id: int) -> HttpResponse:
    return _render_review_page(request, *get_review_for_staff(request.user, review_id))


@require_POST
def void_review_view(request: HttpRequest, review_id: int) -> HttpResponse:
    access, review = get_review_for_staff(request.user, review_id)
    form = VoidReviewForm(request.POST)
    if form.is_valid():
        with catch_action_errors(form):
            void_review(
                review,
                reason=form.cleaned_data["reason"],
                actor=access.user,
                expected_version=form.cleaned_data["version"],
            )
            return redirect("staff-review", review_id)
    return _render_review_page(request, access, review, void_form=form)


@require_POST
def keep_rating_view(request: HttpRequest, review_id: int) -> HttpResponse:
    access, review = get_review_for_staff(request.user, review_id)
    version = get_cleaned_data(VersionedForm(request.POST))["version"]
    keep_rating(review, actor=access.user, expected_version=version)
    messages.success(request, _("The rating by %s counts.") % review.rater)
    return redirect("marks", review.task_id)


@require_POST
def restore_review_view(request: HttpRequest, review_id: int) -> HttpResponse:
    access, review = get_review_for_staff(request.user, review_id)
    version = get_cleaned_data(VersionedForm(request.POST))["version"]
    restore_review(review, actor=access.user, expected_version=version)
    return redirect("staff-review", review_id)


@require_POST
def reopen_review_view(request: HttpRequest, review_id: int) -> HttpResponse:
    access, review = get_review_for_staff(request.user, review_id)
    form = ReopenReviewForm(request.POST)
    with timezone.override(access.course.zone_info):
        if form.is_valid():
            with catch_action_errors(form):
                until, version = form.cleaned_data["until"], form.cleaned_data["version"]
                reopen_review(review, until=until, actor=access.user, expected_version=version)
                messages.success(request, _("The rater can change this review again."))
                return redirect("staff-review", review_id)
    return _render_review_page(request, access, review, reopen_form=form)


@require_POST
def set_comment_hidden_view(request: HttpRequest, review_id: int) -> HttpResponse:
    access, review = get_review_for_staff(request.user, review_id)
    data = get_cleaned_data(HideCommentForm(request.POST))
    set_comment_hidden(review, hidden=data["hidden"], actor=access.user, expected_version=data["version"])
    return redirect("staff-review", review_id)


def _render_review_page(
    request: HttpRequest, access: CourseAccess, review: Review, **forms: Any
) -> HttpResponse:
    contents = {
        revision: get_revision_content(revision)
        for revision in review.revisions.select_related("rubric")
        .prefetch_related("answers")
        .order_by("-number")
    }
    revisions = [
        (revision, build_displayed_answers(get_criteria(revision.rubric), content.answers))
        for revision, content in contents.items()
    ]
    default_reopen_date = timezone.localtime(timezone=access.course.zone_info) + timedelta(days=2)
    version = compute_version(get_review_version_values(review))
    latest_version = review.report.versions.order_by("number").last()
    is_replaced = review.version and review.version != latest_version
    context = {
        "latest_version": latest_version,
        "replaced_report": is_replaced and get_staff_report(review.version),
        "is_undecided": get_undecided_ratings(review.task).filter(pk=review.pk).exists(),
        "version": version,
        "access": access,
        "task": review.task,
        "review": review,
        "revisions": revisions,
        # The author may still see an earlier revision's comment.
        "has_comment": review.comment or any(content.text for content in contents.values()),
        "is_restorable": is_review_restorable(review),
        "void_form": VoidReviewForm(initial={"version": version}),
        "can_reopen": not get_review_reopen_error(review),
        "reopen_form": ReopenReviewForm(
            initial={"until": default_reopen_date.strftime("%Y-%m-%dT23:59"), "version": version}
        ),
    }
    return render(request, "staff/reviews/detail.html", context | forms)
