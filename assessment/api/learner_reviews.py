"""A rater's reviews. All that is shown of an author comes from `assessment.selectors.anonymized`."""

from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.anonymization.text import find_identifying_strings
from assessment.anonymization.tokens import compute_report_label
from assessment.api.reports import FilePositionSerializer
from assessment.api.review_content import (
    ReviewContentSerializer,
    ReviewDraftSerializer,
    ReviewSubmitSerializer,
    SubmittedReviewSerializer,
    get_draft_values,
    get_submission_values,
)
from assessment.models import Review
from assessment.permissions import (
    get_review_for_rater,
    get_task_for_user,
)
from assessment.selectors.anonymized import get_report_for_rater, get_review_deadline
from assessment.selectors.dashboard import get_learner_task_status
from assessment.selectors.deadlines import get_learner_deadlines
from assessment.selectors.report_files import build_review_file_response
from assessment.selectors.reviews import get_draft_version_values, is_report_replaced
from assessment.services.reviews import (
    MAX_DECLINE_NOTE_LENGTH,
    DeclineReason,
    decline_review,
    get_review_write_error,
    save_review_draft,
    submit_review,
)
from courses.api.fields import (
    RawTextField,
    StringListField,
    VersionTagField,
)
from courses.api.serializers import (
    InputSerializer,
    OutputSerializer,
    build_api_url,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.models import Member
from courses.permissions import (
    LEARNER_ROLES,
)


class BaseLearnerReviewSerializer(OutputSerializer):
    token = serializers.UUIDField(help_text="Random, and of this one review.")
    label = serializers.CharField(help_text="What to call the report.")  # type: ignore[assignment]
    status = serializers.ChoiceField(Review.Status.values)
    due = serializers.DateTimeField(source="deadline", allow_null=True)
    is_report_replaced = serializers.BooleanField(
        help_text="The report has a newer version. Read it, and hand in with its `key` as `seen`."
    )
    has_replacement = serializers.BooleanField(
        allow_null=True,
        help_text="For a declined review: whether you were given another. Null until decided.",
    )


class AssignmentSerializer(BaseLearnerReviewSerializer):
    is_ready = serializers.BooleanField(help_text="False until the report is handed in.")
    is_to_do = serializers.BooleanField(source="is_pending")
    can_write = serializers.BooleanField(help_text="Also false until you have rated any required exemplars.")
    has_draft = serializers.BooleanField()
    is_reopened = serializers.BooleanField(
        help_text="Staff reopened it, and it has not been handed in since."
    )
    score = serializers.FloatField(allow_null=True, help_text="Your rating, in stars.")


@extend_schema_serializer(component_name="ShownFile")
class DisplayedFileSerializer(OutputSerializer):
    url = serializers.CharField()
    name = serializers.CharField()
    kind = serializers.CharField()


@extend_schema_serializer(component_name="ShownReport")
class DisplayedReportSerializer(OutputSerializer):
    text = serializers.CharField()
    file = DisplayedFileSerializer(source="first_file", allow_null=True, help_text="The first of `files`.")
    files = DisplayedFileSerializer(many=True)
    change_note = serializers.CharField(help_text="What the author changed since their draft, if any.")
    key = serializers.CharField(help_text="Send it back as `seen`.")


@extend_schema_serializer(component_name="MyReview")
class LearnerReviewSerializer(BaseLearnerReviewSerializer):
    task = serializers.IntegerField()
    report = DisplayedReportSerializer(allow_null=True)
    why_not_writable = serializers.CharField(source="write_error", help_text="Empty while you may write.")
    revision = serializers.IntegerField(help_text="How often you have handed it in.")
    version_tag = VersionTagField(get_draft_version_values, source="review")
    draft = ReviewContentSerializer(allow_null=True)
    handed_in = SubmittedReviewSerializer(source="latest_revision", allow_null=True)
    giveaways = StringListField(
        source="identifying_strings",
        help_text="Your own names and ids in the comment, which may tell the author who you are.",
    )


@extend_schema_serializer(component_name="Declining")
class ReviewDeclineSerializer(InputSerializer):
    reason = serializers.ChoiceField(DeclineReason.values)
    note = RawTextField(limit=MAX_DECLINE_NOTE_LENGTH)


@extend_schema(tags=["my reviews"])
class AssignmentViewSet(BaseViewSet):
    @extend_schema(operation_id="list_my_reviews", responses=AssignmentSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """The reports that you are to review (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        task_status = get_learner_task_status(task, access.learner)
        assignments = [
            {
                **vars(assignment),
                "is_pending": assignment.is_pending,
                "can_write": assignment.can_write and not task_status.is_blocked_by_exemplars,
            }
            for assignment in task_status.reviews
        ]
        return self.build_list_response(assignments, AssignmentSerializer)


@extend_schema(tags=["my reviews"])
class LearnerReviewViewSet(BaseViewSet):
    lookup_url_kwarg = "token"
    lookup_value_converter = "uuid"

    @extend_schema(operation_id="read_my_review", responses=LearnerReviewSerializer)
    def retrieve(self, request: Request, token: UUID) -> Response:
        """One report to review, and what you have written (its rater)"""
        access, review = get_review_for_rater(self.user, token)
        return Response(_serialize_review(review, access.learner))

    @extend_schema(
        operation_id="submit_review",
        request=ReviewSubmitSerializer,
        responses=LearnerReviewSerializer,
        parameters=[IF_MATCH],
    )
    def update(self, request: Request, token: UUID) -> Response:
        """Hand in or revise a review (its rater)

        Sending the same again makes no new revision.
        """
        access, review = get_review_for_rater(self.user, token)
        body = self.validate_body(ReviewSubmitSerializer)
        submit_review(review=review, expected_version=self.expected_version, **body)
        return Response(_serialize_review(review, access.learner))

    @extend_schema(request=ReviewDraftSerializer, responses=LearnerReviewSerializer, parameters=[IF_MATCH])
    @action(["put"], detail=True, url_path="draft", url_name="my-review-draft")
    def save_draft(self, request: Request, token: UUID) -> Response:
        """Keep unfinished work, which counts for nothing (its rater)"""
        access, review = get_review_for_rater(self.user, token)
        body = self.validate_body(ReviewDraftSerializer)
        save_review_draft(review=review, expected_version=self.expected_version, **body)
        return Response(_serialize_review(review, access.learner))

    @extend_schema(request=ReviewDeclineSerializer, responses=LearnerReviewSerializer)
    @action(["post"], detail=True, url_path="decline", url_name="my-review-decline")
    def decline_review(self, request: Request, token: UUID) -> Response:
        """Swap a report for another, which a job then looks for (its rater)"""
        access, review = get_review_for_rater(self.user, token)
        decline_review(review=review, **self.validate_body(ReviewDeclineSerializer))
        return Response(_serialize_review(review, access.learner))

    @extend_schema(parameters=[FilePositionSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="file/<slug:key>", url_name="my-review-file")
    def download_reviewed_file(self, request: Request, token: UUID, key: str) -> HttpResponseBase:
        """The report's file, without names (its rater)"""
        _access, review = get_review_for_rater(self.user, token)
        return build_review_file_response(review, key, **self.validate_query(FilePositionSerializer))


def _serialize_review(review: Review, rater: Member) -> dict[str, Any]:
    deadlines = get_learner_deadlines(review.task, rater)
    report = get_report_for_rater(review, is_final=not deadlines.can_write_review(review))
    if report:
        report = report.replace_file_url(build_api_url("api-my-review-file", review.token, report.key))
    submission = get_submission_values(review)
    values = {
        "token": review.token,
        "label": compute_report_label(review.token),
        "status": review.status,
        "deadline": get_review_deadline(review, deadlines),
        "is_report_replaced": is_report_replaced(review),
        "has_replacement": review.has_replacement,
        "task": review.task_id,
        "report": report,
        "write_error": get_review_write_error(review, deadlines),
        "revision": review.revision,
        "review": review,
        "draft": get_draft_values(review),
        "latest_revision": submission,
        "identifying_strings": find_identifying_strings(
            submission["text"] if submission else review.comment, rater
        ),
    }
    return LearnerReviewSerializer(values).data
