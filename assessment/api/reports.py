"""Reports as staff see them, and their files."""

from operator import itemgetter
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.review_content import SubmittedReviewSerializer, get_submission_values
from assessment.models import MarkOverride, Report, ReportFile, ReportVersion, Task
from assessment.models.reports import build_author_prefetch
from assessment.permissions import (
    get_report_author,
    get_report_version_for_user,
    get_task_for_user,
)
from assessment.selectors.anonymized import build_file_url
from assessment.selectors.moderation import get_mark_version_values
from assessment.selectors.report_files import build_anonymized_file_response, build_original_file_response
from assessment.selectors.reports import latest_report_version_query
from assessment.selectors.self_assessments import get_submitted_self_review
from courses.api.fields import (
    StringListField,
    VersionTagField,
)
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
    OutputSerializer,
    build_api_url,
)
from courses.api.viewsets import BaseViewSet
from courses.models import Member
from courses.permissions import (
    STAFF_ROLES,
)

FIRST_FILE_FIELDS = ("original_name", "cleaning_notes", "file_url", "original_url")


class ReportSerializer(ModelOutputSerializer):
    author = MemberSummarySerializer()

    class Meta:
        model = Report
        fields = ["author", "handed_in_at"]
        extra_kwargs = {"handed_in_at": {"source": "submitted_at", "allow_null": False}}


class ReportFileSerializer(ModelOutputSerializer):
    cleaning_notes = StringListField(source="cleaning_note_texts")
    file_url = serializers.SerializerMethodField(help_text="The copy without names that raters get.")
    original_url = serializers.SerializerMethodField(help_text="The file as it was uploaded.")

    class Meta:
        model = ReportFile
        fields = ["position", "original_name", "kind", "cleaning_notes", "file_url", "original_url"]

    def get_file_url(self, file: ReportFile) -> str:
        return build_file_url(build_api_url("api-report-file", file.version_id), file.position)

    def get_original_url(self, file: ReportFile) -> str:
        return build_file_url(
            build_api_url("api-report-file", file.version_id, original="true"), file.position
        )


@extend_schema_serializer(component_name="Version")
class ReportVersionSerializer(ModelOutputSerializer):
    """What was handed in at one moment. Only its author and staff are shown it."""

    files = ReportFileSerializer(many=True)
    original_name = serializers.CharField(default="", help_text="Of the first file.")
    cleaning_notes = StringListField(default=list, help_text="Of the first file.")
    file_url = serializers.CharField(allow_null=True, help_text="Of the first file.")
    original_url = serializers.CharField(allow_null=True, help_text="Of the first file.")

    class Meta:
        model = ReportVersion
        fields = ["id", "number", "at", "sha256", "text", "change_note", "files", *FIRST_FILE_FIELDS]
        extra_kwargs = {"at": {"source": "created_at"}}

    def to_representation(self, version: ReportVersion) -> dict[str, Any]:
        data = super().to_representation(version)
        return data | {name: file[name] for file in data["files"][:1] for name in FIRST_FILE_FIELDS}


class OverrideSerializer(ModelOutputSerializer):
    class Meta:
        model = MarkOverride
        fields = ["points", "reason"]


class ReportDetailSerializer(OutputSerializer):
    author = MemberSummarySerializer()
    version = ReportVersionSerializer(
        allow_null=True, help_text="The latest. Null if nothing was handed in here."
    )
    staff_mark = serializers.FloatField(allow_null=True)
    override = OverrideSerializer(allow_null=True)
    self_assessment = SubmittedReviewSerializer(allow_null=True)
    version_tag = VersionTagField(itemgetter("version_values"))


class FilePositionSerializer(InputSerializer):
    position = serializers.IntegerField(min_value=1, default=1, help_text="Which of the version's files.")


class ReportFileQuerySerializer(FilePositionSerializer):
    original = serializers.ChoiceField(["true"], required=False, help_text="The file as it was uploaded.")


@extend_schema(tags=["reports"])
class ReportViewSet(BaseViewSet):
    lookup_url_kwarg = "member_id"

    @extend_schema(operation_id="list_reports", responses=ReportSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """Who has handed in (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        reports = (
            task.reports.submitted().prefetch_related(build_author_prefetch()).order_by("submitted_at", "pk")
        )
        return self.build_list_response(reports, ReportSerializer)

    @extend_schema(operation_id="read_report", responses=ReportDetailSerializer)
    def retrieve(self, request: Request, task_id: int, member_id: int) -> Response:
        """One learner's report, with any staff mark and override (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return Response(serialize_report_detail(task, get_report_author(task, member_id)))


@extend_schema(tags=["reports"])
class ReportVersionViewSet(BaseViewSet):
    lookup_url_kwarg = "version_id"

    @extend_schema(parameters=[ReportFileQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="file", url_name="report-file")
    def download_report(self, request: Request, version_id: int) -> HttpResponseBase:
        """A report's file (its author and staff)"""
        version = get_report_version_for_user(self.user, version_id)
        query = self.validate_query(ReportFileQuerySerializer)
        if "original" in query:
            return build_original_file_response(version, query["position"])
        return build_anonymized_file_response(version, query["position"])


def serialize_report_detail(task: Task, author: Member) -> dict[str, Any]:
    version_values = get_mark_version_values(task, author)
    self_review = get_submitted_self_review(task.pk, author.pk)
    detail = {
        "author": author,
        "version": latest_report_version_query.first(task.pk, author.pk),
        "staff_mark": version_values["score"],
        "override": task.overrides.filter(author=author).first(),
        "self_assessment": get_submission_values(self_review) if self_review else None,
        "version_values": version_values,
    }
    return ReportDetailSerializer(detail).data
