"""Marks, their moderation, and the estimates for raters."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.jobs import JobSerializer
from assessment.api.reports import ReportDetailSerializer, serialize_report_detail
from assessment.models import Estimate, Mark, Task
from assessment.permissions import (
    get_learner_or_404,
    get_task_for_user,
)
from assessment.selectors.marks import get_latest_analysis_run, get_marksheet_status, get_task_statistics
from assessment.selectors.moderation import (
    get_crossing_probability,
    get_moderation_queue,
    parse_grade_boundaries,
)
from assessment.services.moderation import (
    override_points,
    recompute_released_marks,
    remove_override,
    set_staff_mark,
)
from courses.api.fields import (
    IdField,
    MessageListField,
    NumberField,
)
from courses.api.pagination import PageQuerySerializer
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
    OutputSerializer,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.exceptions import ActionError
from courses.permissions import (
    INSTRUCTOR_ROLES,
    STAFF_ROLES,
    get_course_for_user,
)


class TaskStatisticsSerializer(OutputSerializer):
    """From the latest analysis. Staff marks are compared with the peers' before calibration."""

    reliability = serializers.FloatField(allow_null=True, help_text="From 0 to 1.")
    staff_count = serializers.IntegerField(help_text="Reports that both staff and peers marked.")
    staff_mean_difference = serializers.FloatField(
        allow_null=True, help_text="Staff minus peers, on the task's scale."
    )
    staff_rmse = serializers.FloatField(allow_null=True)
    staff_correlation = serializers.FloatField(allow_null=True)


class MarksheetSerializer(OutputSerializer):
    id = serializers.IntegerField(
        allow_null=True, help_text="What a release names. Null until there are marks."
    )
    is_current = serializers.BooleanField(help_text="False while the marks wait to be computed again.")
    computed_at = serializers.DateTimeField(allow_null=True)
    released_at = serializers.DateTimeField(allow_null=True)
    rule = serializers.CharField(help_text="How a mark becomes points.")
    warnings = MessageListField()
    statistics = TaskStatisticsSerializer(allow_null=True)
    job = JobSerializer(allow_null=True, help_text="The marking job, if it waits, runs or has failed.")


class UsedRatingSerializer(OutputSerializer):
    review = serializers.IntegerField()
    score = serializers.FloatField()
    corrected = serializers.FloatField(allow_null=True)
    weight = serializers.FloatField(allow_null=True)

    def to_representation(self, values: list[Any]) -> dict[str, Any]:
        return dict(zip(self.fields, values, strict=True))


class MarkSerializer(ModelOutputSerializer):
    """`points` are out of 100: 0 if missing, null if excused or waiting. The rest is on the task's scale."""

    member = MemberSummarySerializer()
    mark = serializers.FloatField(source="report_mark.mark", allow_null=True)
    low = serializers.FloatField(source="report_mark.low", allow_null=True)
    high = serializers.FloatField(source="report_mark.high", allow_null=True)
    mean = serializers.FloatField(source="report_mark.mean", allow_null=True)
    median = serializers.FloatField(source="report_mark.median", allow_null=True)
    adaptive = serializers.FloatField(source="report_mark.adaptive", allow_null=True)
    staff_score = serializers.FloatField(source="report_mark.staff_score", allow_null=True)
    calibration = serializers.FloatField(source="report_mark.calibration", allow_null=True)
    ratings = UsedRatingSerializer(source="report_mark_or_empty.ratings", many=True)
    crossing_probability = serializers.FloatField(
        allow_null=True, help_text="That a staff mark would change the grade. Null without `boundaries`."
    )

    class Meta:
        model = Mark
        fields = ["member", "status", "points", "override_reason", "mark", "low", "high", "mean", "median"]
        fields += ["adaptive", "staff_score", "calibration", "ratings", "reviews_owed", "reviews_done"]
        fields += ["crossing_probability"]
        extra_kwargs = {
            "reviews_owed": {"source": "required_review_count"},
            "reviews_done": {"source": "completed_review_count"},
        }


class RaterSerializer(ModelOutputSerializer):
    member = MemberSummarySerializer()
    flags = serializers.SerializerMethodField()
    severity_scale = serializers.ListField(
        source="analysis_run.severity_scale",
        child=serializers.FloatField(),
        allow_null=True,
        help_text="The lowest and highest score of the scale on which `severity_points` is added.",
    )

    class Meta:
        model = Estimate
        fields = ["member", "ratings_given", "severity", "severity_se", "consistency", "consistency_se"]
        fields += ["variance", "signed_variance", "flags"]
        fields += ["severity_points", "severity_points_se", "severity_scale"]
        extra_kwargs = {"ratings_given": {"source": "given_rating_count"}}

    def get_flags(self, estimate: Estimate) -> list[str]:
        return estimate.flags.split()


class MarkQuerySerializer(PageQuerySerializer):
    member = IdField(required=False)
    to_check = serializers.BooleanField(
        default=False, help_text="Only reports without a staff mark, those that most need one first."
    )
    boundaries = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="The lowest mark of each grade, separated by spaces. `to_check` lists the closest first.",
    )


class StaffMarkSerializer(InputSerializer):
    score = NumberField(help_text="On the task's scale.")


@extend_schema_serializer(component_name="NewOverride")
class OverrideCreateSerializer(InputSerializer):
    points = NumberField(min_value=0, max_value=100)
    reason = serializers.CharField()


