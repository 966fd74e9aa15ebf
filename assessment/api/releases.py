"""Releases, their previews, and the ranking."""

from collections import defaultdict
from typing import Any

from django.db.models import F
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.models import CourseGrade, Mark, Marksheet, Release
from assessment.permissions import (
    get_release_for_user,
)
from assessment.selectors.release_preview import (
    LearnerChanges,
    compute_release_preview,
    get_changed_member_ids,
    get_learner_changes,
)
from assessment.selectors.releases import get_latest_release
from assessment.services.releases import MAX_RELEASE_NOTE_LENGTH, get_release_error, release_marks
from courses.api.fields import (
    IdField,
)
from courses.api.pagination import PageQuerySerializer
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
    OutputSerializer,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.permissions import (
    INSTRUCTOR_ROLES,
    STAFF_ROLES,
    get_course_for_user,
)


class ReleasedTaskSerializer(ModelOutputSerializer):
    marksheet = serializers.IntegerField(source="pk")

    class Meta:
        model = Marksheet
        fields = ["task", "marksheet", "method", "is_graded", "weight", "lowest_points", "released_at"]


class ReleaseSerializer(ModelOutputSerializer):
    tasks = ReleasedTaskSerializer(many=True, source="marksheets")

    class Meta:
        model = Release
        fields = ["number", "at", "note", "credit_weight", "tasks"]
        extra_kwargs = {"at": {"source": "created_at"}}


class TaskPointsSerializer(OutputSerializer):
    task = serializers.IntegerField()
    status = serializers.ChoiceField(Mark.Status.values)
    points = serializers.FloatField(allow_null=True, help_text="0 if missing, null if excused or waiting.")


@extend_schema_serializer(component_name="Standing")
class CourseGradeSerializer(ModelOutputSerializer):
    member = MemberSummarySerializer()
    release = serializers.IntegerField(source="release.number")
    marks = TaskPointsSerializer(many=True)

    class Meta:
        model = CourseGrade
        fields = ["member", "release", "rank", "grade", "is_provisional", "task_average", "marks", "credit"]
        fields += ["reviews_owed", "reviews_done", "ability", "se"]
        fields += ["ability_rank", "ability_rank_low", "ability_rank_high"]
        extra_kwargs = {
            "reviews_owed": {"source": "required_review_count"},
            "reviews_done": {"source": "completed_review_count"},
        }


class PreviewedTaskSerializer(OutputSerializer):
    task = serializers.IntegerField(source="marksheet.task_id")
    marksheet = serializers.IntegerField(source="marksheet.pk")
    is_recomputed = serializers.BooleanField(source="marksheet.task.recompute_all")
    weight = serializers.FloatField(source="marksheet.weight")
    previous_weight = serializers.FloatField(
        source="previous_marksheet.weight", allow_null=True, help_text="Null on the task's first release."
    )
    points_change_count = serializers.IntegerField()
    comment_change_count = serializers.IntegerField(help_text="Learners whose visible comments change.")
    waiting_count = serializers.IntegerField(help_text="Reports that have no mark.")
    undecided_count = serializers.IntegerField(help_text="Ratings of replaced versions to keep or void.")
    lacks_staff_marks = serializers.BooleanField(
        help_text="Its marks are released for the first time without a staff mark to calibrate them."
    )
    outdated_staff_review_count = serializers.IntegerField(
        help_text="Reports replaced after staff marked them."
    )


class ReleasePreviewSerializer(OutputSerializer):
    version_tag = serializers.CharField(
        source="preview.version", help_text="Send it as If-Match when you release."
    )
    error = serializers.CharField(help_text="Why this release would be refused. Empty if it would not.")
    tasks = PreviewedTaskSerializer(many=True, source="preview.tasks")
    credit_weight = serializers.IntegerField(source="preview.credit_weight")
    is_feedback_only = serializers.BooleanField(
        source="preview.is_feedback_only", help_text="It releases no graded task, and keeps every grade."
    )
    grade_change_count = serializers.IntegerField(source="preview.grade_change_count")
    credit_change_count = serializers.IntegerField(source="preview.credit_change_count")
    rank_change_count = serializers.IntegerField(source="preview.rank_change_count")
    ability_change_count = serializers.IntegerField(source="preview.ability_change_count")


class TaskResultSerializer(OutputSerializer):
    status = serializers.ChoiceField(Mark.Status.values)
    points = serializers.FloatField(allow_null=True)
    mark = serializers.FloatField(allow_null=True)
    override_reason = serializers.CharField()
    scores = serializers.DictField(child=serializers.FloatField(), help_text="By review id.")
    comments = serializers.DictField(
        child=serializers.CharField(), help_text="The visible ones, by review id."
    )
    criterion_comments = serializers.DictField(
        child=serializers.DictField(child=serializers.CharField()),
        help_text="The visible ones, by review id and criterion id.",
    )


class TaskResultChangeSerializer(OutputSerializer):
    task = serializers.IntegerField()
    before = TaskResultSerializer(allow_null=True)
    after = TaskResultSerializer(allow_null=True)


class CourseResultSerializer(ModelOutputSerializer):
    class Meta:
        model = CourseGrade
        fields = ["grade", "rank", "credit", "task_average", "is_provisional", "reviews_owed", "reviews_done"]
        extra_kwargs = CourseGradeSerializer.Meta.extra_kwargs


class CourseResultChangeSerializer(OutputSerializer):
    before = CourseResultSerializer(allow_null=True)
    after = CourseResultSerializer(allow_null=True)


