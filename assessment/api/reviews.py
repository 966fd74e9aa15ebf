"""Reviews as staff see and moderate them."""

from typing import Any

from django.db.models import BigIntegerField, QuerySet
from django_filters.rest_framework import ChoiceFilter, DjangoFilterBackend
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.anonymization.tokens import compute_report_label
from assessment.api.fields import DeadlineField
from assessment.api.reports import ReportVersionSerializer
from assessment.api.review_content import SubmittedReviewSerializer, get_revision_values
from assessment.models import Review, Task
from assessment.permissions import (
    get_review_for_staff,
    get_task_for_user,
)
from assessment.selectors.allocations.status import is_awaiting_proposal
from assessment.selectors.answers import get_revision_content
from assessment.selectors.moderation import get_review_version_values, get_undecided_ratings
from assessment.services.allocations.manual_edits import replace_rater
from assessment.services.moderation import (
    keep_rating,
    reopen_review,
    restore_review,
    set_comment_hidden,
    void_review,
)
from courses.api.fields import (
    IdField,
    VersionTagField,
)
from courses.api.filters import IdFilter, StrictBooleanFilter, StrictFilterSet
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
    resolve_learners,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.permissions import (
    INSTRUCTOR_ROLES,
    STAFF_ROLES,
)


class ReviewSerializer(ModelOutputSerializer):
    author = MemberSummarySerializer(source="report.author")
    rater = MemberSummarySerializer()
    version_tag = VersionTagField(get_review_version_values)
    label = serializers.SerializerMethodField(help_text="What its rater knows the report by.")  # type: ignore[assignment]

    class Meta:
        model = Review
        fields = ["id", "task", "author", "rater", "label", "kind", "status", "score", "comment"]
        fields += ["comment_hidden", "submitted_at", "reopened_until", "decline_reason", "version_tag"]

    def get_label(self, review: Review) -> str:
        return compute_report_label(review.token)


@extend_schema_serializer(component_name="Revision")
class RevisionSerializer(SubmittedReviewSerializer):
    # The bound gives it the format int64, which generated clients rely on.
    number = serializers.IntegerField(min_value=0, max_value=BigIntegerField.MAX_BIGINT)
    rubric_version = serializers.IntegerField()
    levels = serializers.ListField(child=serializers.IntegerField())


class ReviewDetailSerializer(ReviewSerializer):
    revisions = serializers.SerializerMethodField()
    report_version = ReportVersionSerializer(
        source="version", allow_null=True, help_text="The one that its rater read."
    )

    class Meta(ReviewSerializer.Meta):
        fields = [*ReviewSerializer.Meta.fields, "revisions", "report_version"]

    @extend_schema_field(RevisionSerializer(many=True))
    def get_revisions(self, review: Review) -> Any:
        revisions = review.revisions.select_related("rubric").prefetch_related("answers").order_by("number")
        values = [get_revision_values(revision, get_revision_content(revision)) for revision in revisions]
        return RevisionSerializer(values, many=True).data


@extend_schema_serializer(component_name="NewRater")
class RaterReplaceSerializer(InputSerializer):
    rater = IdField()


@extend_schema_serializer(component_name="Voiding")
class ReviewVoidSerializer(InputSerializer):
    reason = serializers.CharField()


@extend_schema_serializer(component_name="ReviewReopening")
class ReviewReopenSerializer(InputSerializer):
    until = DeadlineField()


@extend_schema_serializer(component_name="Hiding")
class CommentVisibilitySerializer(InputSerializer):
    hidden = serializers.BooleanField()


