"""Serializers for the content of a review of any purpose. The input ones produce a `ReviewInput`."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from assessment.models import Review, ReviewRevision
from assessment.selectors.answers import (
    ReviewContent,
    align_content,
    get_draft_content,
    get_latest_submission,
)
from assessment.selectors.rubrics import CriterionAnswer, RubricCriterion, get_criteria, get_current_rubric
from assessment.services.review_content import MAX_ANSWER_COMMENT_LENGTH, MAX_COMMENT_LENGTH
from assessment.services.rubric_rules import MAX_CRITERION_COUNT, MAX_LEVEL_COUNT
from courses.api.fields import IdField, RawTextField
from courses.api.serializers import InputSerializer, OutputSerializer


def _build_levels_field(*, allow_null: bool) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_LEVEL_COUNT, allow_null=allow_null),
        max_length=MAX_CRITERION_COUNT,
        required=False,
        help_text="Instead of `answers`: the level of each criterion that is not a question, counted from 1.",
    )


@extend_schema_serializer(component_name="ReviewAnswer")
class AnswerSerializer(InputSerializer):
    criterion = IdField(source="criterion_id", help_text="The `id` of a criterion of the task's rubric.")
    level = serializers.IntegerField(
        min_value=1,
        max_value=MAX_LEVEL_COUNT,
        allow_null=True,
        default=None,
        help_text="Counted from 1. Null for a question.",
    )
    comment = RawTextField(limit=MAX_ANSWER_COMMENT_LENGTH)

    def to_internal_value(self, data: Any) -> CriterionAnswer:
        return CriterionAnswer(**super().to_internal_value(data))


@extend_schema_serializer(component_name="Written")
class ReviewContentSerializer(OutputSerializer):
    levels = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    answers = AnswerSerializer(many=True)
    comment = serializers.CharField()


@extend_schema_serializer(component_name="HandedIn")
class SubmittedReviewSerializer(ReviewContentSerializer):
    score = serializers.FloatField()
    at = serializers.DateTimeField(source="created_at")


@extend_schema_serializer(component_name="Draft")
class ReviewDraftSerializer(InputSerializer):
    answers = serializers.ListField(child=AnswerSerializer(), max_length=MAX_CRITERION_COUNT, required=False)
    levels = _build_levels_field(allow_null=True)
    comment = RawTextField(limit=MAX_COMMENT_LENGTH)
    revision = IdField(
        required=False, help_text="The revision that you saw. A newer one is then not replaced."
    )
    seen = serializers.CharField(
        source="report_key", required=False, max_length=64, help_text="The `key` of the report you read."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("answers" in attrs) == ("levels" in attrs):
            raise serializers.ValidationError({"levels": [_("Send either `answers` or `levels`.")]})
        return attrs


@extend_schema_serializer(component_name="Rating")
class ReviewSubmitSerializer(ReviewDraftSerializer):
    levels = _build_levels_field(allow_null=False)
    rubric_version = IdField(
        required=False, help_text="The rubric that you saw. If it has changed, you are told."
    )


def get_draft_values(review: Review) -> dict[str, Any] | None:
    """Return the instance for `ReviewContentSerializer`, or None if `review` has no draft."""
    content = get_draft_content(review)
    return _get_content_values(content, get_criteria(get_current_rubric(review.task))) if content else None


def get_submission_values(review: Review) -> dict[str, Any] | None:
    """Return the instance for `SubmittedReviewSerializer`, or None unless `review` is submitted."""
    submission = get_latest_submission(review) if review.status == Review.Status.SUBMITTED else None
    return get_revision_values(submission.revision, submission.content) if submission else None


def get_revision_values(revision: ReviewRevision, content: ReviewContent) -> dict[str, Any]:
    return _get_content_values(content, get_criteria(revision.rubric)) | {
        "number": revision.number,
        "text": content.text,
        "rubric_version": revision.rubric.version,
        "score": revision.score,
        "created_at": revision.created_at,
    }


def _get_content_values(content: ReviewContent, criteria: Sequence[RubricCriterion]) -> dict[str, Any]:
    content = align_content(content, criteria)
    pairs = zip(criteria, content.answers, strict=True)
    levels = [answer.level for criterion, answer in pairs if not criterion.is_question]
    return {"levels": levels, "answers": content.answers, "comment": content.comment}
