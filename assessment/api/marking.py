"""Staff reviews: the marking queue, claims, drafts and submissions."""

from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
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
    get_revision_values,
)
from assessment.models import Report, Review
from assessment.permissions import get_report_to_mark, get_task_for_user
from assessment.selectors.answers import get_revision_content
from assessment.selectors.marking_queue import MarkingQueue
from assessment.selectors.reviews import get_draft_version_values
from assessment.selectors.staff_reviews import (
    MarkingStatus,
    RaterAnswers,
    get_class_shifts,
    get_marking_state,
    get_marking_states,
    get_rater_answers,
    get_report_for_marker,
    get_review_history,
)
from assessment.services.staff_reviews import (
    claim_next_report,
    claim_report,
    get_or_create_staff_review,
    get_staff_review_error,
    release_claim,
    save_staff_draft,
    submit_staff_review,
)
from courses.api.fields import IdField
from courses.api.pagination import PageQuerySerializer
from courses.api.serializers import InputSerializer, MemberSummarySerializer, OutputSerializer, build_api_url
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.models import Member
from courses.permissions import STAFF_ROLES, CourseAccess
from courses.utils.versions import compute_version


class BaseMarkingSerializer(OutputSerializer):
    id = serializers.IntegerField(source="state.report_id", help_text="The report's id in these routes.")
    label = serializers.CharField(source="state.label", help_text="What to call the report.")  # type: ignore[assignment]
    status = serializers.ChoiceField(MarkingStatus.values, source="state.status")
    claimed_by = MemberSummarySerializer(source="state.claimed_by", allow_null=True)
    claimed_until = serializers.DateTimeField(source="state.claimed_until", allow_null=True)
    marked_by = MemberSummarySerializer(
        source="state.marked_by", allow_null=True, help_text="Null also for a plain number."
    )


class MarkingQueueEntrySerializer(BaseMarkingSerializer):
    is_suggested = serializers.BooleanField(help_text="In the sample that calibrates the class.")
    is_unrated = serializers.BooleanField(help_text="It has no mark unless staff give one.")
    class_shift = serializers.FloatField(
        allow_null=True, help_text="How far its staff mark moved the task's mean, in points out of 100."
    )


@extend_schema_serializer(component_name="RaterAnswers")
class RaterAnswersSerializer(SubmittedReviewSerializer):
    rater = MemberSummarySerializer()
    is_staff = serializers.BooleanField()


class StaffReviewSerializer(BaseMarkingSerializer):
    report = DisplayedReportSerializer()
    why_not_writable = serializers.CharField(source="write_error", help_text="Empty while you may write.")
    revision = serializers.IntegerField(help_text="How often you have submitted your review.")
    version_tag = serializers.CharField(help_text="Send it back as If-Match.")
    draft = ReviewContentSerializer(allow_null=True)
    history = SubmittedReviewSerializer(many=True, help_text="Your submissions, newest first.")
    authors = MemberSummarySerializer(many=True, allow_null=True, help_text="Null until you have submitted.")
    reviews = RaterAnswersSerializer(many=True, allow_null=True, help_text="Null until you have submitted.")


class ClaimSerializer(InputSerializer):
    take_over = serializers.BooleanField(
        default=False, help_text="Replace another marker's claim or staff mark. Their draft is kept."
    )


class ClaimNextSerializer(InputSerializer):
    after = IdField(required=False, help_text="The report that you have marked or skip.")