class ReviewFilter(StrictFilterSet):
    status = ChoiceFilter(choices=Review.Status.choices, help_text="Without it, all but the cancelled.")
    author = IdFilter(field_name="report__authors")
    rater = IdFilter()
    undecided = StrictBooleanFilter(method="filter_undecided")

    def __init__(self, *args: Any, task: Task, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.task = task

    def filter_queryset(self, queryset: QuerySet[Review]) -> QuerySet[Review]:
        if not self.form.cleaned_data["status"]:
            queryset = queryset.exclude(status=Review.Status.CANCELLED)
        return super().filter_queryset(queryset)

    @extend_schema_field(
        serializers.BooleanField(
            default=False,
            help_text="Only ratings of replaced report versions, to keep or void before a release.",
        )
    )
    def filter_undecided(self, reviews: QuerySet[Review], name: str, value: bool) -> QuerySet[Review]:
        return reviews & get_undecided_ratings(self.task) if value else reviews


class TaskFilterBackend(DjangoFilterBackend):
    """Passes the view's `task` to the filter set."""

    def get_filterset_kwargs(self, request: Request, queryset: QuerySet, view: Any) -> dict[str, Any]:
        return {**super().get_filterset_kwargs(request, queryset, view), "task": view.task}


@extend_schema(tags=["reviews"])
class TaskReviewViewSet(BaseViewSet):
    queryset = Review.objects.none()
    filter_backends = [TaskFilterBackend]
    filterset_class = ReviewFilter

    @extend_schema(operation_id="list_reviews", responses=ReviewSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """Who rates whom, and what they handed in (staff)"""
        _access, self.task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        self.validate_query()
        reviews = self.filter_queryset(self.task.reviews.peer().order_by("pk"))
        if is_awaiting_proposal(self.task):
            reviews = reviews.none()
        # A large OFFSET is several times faster over ids than over whole rows.
        review_ids = self.get_page(reviews.values_list("pk", flat=True))
        page = (
            Review.objects.filter(pk__in=review_ids).select_related("rater").prefetch_author().order_by("pk")
        )
        return self.get_paginated_response(ReviewSerializer(page, many=True).data)


@extend_schema(tags=["reviews"])
class ReviewViewSet(BaseViewSet):
    lookup_url_kwarg = "review_id"

    @extend_schema(operation_id="read_review", responses=ReviewDetailSerializer)
    def retrieve(self, request: Request, review_id: int) -> Response:
        """One review, with each revision (staff)"""
        _access, review = get_review_for_staff(self.user, review_id)
        return Response(ReviewDetailSerializer(review).data)

    @extend_schema(request=RaterReplaceSerializer, responses=ReviewDetailSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="rater", url_name="review-rater")
    def replace_rater(self, request: Request, review_id: int) -> Response:
        """Give an unstarted review to another rater (instructors)

        Answers with the new review. If the new rater has the most reviews allowed, the two raters trade one.
        If-Match takes the `version_tag` of the task's allocation.
        """
        access, review = get_review_for_staff(self.user, review_id, roles=INSTRUCTOR_ROLES)
        rater = resolve_learners(access.course, self.validate_body(RaterReplaceSerializer))["rater"]
        replace_rater(
            task=review.task,
            review=review,
            rater=rater,
            actor=self.user,
            expected_version=self.expected_version,
        )
        new_review = review.report.reviews.peer().get(rater=rater)
        return Response(ReviewDetailSerializer(new_review).data)

    @extend_schema(request=ReviewVoidSerializer, responses=ReviewDetailSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="void", url_name="review-void")
    def void_review(self, request: Request, review_id: int) -> Response:
        """Set a review aside, so that it does not count (staff)"""
        _access, review = get_review_for_staff(self.user, review_id)
        body = self.validate_body(ReviewVoidSerializer)
        void_review(review, actor=self.user, expected_version=self.expected_version, **body)
        return Response(ReviewDetailSerializer(review).data)

    @extend_schema(responses=ReviewDetailSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="keep", url_name="review-keep")
    def keep_rating(self, request: Request, review_id: int) -> Response:
        """Let a rating of a replaced report version count (staff)"""
        _access, review = get_review_for_staff(self.user, review_id)
        keep_rating(review, actor=self.user, expected_version=self.expected_version)
        return Response(ReviewDetailSerializer(review).data)

    @extend_schema(responses=ReviewDetailSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="restore", url_name="review-restore")
    def restore_review(self, request: Request, review_id: int) -> Response:
        """Let a voided review count again (staff)"""
        _access, review = get_review_for_staff(self.user, review_id)
        restore_review(review, actor=self.user, expected_version=self.expected_version)
        return Response(ReviewDetailSerializer(review).data)

    @extend_schema(request=ReviewReopenSerializer, responses=ReviewDetailSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="reopen", url_name="review-reopen")
    def reopen_review(self, request: Request, review_id: int) -> Response:
        """Let the rater finish or correct a review (staff)"""
        _access, review = get_review_for_staff(self.user, review_id)
        body = self.validate_body(ReviewReopenSerializer)
        reopen_review(review, actor=self.user, expected_version=self.expected_version, **body)
        return Response(ReviewDetailSerializer(review).data)

    @extend_schema(
        request=CommentVisibilitySerializer, responses=ReviewDetailSerializer, parameters=[IF_MATCH]
    )
    @action(["post"], detail=True, url_path="hide", url_name="review-hide")
    def hide_comment(self, request: Request, review_id: int) -> Response:
        """Hide a review's comment from the author, or show it again (staff)"""
        _access, review = get_review_for_staff(self.user, review_id)
        body = self.validate_body(CommentVisibilitySerializer)
        set_comment_hidden(review, actor=self.user, expected_version=self.expected_version, **body)
        return Response(ReviewDetailSerializer(review).data)
