"""A learner's self-assessment."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.learner_reviews import DisplayedReportSerializer
from assessment.api.review_content import (
    ReviewContentSerializer,
    ReviewDraftSerializer,
    ReviewSubmitSerializer,
    SubmittedReviewSerializer,
    get_draft_values,
    get_submission_values,
)
from assessment.models import Review
from assessment.permissions import get_self_review_for_user
from assessment.selectors.deadlines import get_learner_deadlines
from assessment.selectors.reviews import get_draft_version_values
from assessment.selectors.self_assessments import build_self_assessment_status, get_self_assessed_report
from assessment.services.self_assessments import save_self_assessment_draft, submit_self_assessment
from courses.api.fields import VersionTagField
from courses.api.serializers import OutputSerializer, build_api_url
from courses.api.viewsets import IF_MATCH, BaseViewSet


class SelfAssessmentSerializer(OutputSerializer):
    report = DisplayedReportSerializer()
    due = serializers.DateTimeField(source="status.deadline", allow_null=True)
    is_to_do = serializers.BooleanField(source="status.is_pending")
    is_report_replaced = serializers.BooleanField(source="status.is_report_replaced")
    why_not_writable = serializers.CharField(
        source="status.write_error", help_text="Empty while you may write."
    )
    revision = serializers.IntegerField(
        source="review.revision", help_text="How often you have submitted it."
    )
    version_tag = VersionTagField(get_draft_version_values, source="review")
    draft = ReviewContentSerializer(allow_null=True)
    handed_in = SubmittedReviewSerializer(allow_null=True)


@extend_schema(tags=["my reviews"])
class SelfAssessmentViewSet(BaseViewSet):
    @extend_schema(responses=SelfAssessmentSerializer)
    @action(detail=False, url_path="self-assessment", url_name="my-self-assessment")
    def read_my_self_assessment(self, request: Request, task_id: int) -> Response:
        """Your review of your own report (learners)

        Not found until you have submitted a report, or if the task has no self-assessment.
        """
        return Response(self._serialize_self_assessment(task_id))

    @extend_schema(request=ReviewSubmitSerializer, responses=SelfAssessmentSerializer, parameters=[IF_MATCH])
    @read_my_self_assessment.mapping.put
    def submit_self_assessment(self, request: Request, task_id: int) -> Response:
        """Submit or revise your self-assessment (learners)

        It is never part of a mark. Sending the same again makes no new revision.
        """
        review = self._get_review(task_id)
        body = self.validate_body(ReviewSubmitSerializer)
        submit_self_assessment(review=review, expected_version=self.expected_version, **body)
        return Response(self._serialize_self_assessment(task_id))

    @extend_schema(request=ReviewDraftSerializer, responses=SelfAssessmentSerializer, parameters=[IF_MATCH])
    @action(["put"], detail=False, url_path="self-assessment/draft", url_name="my-self-assessment-draft")
    def save_self_assessment_draft(self, request: Request, task_id: int) -> Response:
        """Keep an unfinished self-assessment (learners)"""
        review = self._get_review(task_id)
        body = self.validate_body(ReviewDraftSerializer)
        save_self_assessment_draft(review=review, expected_version=self.expected_version, **body)
        return Response(self._serialize_self_assessment(task_id))

    def _get_review(self, task_id: int) -> Review:
        return get_self_review_for_user(self.user, task_id)[1]

    def _serialize_self_assessment(self, task_id: int) -> dict[str, Any]:
        review = self._get_review(task_id)
        deadlines = get_learner_deadlines(review.task, review.rater)
        values = {
            "review": review,
            "status": build_self_assessment_status(review, deadlines, has_report=True),
            "report": get_self_assessed_report(
                review, build_file_url=lambda pk: build_api_url("api-report-file", pk)
            ),
            "draft": get_draft_values(review),
            "handed_in": get_submission_values(review),
        }
        return SelfAssessmentSerializer(values).data