@extend_schema_serializer(component_name="Recomputing")
class MarkRecomputeSerializer(InputSerializer):
    wanted = serializers.BooleanField(source="enabled", help_text="False takes the request back.")


@extend_schema(tags=["marks"])
class MarkViewSet(BaseViewSet):
    @extend_schema(
        operation_id="list_marks", parameters=[MarkQuerySerializer], responses=MarkSerializer(many=True)
    )
    def list(self, request: Request, task_id: int) -> Response:
        """A task's latest marks, released or not (staff)

        Empty until the task is closed and marked. The released points are in the ranking.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        query = self.validate_query(MarkQuerySerializer)
        try:
            boundaries = parse_grade_boundaries(query["boundaries"], task)
        except ActionError as error:
            raise serializers.ValidationError({"boundaries": [str(error)]}) from error
        marksheet = get_marksheet_status(task).marksheet
        if marksheet is None:
            marks = Mark.objects.none().order_by("member")
        elif query["to_check"]:
            marks = get_moderation_queue(marksheet, boundaries=boundaries)
        else:
            marks = marksheet.marks.filter(member__withdrawn_at=None).order_by("member")
        if "member" in query:
            marks = marks.filter(member=query["member"])
        page = self.get_page(marks.select_related("member", "report_mark"))
        for mark in page:
            mark.crossing_probability = (
                get_crossing_probability(mark, task, boundaries) if boundaries else None
            )
        return self.get_paginated_response(MarkSerializer(page, many=True).data)

    @extend_schema(request=MarkRecomputeSerializer, responses=MarksheetSerializer)
    @action(["post"], detail=False, url_path="recompute", url_name="recompute")
    def recompute_marks(self, request: Request, task_id: int) -> Response:
        """Work out every mark of a released task afresh, for the next release (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        recompute_released_marks(task, actor=self.user, **self.validate_body(MarkRecomputeSerializer))
        return Response(_serialize_marksheet(task))


@extend_schema(tags=["marks"])
class MarksheetViewSet(BaseViewSet):
    @extend_schema(responses=MarksheetSerializer)
    @action(detail=False, url_path="marksheet", url_name="marksheet")
    def read_marksheet(self, request: Request, task_id: int) -> Response:
        """Whether a task's marks are computed, up to date and released (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return Response(_serialize_marksheet(task))


@extend_schema(tags=["marks"])
class ModerationViewSet(BaseViewSet):
    lookup_url_kwarg = "member_id"

    @extend_schema(request=StaffMarkSerializer, responses=ReportDetailSerializer, parameters=[IF_MATCH])
    @action(["put"], detail=True, url_path="staff-mark", url_name="staff-mark")
    def set_staff_mark(self, request: Request, task_id: int, member_id: int) -> Response:
        """Mark a report yourself (staff)

        It replaces the peers' mark and, until the task is released, calibrates the rest of the class.
        It is refused for a learner who is excused or whose points are overridden.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        author = get_learner_or_404(task, member_id)
        body = self.validate_body(StaffMarkSerializer)
        set_staff_mark(task, author=author, actor=self.user, expected_version=self.expected_version, **body)
        return Response(serialize_report_detail(task, author))

    @extend_schema(responses={204: None}, parameters=[IF_MATCH])
    @set_staff_mark.mapping.delete
    def remove_staff_mark(self, request: Request, task_id: int, member_id: int) -> Response:
        """Go back to the peers' mark (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        author = get_learner_or_404(task, member_id)
        set_staff_mark(
            task, author=author, score=None, actor=self.user, expected_version=self.expected_version
        )
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=OverrideCreateSerializer, responses=ReportDetailSerializer, parameters=[IF_MATCH])
    @action(["put"], detail=True, url_path="override", url_name="override")
    def override_points(self, request: Request, task_id: int, member_id: int) -> Response:
        """Set a learner's points, with a reason that they see (instructors)

        Nobody else's mark moves.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        author = get_learner_or_404(task, member_id)
        body = self.validate_body(OverrideCreateSerializer)
        override_points(task, author=author, actor=self.user, expected_version=self.expected_version, **body)
        return Response(serialize_report_detail(task, author))

    @extend_schema(responses={204: None}, parameters=[IF_MATCH])
    @override_points.mapping.delete
    def remove_override(self, request: Request, task_id: int, member_id: int) -> Response:
        """Take an override away (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        author = get_learner_or_404(task, member_id)
        remove_override(task, author=author, actor=self.user, expected_version=self.expected_version)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["marks"])
class RaterViewSet(BaseViewSet):
    @extend_schema(operation_id="list_raters", responses=RaterSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """Each rater's severity, consistency and flags (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        analysis_run = get_latest_analysis_run(course)
        estimates = analysis_run.estimates.all() if analysis_run else Estimate.objects.none()
        raters = estimates.exclude(given_rating_count=0).select_related("member").order_by("member")
        return self.build_list_response(raters, RaterSerializer)


def _serialize_marksheet(task: Task) -> dict[str, Any]:
    marksheet_status = get_marksheet_status(task)
    marksheet = marksheet_status.marksheet
    analysis_run = get_latest_analysis_run(task.course) if marksheet else None
    values = {
        **vars(marksheet_status),
        "id": marksheet and marksheet.pk,
        "computed_at": marksheet and marksheet.created_at,
        "released_at": marksheet and marksheet.released_at,
        "warnings": analysis_run.summary.get("warnings", []) if analysis_run else [],
        "statistics": get_task_statistics(analysis_run, task),
    }
    return MarksheetSerializer(values).data
