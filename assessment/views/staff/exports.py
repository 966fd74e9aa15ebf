"""Downloading rankings, gradebooks and ratings."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from assessment.forms.exports import GradebookDownloadForm, GradebookForm, RatingsExportForm
from assessment.permissions import get_release_for_user
from assessment.selectors.exports import (
    TABLE_FORMATS,
    build_gradebook,
    export_all_rankings,
    export_ranking,
    export_ratings,
    get_gradebook_file,
)
from assessment.selectors.review_exports import export_criterion_scores, export_reviews
from courses.forms.errors import get_cleaned_data
from courses.permissions import INSTRUCTOR_ROLES, get_admin_user


@require_GET
def show_exports_view(request: HttpRequest, course_id: int, number: int) -> HttpResponse:
    """Return the requested gradebook, or first a page with its notices if it has any."""
    access, release = get_release_for_user(request.user, course_id, number, roles=INSTRUCTOR_ROLES)
    form = GradebookForm(request.GET or None)
    gradebook = build_gradebook(release, **form.cleaned_data) if form.is_valid() else None
    is_confirmed = get_cleaned_data(GradebookDownloadForm(request.GET))["download"]
    if gradebook and (file := get_gradebook_file(gradebook, accept_notices=is_confirmed)):
        return file.build_response()
    context = {"access": access, "release": release, "form": form, "gradebook": gradebook}
    return render(request, "staff/exports/list.html", context)


@require_GET
def export_ranking_view(request: HttpRequest, course_id: int, number: int, file_format: str) -> HttpResponse:
    _, release = get_release_for_user(request.user, course_id, number, roles=INSTRUCTOR_ROLES)
    return export_ranking(release, file_format=_get_table_format_or_404(file_format)).build_response()


@require_GET
def export_ratings_view(request: HttpRequest, course_id: int, number: int) -> HttpResponse:
    _, release = get_release_for_user(request.user, course_id, number, roles=INSTRUCTOR_ROLES)
    is_named = get_cleaned_data(RatingsExportForm(request.GET))["named"]
    return export_ratings(release, pseudonymous=not is_named).build_response()


@require_GET
def export_criterion_scores_view(request: HttpRequest, course_id: int, number: int) -> FileResponse:
    _, release = get_release_for_user(request.user, course_id, number, roles=INSTRUCTOR_ROLES)
    return export_criterion_scores(release)


@require_GET
def export_reviews_view(request: HttpRequest, course_id: int, number: int) -> FileResponse:
    _, release = get_release_for_user(request.user, course_id, number, roles=INSTRUCTOR_ROLES)
    return export_reviews(release)


@require_GET
def export_all_rankings_view(request: HttpRequest, file_format: str) -> HttpResponse:
    get_admin_user(request.user)
    return export_all_rankings(file_format=_get_table_format_or_404(file_format)).build_response()


def _get_table_format_or_404(file_format: str) -> str:
    if file_format not in TABLE_FORMATS:
        raise Http404
    return file_format
