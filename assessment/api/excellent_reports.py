"""Excellent reports, for staff and for learners."""

from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.learner_reviews import DisplayedFileSerializer
from assessment.api.reports import FilePositionSerializer
from assessment.models import ExcellentReport
from assessment.permissions import (
    get_excellent_report_for_author,
    get_excellent_report_for_user,
    get_task_for_user,
)
from assessment.selectors.excellent_reports import (
    ConsentStatus,
    build_displayed_excellent_report,
    build_excellent_report_content,
    get_author_consents,
    get_candidate_marks,
    get_excellent_reports,
    get_excellent_reports_for_learner,
)
from assessment.selectors.report_files import build_anonymized_file_response
from assessment.services.excellent_reports import (
    decline_consent,
    give_consent,
    invite_report,
    remove_excellent_report,
)
from courses.api.fields import IdField, StringListField
from courses.api.serializers import InputSerializer, MemberSummarySerializer, OutputSerializer, build_api_url
from courses.api.viewsets import BaseViewSet
from courses.permissions import LEARNER_ROLES, STAFF_ROLES


class ExcellentReportCandidateSerializer(OutputSerializer):
    report = serializers.IntegerField(source="report_id")
    authors = serializers.SerializerMethodField()
    mark = serializers.FloatField(help_text="As released, on the task's scale.")
    rating_count = serializers.IntegerField()
    is_overridden = serializers.BooleanField(help_text="An author's points were set by hand.")
    is_invited = serializers.BooleanField()

    @extend_schema_field(MemberSummarySerializer(many=True))
    def get_authors(self, report_mark: Any) -> Any:
        members = [authorship.member for authorship in report_mark.report.authorships.all()]
        return MemberSummarySerializer(members, many=True).data


class AuthorConsentSerializer(OutputSerializer):
    author = MemberSummarySerializer(source="member")
    status = serializers.ChoiceField(ConsentStatus.values)


class ExcellentReportSerializer(OutputSerializer):
    token = serializers.UUIDField()
    report = serializers.IntegerField(source="report_id")
    is_shown = serializers.BooleanField(help_text="Every author consents and is still in the course.")
    consents = serializers.SerializerMethodField()

    @extend_schema_field(AuthorConsentSerializer(many=True))
    def get_consents(self, excellent_report: ExcellentReport) -> Any:
        return AuthorConsentSerializer(get_author_consents(excellent_report), many=True).data


class ExcellentReportInvitationSerializer(InputSerializer):
    report = IdField(help_text="The `report` of a candidate.")


class LearnerExcellentReportSerializer(OutputSerializer):
    token = serializers.UUIDField()
    label = serializers.CharField(help_text="What to call the report.")  # type: ignore[assignment]
    is_shown = serializers.BooleanField(help_text="False only for your own.")
    author_names = StringListField(help_text="Empty unless every author chose to be named.")
    own_consent = serializers.ChoiceField(
        ConsentStatus.values, allow_null=True, help_text="Null unless you are an author."
    )


class LearnerExcellentReportDetailSerializer(LearnerExcellentReportSerializer):
    text = serializers.CharField()
    files = DisplayedFileSerializer(many=True)


class ConsentSerializer(InputSerializer):
    show_name = serializers.BooleanField(default=False)