class LearnerChangesSerializer(OutputSerializer):
    member = MemberSummarySerializer()
    tasks = TaskResultChangeSerializer(many=True, help_text="Only the tasks whose result changes.")
    grade = CourseResultChangeSerializer(allow_null=True, help_text="Null if nothing in it changes.")

    def to_representation(self, changes: LearnerChanges) -> dict[str, Any]:
        tasks = [
            {"task": task_id, "before": change.before, "after": change.after}
            for task_id, change in changes.tasks
            if change
        ]
        return super().to_representation(changes._asdict() | {"tasks": tasks})


@extend_schema_serializer(component_name="NewRelease")
class ReleaseCreateSerializer(InputSerializer):
    marksheets = serializers.ListField(
        source="marksheet_ids",
        child=IdField(),
        max_length=1000,
        help_text="The ids of the marksheets that you checked. With none, only the grades are updated.",
    )
    note = serializers.CharField(max_length=MAX_RELEASE_NOTE_LENGTH, allow_blank=True, default="")


class PreviewQuerySerializer(InputSerializer):
    marksheets = serializers.CharField(
        default="", allow_blank=True, help_text="The ids to release, separated by commas. Without it, none."
    )

    def validate_marksheets(self, value: str) -> list[int]:
        return [IdField().run_validation(text) for text in value.split(",")] if value else []


class ChangesQuerySerializer(PreviewQuerySerializer, PageQuerySerializer):
    pass


class RankingQuerySerializer(PageQuerySerializer):
    release = IdField(required=False, help_text="Its number. Without it, the latest.")


@extend_schema(tags=["releases"])
class ReleaseViewSet(BaseViewSet):
    lookup_url_kwarg = "number"

    @extend_schema(operation_id="list_releases", responses=ReleaseSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """The releases, newest first (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        releases = course.releases.prefetch_related("marksheets").order_by("-number")
        return self.build_list_response(releases, ReleaseSerializer)

    @extend_schema(
        operation_id="release_marks",
        request=ReleaseCreateSerializer,
        responses={201: ReleaseSerializer},
        parameters=[IF_MATCH],
    )
    def create(self, request: Request, course_id: int) -> Response:
        """Show marks to learners, and freeze the grades (instructors)

        It is refused if a marksheet has changed since you read its id, or if it would differ from the preview
        whose `version_tag` is sent as If-Match. Repeating it makes no new release.
        """
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(ReleaseCreateSerializer)
        release = release_marks(course, actor=self.user, expected_version=self.expected_version, **body)
        return Response(ReleaseSerializer(release).data, status.HTTP_201_CREATED)

    @extend_schema(operation_id="read_release", responses=ReleaseSerializer)
    def retrieve(self, request: Request, course_id: int, number: int) -> Response:
        """One release (staff)"""
        _access, release = get_release_for_user(self.user, course_id, number, roles=STAFF_ROLES)
        return Response(ReleaseSerializer(release).data)

    @extend_schema(parameters=[PreviewQuerySerializer], responses=ReleasePreviewSerializer)
    @action(detail=False, url_path="preview", url_name="release-preview")
    def preview_release(self, request: Request, course_id: int) -> Response:
        """Count what a release of these marksheets would change (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        query = self.validate_query(PreviewQuerySerializer)
        preview = compute_release_preview(course, marksheet_ids=query["marksheets"])
        error = get_release_error(course, preview)
        return Response(ReleasePreviewSerializer({"preview": preview, "error": error}).data)

    @extend_schema(parameters=[ChangesQuerySerializer], responses=LearnerChangesSerializer(many=True))
    @action(detail=False, url_path="preview/changes", url_name="release-changes")
    def list_release_changes(self, request: Request, course_id: int) -> Response:
        """Each learner whose results a release of these marksheets would change (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        query = self.validate_query(ChangesQuerySerializer)
        preview = compute_release_preview(course, marksheet_ids=query["marksheets"])
        member_ids = self.get_page(get_changed_member_ids(preview, course.members.all()))
        changes = get_learner_changes(preview, member_ids)
        return self.get_paginated_response(LearnerChangesSerializer(changes, many=True).data)


@extend_schema(tags=["releases"])
class RankingViewSet(BaseViewSet):
    @extend_schema(parameters=[RankingQuerySerializer], responses=CourseGradeSerializer(many=True))
    @action(detail=False, url_path="ranking", url_name="ranking")
    def list_ranking(self, request: Request, course_id: int) -> Response:
        """Grades, ranks and each task's points, as released (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        number = self.validate_query(RankingQuerySerializer).get("release")
        if number is None:
            release = get_latest_release(course)
        else:
            _access, release = get_release_for_user(self.user, course_id, number, roles=STAFF_ROLES)
        grades = release.course_grades.all() if release else CourseGrade.objects.none()
        page = self.get_page(
            grades.select_related("member").order_by(F("rank").asc(nulls_last=True), "member")
        )
        if release:
            marks_by_member = _get_marks_by_member(release, [grade.member_id for grade in page])
            for grade in page:
                grade.marks = marks_by_member[grade.member_id]
        return self.get_paginated_response(CourseGradeSerializer(page, many=True).data)


def _get_marks_by_member(release: Release, member_ids: list[int]) -> defaultdict[int, list[Any]]:
    marks = Mark.objects.filter(
        marksheet__in=release.marksheets.filter(is_graded=True), member__in=member_ids
    )
    marks_by_member: defaultdict[int, list[Any]] = defaultdict(list)
    for mark in marks.values("member", "status", "points", task=F("marksheet__task")).order_by("task"):
        marks_by_member[mark["member"]].append(mark)
    return marks_by_member
