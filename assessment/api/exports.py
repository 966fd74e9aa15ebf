"""Downloading rankings, gradebooks and ratings."""

from django.http import FileResponse, HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from assessment.permissions import (
    get_release_for_user,
)
from assessment.selectors.exports import (
    MAX_GRADE_TITLE_LENGTH,
    TABLE_FORMATS,
    build_gradebook,
    export_all_rankings,
    export_ranking,
    export_ratings,
    get_gradebook_file,
)
from assessment.selectors.review_exports import export_criterion_scores, export_reviews
from courses.api.serializers import (
    InputSerializer,
)
from courses.api.viewsets import BaseViewSet
from courses.exceptions import ActionError
from courses.permissions import (
    INSTRUCTOR_ROLES,
    get_admin_user,
)


class TableQuerySerializer(InputSerializer):
    format = serializers.ChoiceField(TABLE_FORMATS, default="csv")


class RatingsQuerySerializer(InputSerializer):
    named = serializers.BooleanField(default=False, help_text="Real ids in place of pseudonyms.")


class GradebookQuerySerializer(InputSerializer):
    lms = serializers.ChoiceField(["canvas", "moodle", "blackboard", "brightspace"])
    grade_title = serializers.CharField(max_length=MAX_GRADE_TITLE_LENGTH, required=False, allow_blank=True)
    with_tasks = serializers.BooleanField(default=False)
    with_provisional = serializers.BooleanField(default=False)
    accept_notices = serializers.BooleanField(
        default=False, help_text="Send the file in spite of its notices."
    )


@extend_schema(tags=["exports"])
class ReleaseExportViewSet(BaseViewSet):
    lookup_url_kwarg = "number"

    @extend_schema(parameters=[TableQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="exports/ranking", url_name="export-ranking")
    def export_ranking(self, request: Request, course_id: int, number: int) -> HttpResponse:
        """A release's ranking, as CSV or XLSX (instructors)"""
        _access, release = get_release_for_user(self.user, course_id, number, roles=INSTRUCTOR_ROLES)
        query = self.validate_query(TableQuerySerializer)
        return export_ranking(release, file_format=query["format"]).build_response()

    @extend_schema(parameters=[GradebookQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="exports/gradebook", url_name="export-gradebook")
    def export_gradebook(self, request: Request, course_id: int, number: int) -> HttpResponse:
        """A release's grades, as a file for an LMS's gradebook (instructors)

        If there is something to know first, such as learners whom the LMS could not match, it is refused with
        those notices until you set `accept_notices`.
        """
        _access, release = get_release_for_user(self.user, course_id, number, roles=INSTRUCTOR_ROLES)
        options = self.validate_query(GradebookQuerySerializer)
        accept_notices = options.pop("accept_notices")
        gradebook = build_gradebook(release, **options)
        if not (file := get_gradebook_file(gradebook, accept_notices=accept_notices)):
            raise ActionError(" ".join([*gradebook.notices, _("To get the file, set “accept_notices”.")]))
        return file.build_response()

    @extend_schema(
        parameters=[RatingsQuerySerializer], responses={(200, "application/zip"): OpenApiTypes.BINARY}
    )
    @action(detail=True, url_path="exports/ratings", url_name="export-ratings")
    def export_ratings(self, request: Request, course_id: int, number: int) -> HttpResponse:
        """The raw ratings, with all that reproduces a release's marks (instructors)"""
        _access, release = get_release_for_user(self.user, course_id, number, roles=INSTRUCTOR_ROLES)
        query = self.validate_query(RatingsQuerySerializer)
        return export_ratings(release, pseudonymous=not query["named"]).build_response()

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="exports/criteria", url_name="export-criteria")
    def export_criterion_scores(self, request: Request, course_id: int, number: int) -> FileResponse:
        """Each learner's released levels by criterion, as CSV (instructors)"""
        _access, release = get_release_for_user(self.user, course_id, number, roles=INSTRUCTOR_ROLES)
        return export_criterion_scores(release)

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="exports/reviews", url_name="export-reviews")
    def export_reviews(self, request: Request, course_id: int, number: int) -> FileResponse:
        """The levels and comments of every released review, as CSV (instructors)"""
        _access, release = get_release_for_user(self.user, course_id, number, roles=INSTRUCTOR_ROLES)
        return export_reviews(release)


@extend_schema(tags=["exports"])
class SiteExportViewSet(BaseViewSet):
    @extend_schema(parameters=[TableQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=False, url_path="rankings", url_name="export-all-rankings")
    def export_all_rankings(self, request: Request) -> HttpResponse:
        """The latest ranking of every course (admins)"""
        get_admin_user(self.user)
        query = self.validate_query(TableQuerySerializer)
        return export_all_rankings(file_format=query["format"]).build_response()
