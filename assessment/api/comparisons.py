"""Comparing a report with its draft."""

from dataclasses import replace
from uuid import UUID

from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.learner_reviews import DisplayedFileSerializer
from assessment.api.reports import FilePositionSerializer
from assessment.permissions import get_report_version_for_user, get_review_for_rater
from assessment.selectors.comparisons import (
    VersionComparison,
    compare_version,
    compare_version_for_rater,
    get_draft_version_for_rater,
)
from assessment.selectors.report_files import build_anonymized_file_response
from courses.api.serializers import OutputSerializer, build_api_url
from courses.api.viewsets import BaseViewSet


class ComparedReportSerializer(OutputSerializer):
    text = serializers.CharField()
    files = DisplayedFileSerializer(many=True)


class DiffSegmentSerializer(OutputSerializer):
    change = serializers.ChoiceField(["equal", "deleted", "inserted"], source="kind")
    text = serializers.CharField()


class TextDiffSerializer(OutputSerializer):
    segments = DiffSegmentSerializer(many=True)
    is_coarse = serializers.BooleanField(help_text="Some passages are shown as replaced whole, to save time.")


class ComparisonSerializer(OutputSerializer):
    change_note = serializers.CharField()
    draft = ComparedReportSerializer(allow_null=True, help_text="Null if there is none that you may see.")
    revision = ComparedReportSerializer()
    text_diff = TextDiffSerializer(allow_null=True, help_text="Null unless both have text.")


@extend_schema(tags=["reports"])
class ReportComparisonViewSet(BaseViewSet):
    lookup_url_kwarg = "version_id"

    @extend_schema(responses=ComparisonSerializer)
    @action(detail=True, url_path="comparison", url_name="report-comparison")
    def compare_report(self, request: Request, version_id: int) -> Response:
        """A version of a report beside its draft (its author and staff)"""
        version = get_report_version_for_user(self.user, version_id)
        return _build_response(compare_version(version, file_route="api-report-file"))


@extend_schema(tags=["my reviews"])
class ReviewComparisonViewSet(BaseViewSet):
    lookup_url_kwarg = "token"
    lookup_value_converter = "uuid"

    @extend_schema(responses=ComparisonSerializer)
    @action(detail=True, url_path="comparison/<slug:key>", url_name="my-review-comparison")
    def compare_reviewed_report(self, request: Request, token: UUID, key: str) -> Response:
        """The report beside its draft (its rater)"""
        _access, review = get_review_for_rater(self.user, token)
        if comparison := compare_version_for_rater(review, key):
            draft_url = build_api_url("api-my-review-earlier-file", token, key)
            comparison = replace(
                comparison,
                draft=comparison.draft and comparison.draft.replace_file_url(draft_url),
                revision=comparison.revision.replace_file_url(
                    build_api_url("api-my-review-file", token, key)
                ),
            )
        return _build_response(comparison)

    @extend_schema(parameters=[FilePositionSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="comparison/<slug:key>/file", url_name="my-review-earlier-file")
    def download_earlier_file(self, request: Request, token: UUID, key: str) -> HttpResponseBase:
        """The file of the report's draft, without names (its rater)"""
        _access, review = get_review_for_rater(self.user, token)
        if (draft := get_draft_version_for_rater(review, key)) is None:
            raise NotFound
        return build_anonymized_file_response(draft, **self.validate_query(FilePositionSerializer))


def _build_response(comparison: VersionComparison | None) -> Response:
    if comparison is None:
        raise NotFound(_("This is not a version of a report in a task that revises another."))
    return Response(ComparisonSerializer(comparison).data)