@extend_schema(tags=["marking"])
class MarkingViewSet(BaseViewSet):
    lookup_url_kwarg = "report_id"

    @extend_schema(operation_id="list_marking_queue", responses=MarkingQueueEntrySerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """The reports to mark, without authors or peers' scores (staff)

        Suggested and unrated reports come first.
        """
        access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        self.validate_query(PageQuerySerializer)
        queue = MarkingQueue(task)
        shifts = {shift.report_id: shift.points for shift in get_class_shifts(task)}
        entries = [
            {
                "state": state,
                "is_suggested": state.report_id in queue.suggested_ids,
                "is_unrated": state.report_id in queue.unrated_ids,
                "class_shift": shifts.get(state.report_id),
            }
            for state in get_marking_states(
                self.get_page(queue.required_ids + queue.optional_ids), access.member
            )
        ]
        return self.get_paginated_response(MarkingQueueEntrySerializer(entries, many=True).data)

    @extend_schema(request=ClaimNextSerializer, responses={200: StaffReviewSerializer, 204: None})
    @action(["post"], detail=False, url_path="next", url_name="marking-next")
    def claim_next_report(self, request: Request, task_id: int) -> Response:
        """Claim the next report that nobody is marking (staff)

        The status is 204 if none is left in the list that contains `after`.
        """
        access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        current_id = self.validate_body(ClaimNextSerializer).get("after")
        current = None if current_id is None else get_report_to_mark(task, current_id)
        report = claim_next_report(MarkingQueue(task), marker=access.member, current=current)
        if report is None:
            return Response(status=status.HTTP_204_NO_CONTENT)
        return Response(_serialize_staff_review(report, access.member))

    @extend_schema(operation_id="read_staff_review", responses=StaffReviewSerializer)
    def retrieve(self, request: Request, task_id: int, report_id: int) -> Response:
        """One report to mark, and your review of it (staff)"""
        access, report = self._get_report(task_id, report_id)
        return Response(_serialize_staff_review(report, access.member))

    @extend_schema(
        operation_id="submit_staff_review",
        request=ReviewSubmitSerializer,
        responses=StaffReviewSerializer,
        parameters=[IF_MATCH],
    )
    def update(self, request: Request, task_id: int, report_id: int) -> Response:
        """Mark a report with the rubric (staff)

        It sets the staff mark. The learner sees the levels and comments after the next release.
        """
        access, report = self._get_report(task_id, report_id)
        body = self.validate_body(ReviewSubmitSerializer)
        with transaction.atomic():
            review = get_or_create_staff_review(report, marker=access.member)
            submit_staff_review(review=review, expected_version=self.expected_version, **body)
        return Response(_serialize_staff_review(report, access.member))

    @extend_schema(request=ReviewDraftSerializer, responses=StaffReviewSerializer, parameters=[IF_MATCH])
    @action(["put"], detail=True, url_path="draft", url_name="marking-draft")
    def save_staff_draft(self, request: Request, task_id: int, report_id: int) -> Response:
        """Keep an unfinished staff review, and renew your claim (staff)"""
        access, report = self._get_report(task_id, report_id)
        body = self.validate_body(ReviewDraftSerializer)
        with transaction.atomic():
            review = get_or_create_staff_review(report, marker=access.member)
            save_staff_draft(review=review, expected_version=self.expected_version, **body)
        return Response(_serialize_staff_review(report, access.member))

    @extend_schema(request=ClaimSerializer, responses=StaffReviewSerializer)
    @action(["put"], detail=True, url_path="claim", url_name="marking-claim")
    def claim_report(self, request: Request, task_id: int, report_id: int) -> Response:
        """Reserve a report for 30 minutes (staff)"""
        access, report = self._get_report(task_id, report_id)
        claim_report(report, marker=access.member, **self.validate_body(ClaimSerializer))
        return Response(_serialize_staff_review(report, access.member))

    @extend_schema(responses={204: None})
    @claim_report.mapping.delete
    def release_claim(self, request: Request, task_id: int, report_id: int) -> Response:
        """Let others mark a report that you claimed (staff)"""
        access, report = self._get_report(task_id, report_id)
        release_claim(report, marker=access.member)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _get_report(self, task_id: int, report_id: int) -> tuple[CourseAccess, Report]:
        access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return access, get_report_to_mark(task, report_id)


def _get_rater_answer_values(row: RaterAnswers) -> dict[str, Any]:
    values = get_revision_values(row.revision, get_revision_content(row.revision))
    return values | {"rater": row.review.rater, "is_staff": row.is_staff}


def _serialize_staff_review(report: Report, marker: Member | None) -> dict[str, Any]:
    state = get_marking_state(report, marker)
    review = state.review
    values = {
        "state": state,
        "report": get_report_for_marker(
            report, review, build_file_url=lambda pk: build_api_url("api-report-file", pk)
        ),
        "write_error": get_staff_review_error(report, marker) or state.conflict,
        "revision": review.revision if review else 0,
        "version_tag": compute_version(get_draft_version_values(review or Review())),
        "draft": review and get_draft_values(review),
        "history": [_get_rater_answer_values(row) for row in get_review_history(review)] if review else [],
        "authors": None,
        "reviews": None,
    }
    if state.is_revealed:
        values["authors"] = report.authors.order_by("name")
        values["reviews"] = [_get_rater_answer_values(row) for row in get_rater_answers(report)]
    return StaffReviewSerializer(values).data