@extend_schema(tags=["reports"])
class TaskExcellentReportViewSet(BaseViewSet):
    @extend_schema(operation_id="list_excellent_reports", responses=ExcellentReportSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """The reports invited to be shown to the class, with their authors' answers (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return self.build_list_response(get_excellent_reports(report__task=task), ExcellentReportSerializer)

    @extend_schema(
        operation_id="invite_excellent_report",
        request=ExcellentReportInvitationSerializer,
        responses={201: ExcellentReportSerializer},
    )
    def create(self, request: Request, task_id: int) -> Response:
        """Ask a report's authors whether the class may see it (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        report_id = self.validate_body(ExcellentReportInvitationSerializer)["report"]
        invitation = invite_report(task, report_id=report_id, actor=self.user)
        data = ExcellentReportSerializer(get_excellent_reports(pk=invitation.pk).get()).data
        return Response(data, status.HTTP_201_CREATED)

    @extend_schema(responses=ExcellentReportCandidateSerializer(many=True))
    @action(detail=False, url_path="candidates", url_name="excellent-report-candidates")
    def list_excellent_report_candidates(self, request: Request, task_id: int) -> Response:
        """The reports that can be invited, by released mark, best first (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return self.build_list_response(get_candidate_marks(task), ExcellentReportCandidateSerializer)


@extend_schema(tags=["reports"])
class ExcellentReportViewSet(BaseViewSet):
    lookup_url_kwarg = "token"
    lookup_value_converter = "uuid"

    @extend_schema(operation_id="remove_excellent_report", responses={204: None})
    def destroy(self, request: Request, token: UUID) -> Response:
        """Stop showing a report, and delete its invitation and answers (staff)"""
        _access, excellent_report = get_excellent_report_for_user(self.user, token, roles=STAFF_ROLES)
        remove_excellent_report(excellent_report, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["my results"])
class LearnerTaskExcellentReportViewSet(BaseViewSet):
    @extend_schema(
        operation_id="list_my_excellent_reports", responses=LearnerExcellentReportSerializer(many=True)
    )
    def list(self, request: Request, task_id: int) -> Response:
        """The reports shown to the class, and any invitation of your own (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        rows = get_excellent_reports_for_learner(task, access.learner)
        return self.build_list_response(rows, LearnerExcellentReportSerializer)


@extend_schema(tags=["my results"])
class LearnerExcellentReportViewSet(BaseViewSet):
    lookup_url_kwarg = "token"
    lookup_value_converter = "uuid"

    @extend_schema(operation_id="read_excellent_report", responses=LearnerExcellentReportDetailSerializer)
    def retrieve(self, request: Request, token: UUID) -> Response:
        """An excellent report (learners if it is shown, and its authors)"""
        return self._build_detail_response(token)

    @extend_schema(parameters=[FilePositionSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="file", url_name="my-excellent-report-file")
    def download_excellent_report(self, request: Request, token: UUID) -> HttpResponseBase:
        """An excellent report's file, without names (learners if it is shown, and its authors)"""
        _access, excellent_report = get_excellent_report_for_user(self.user, token, roles=LEARNER_ROLES)
        return build_anonymized_file_response(
            excellent_report.version, **self.validate_query(FilePositionSerializer)
        )

    @extend_schema(request=ConsentSerializer, responses=LearnerExcellentReportDetailSerializer)
    @action(["post"], detail=True, url_path="consent", url_name="excellent-report-consent")
    def give_consent(self, request: Request, token: UUID) -> Response:
        """Let the class see your report, with or without your name (its authors)"""
        access, excellent_report = get_excellent_report_for_author(self.user, token)
        give_consent(excellent_report, author=access.learner, **self.validate_body(ConsentSerializer))
        return self._build_detail_response(token)

    @extend_schema(request=None, responses=LearnerExcellentReportDetailSerializer)
    @action(["post"], detail=True, url_path="decline", url_name="excellent-report-decline")
    def decline_consent(self, request: Request, token: UUID) -> Response:
        """Decline, or withdraw your consent, also in an archived course (its authors)"""
        access, excellent_report = get_excellent_report_for_author(self.user, token)
        decline_consent(excellent_report, author=access.learner)
        return self._build_detail_response(token)

    def _build_detail_response(self, token: UUID) -> Response:
        access, excellent_report = get_excellent_report_for_user(self.user, token, roles=LEARNER_ROLES)
        file_url = build_api_url("api-my-excellent-report-file", token)
        report = build_excellent_report_content(excellent_report, file_url=file_url)
        displayed = build_displayed_excellent_report(excellent_report, access.learner)
        values = {**vars(displayed), "text": report.text, "files": report.files}
        return Response(LearnerExcellentReportDetailSerializer(values).data)
