"""A learner's attempts at exemplars."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.learner_reviews import DisplayedReportSerializer
from assessment.api.reports import FilePositionSerializer
from assessment.api.review_content import (
    AnswerSerializer,
    ReviewContentSerializer,
    ReviewDraftSerializer,
    ReviewSubmitSerializer,
    SubmittedReviewSerializer,
    get_draft_values,
    get_submission_values,
)
from assessment.models import Exemplar, Review
from assessment.permissions import get_exemplar_for_user, get_task_for_user
from assessment.selectors.exemplar_attempts import (
    get_attempt,
    get_attempt_write_error,
    get_comparison,
    get_displayed_work,
    get_exemplar_statuses,
)
from assessment.selectors.exemplars import get_exemplar_work
from assessment.selectors.report_files import build_anonymized_file_response
from assessment.selectors.reviews import get_draft_version_values
from assessment.services.exemplar_attempts import save_attempt_draft, submit_attempt
from courses.api.fields import VersionTagField
from courses.api.serializers import OutputSerializer, build_api_url
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.permissions import LEARNER_ROLES


class ExemplarStatusSerializer(OutputSerializer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    is_done = serializers.BooleanField()
    is_blocking = serializers.BooleanField(help_text="You must rate it before you can start your reviews.")


class StaffRatingSerializer(OutputSerializer):
    answers = AnswerSerializer(many=True)
    comment = serializers.CharField()


class ExemplarAttemptSerializer(OutputSerializer):
    id = serializers.IntegerField(source="exemplar.pk")
    task = serializers.IntegerField(source="attempt.task_id")
    title = serializers.CharField(source="exemplar.title")
    report = DisplayedReportSerializer()
    why_not_writable = serializers.CharField(help_text="Empty while you may write.")
    revision = serializers.IntegerField(source="attempt.revision", help_text="Your number of attempts.")
    version_tag = VersionTagField(get_draft_version_values, source="attempt")
    draft = ReviewContentSerializer(allow_null=True)
    handed_in = SubmittedReviewSerializer(allow_null=True, help_text="Your latest attempt.")
    staff_rating = StaffRatingSerializer(allow_null=True, help_text="Null until your first attempt.")


@extend_schema(tags=["my exemplars"])
class LearnerTaskExemplarViewSet(BaseViewSet):
    @extend_schema(operation_id="list_my_exemplars", responses=ExemplarStatusSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """The sample reports that you can rate for practice (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        return self.build_list_response(
            get_exemplar_statuses([task], [access.learner]), ExemplarStatusSerializer
        )


@extend_schema(tags=["my exemplars"])
class LearnerExemplarViewSet(BaseViewSet):
    lookup_url_kwarg = "exemplar_id"

    @extend_schema(operation_id="read_my_exemplar", responses=ExemplarAttemptSerializer)
    def retrieve(self, request: Request, exemplar_id: int) -> Response:
        """One exemplar, your attempt, and then staff's rating (learners)"""
        return Response(_serialize_attempt(*self._get_attempt(exemplar_id)))

    @extend_schema(
        operation_id="submit_exemplar_attempt",
        request=ReviewSubmitSerializer,
        responses=ExemplarAttemptSerializer,
        parameters=[IF_MATCH],
    )
    def update(self, request: Request, exemplar_id: int) -> Response:
        """Rate an exemplar, or try again (learners)

        Only the first attempt is used to estimate your severity.
        """
        exemplar, attempt = self._get_attempt(exemplar_id)
        body = self.validate_body(ReviewSubmitSerializer)
        submit_attempt(attempt=attempt, expected_version=self.expected_version, **body)
        return Response(_serialize_attempt(exemplar, attempt))

    @extend_schema(request=ReviewDraftSerializer, responses=ExemplarAttemptSerializer, parameters=[IF_MATCH])
    @action(["put"], detail=True, url_path="draft", url_name="my-exemplar-draft")
    def save_exemplar_draft(self, request: Request, exemplar_id: int) -> Response:
        """Keep an unfinished attempt (learners)"""
        exemplar, attempt = self._get_attempt(exemplar_id)
        body = self.validate_body(ReviewDraftSerializer)
        save_attempt_draft(attempt=attempt, expected_version=self.expected_version, **body)
        return Response(_serialize_attempt(exemplar, attempt))

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY}, parameters=[FilePositionSerializer])
    @action(detail=True, url_path="file", url_name="my-exemplar-file")
    def download_exemplar_file(self, request: Request, exemplar_id: int) -> HttpResponseBase:
        """The exemplar's file, without metadata (learners)"""
        _access, exemplar = get_exemplar_for_user(self.user, exemplar_id, roles=LEARNER_ROLES)
        query = self.validate_query(FilePositionSerializer)
        return build_anonymized_file_response(get_exemplar_work(exemplar), **query)

    def _get_attempt(self, exemplar_id: int) -> tuple[Exemplar, Review]:
        access, exemplar = get_exemplar_for_user(self.user, exemplar_id, roles=LEARNER_ROLES)
        return exemplar, get_attempt(exemplar, access.learner)


def _serialize_attempt(exemplar: Exemplar, attempt: Review) -> dict[str, Any]:
    comparison = get_comparison(exemplar, attempt)
    values = {
        "exemplar": exemplar,
        "attempt": attempt,
        "report": get_displayed_work(
            exemplar, attempt, file_url=build_api_url("api-my-exemplar-file", exemplar.pk)
        ),
        "why_not_writable": get_attempt_write_error(attempt.task),
        "draft": get_draft_values(attempt),
        "handed_in": get_submission_values(attempt),
        "staff_rating": comparison and comparison.staff,
    }
    return ExemplarAttemptSerializer(values).data
