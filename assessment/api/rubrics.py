"""A task's rubric: reading, replacing, reusing, importing and exporting it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.exports import TableQuerySerializer
from assessment.models import Rubric
from assessment.permissions import get_rubric_source_tasks, get_rubric_task_for_user, get_task_for_user
from assessment.selectors.rubric_points import compute_total_points
from assessment.selectors.rubric_sources import annotate_current_criteria, get_reusable_criteria
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from assessment.services.rubric_files import export_rubric, preview_rubric_import
from assessment.services.rubric_rules import (
    CRITERION_WEIGHT_RANGE,
    MAX_CRITERION_COUNT,
    MAX_CRITERION_TITLE_LENGTH,
    MAX_DESCRIPTION_LENGTH,
    MAX_LEVEL_COUNT,
    MAX_LEVEL_LABEL_LENGTH,
    MAX_LEVEL_POINTS,
    MAX_REQUIRED_COMMENT_LENGTH,
    MIN_LEVEL_COUNT,
)
from assessment.services.rubrics import set_rubric
from courses.api.fields import IdField, NumberField, StringListField
from courses.api.serializers import InputSerializer, OutputSerializer
from courses.api.viewsets import BaseViewSet
from courses.permissions import INSTRUCTOR_ROLES, PARTICIPANT_ROLES, STAFF_ROLES


class LevelSerializer(InputSerializer):
    label = serializers.CharField(max_length=MAX_LEVEL_LABEL_LENGTH)  # type: ignore[assignment]
    description = serializers.CharField(max_length=MAX_DESCRIPTION_LENGTH, allow_blank=True, default="")
    points = NumberField(
        min_value=0,
        max_value=MAX_LEVEL_POINTS,
        allow_null=True,
        default=None,
        help_text="On every level of the rubric or on none. They must increase.",
    )


class CriterionSerializer(InputSerializer):
    id = IdField(
        allow_null=True,
        default=None,
        help_text="Stays the same across versions. Omit it for a new criterion.",
    )
    title = serializers.CharField(max_length=MAX_CRITERION_TITLE_LENGTH)
    description = serializers.CharField(max_length=MAX_DESCRIPTION_LENGTH, allow_blank=True, default="")
    weight = NumberField(
        min_value=CRITERION_WEIGHT_RANGE[0],
        max_value=CRITERION_WEIGHT_RANGE[1],
        default=1.0,
        help_text="Multiplies the levels' points, if they have any.",
    )
    min_comment_length = serializers.IntegerField(
        min_value=0,
        max_value=MAX_REQUIRED_COMMENT_LENGTH,
        default=0,
        help_text="0 makes the comment optional.",
    )
    levels = serializers.ListField(
        child=LevelSerializer(),
        max_length=MAX_LEVEL_COUNT,
        help_text="From the lowest to the highest. Empty for a question, which has no score.",
    )

    def validate_levels(self, levels: list[Any]) -> list[Any]:
        if 0 < len(levels) < MIN_LEVEL_COUNT:
            raise serializers.ValidationError(_("Give at least 2 levels, or none for a question."))
        return levels


class RubricSerializer(OutputSerializer):
    version = serializers.IntegerField()
    criteria = CriterionSerializer(many=True)
    total_points = serializers.SerializerMethodField(help_text="Null unless the levels have points.")

    def get_total_points(self, rubric: Rubric) -> float | None:
        return round(compute_total_points(get_criteria(rubric)), 4) or None


@extend_schema_serializer(component_name="NewRubric")
class RubricUpdateSerializer(InputSerializer):
    criteria = serializers.ListField(
        child=CriterionSerializer(), min_length=1, max_length=MAX_CRITERION_COUNT
    )
    based_on = IdField(
        required=False, help_text="The version that you edited. A newer one is then not replaced."
    )


class RubricSourceSerializer(OutputSerializer):
    task = serializers.IntegerField(source="pk")
    title = serializers.CharField()
    course = serializers.IntegerField(source="course_id")
    course_title = serializers.CharField(source="course.title")
    criteria = CriterionSerializer(many=True, source="current_criteria")


class RubricReuseSerializer(InputSerializer):
    task = IdField(help_text="Another task, of any course in which you are staff.")
    based_on = IdField(required=False, help_text="The version to replace. A newer one is then not replaced.")


class RubricUploadSerializer(InputSerializer):
    file = serializers.FileField(help_text="CSV, TSV, XLSX or ODS: a grid, a Canvas rubric or an export.")


class RubricPreviewSerializer(OutputSerializer):
    criteria = CriterionSerializer(many=True)
    notices = StringListField(help_text="What was assumed or left out.")
    error = serializers.CharField(help_text="Why these criteria cannot be saved as they are. Usually empty.")


@extend_schema(tags=["rubrics"])
class RubricViewSet(BaseViewSet):
    @extend_schema(responses=RubricSerializer)
    @action(detail=False, url_path="rubric", url_name="rubric")
    def read_rubric(self, request: Request, task_id: int) -> Response:
        """What raters are asked

        A task with uploaded ratings has no rubric.
        """
        _access, task = get_rubric_task_for_user(self.user, task_id, roles=PARTICIPANT_ROLES)
        return Response(RubricSerializer(get_current_rubric(task)).data)

    @extend_schema(request=RubricUpdateSerializer, responses=RubricSerializer)
    @read_rubric.mapping.put
    def set_rubric(self, request: Request, task_id: int) -> Response:
        """Replace the rubric (instructors)

        Levels with points set the task's `lowest_points`. Once reviews have been started, only the wording
        and the comment lengths can change, and questions can be appended.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(RubricUpdateSerializer)
        criteria = get_criteria(Rubric(criteria=body["criteria"]))
        rubric = set_rubric(
            task=task, criteria=criteria, expected_version=body.get("based_on"), actor=self.user
        )
        return Response(RubricSerializer(rubric).data)

    @extend_schema(responses=RubricSourceSerializer(many=True))
    @action(detail=False, url_path="rubric/sources", url_name="rubric-sources")
    def list_rubric_sources(self, request: Request, task_id: int) -> Response:
        """The other tasks whose rubrics you can reuse, newest first (instructors)"""
        _access, task = get_rubric_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        sources = annotate_current_criteria(get_rubric_source_tasks(self.user, target=task))
        return self.build_list_response(sources.order_by("-pk"), RubricSourceSerializer)

    @extend_schema(request=RubricReuseSerializer, responses=RubricSerializer)
    @action(["post"], detail=False, url_path="rubric/reuse", url_name="rubric-reuse")
    def reuse_rubric(self, request: Request, task_id: int) -> Response:
        """Replace the rubric with a copy of another task's (instructors)"""
        _access, task = get_rubric_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(RubricReuseSerializer)
        source = get_object_or_404(get_rubric_source_tasks(self.user, target=task), pk=body["task"])
        criteria = get_reusable_criteria(source)
        rubric = set_rubric(
            task=task, criteria=criteria, expected_version=body.get("based_on"), actor=self.user
        )
        return Response(RubricSerializer(rubric).data)

    @extend_schema(request=RubricUploadSerializer, responses=RubricPreviewSerializer)
    @action(
        ["post"],
        detail=False,
        url_path="rubric/preview",
        url_name="rubric-preview",
        parser_classes=[MultiPartParser],
    )
    def preview_rubric(self, request: Request, task_id: int) -> Response:
        """Read a rubric from a spreadsheet (instructors)

        Nothing is stored. Check the `criteria`, then send them to replace the rubric.
        """
        get_rubric_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        preview = preview_rubric_import(**self.validate_body(RubricUploadSerializer))
        return Response(RubricPreviewSerializer(preview).data)

    @extend_schema(parameters=[TableQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=False, url_path="rubric/export", url_name="rubric-export")
    def export_rubric(self, request: Request, task_id: int) -> HttpResponse:
        """The rubric as CSV or XLSX, which imports back unchanged (staff)"""
        _access, task = get_rubric_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        query = self.validate_query(TableQuerySerializer)
        return export_rubric(task, file_format=query["format"]).build_response()
