"""Exemplars as staff manage them."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.reports import ReportVersionSerializer
from assessment.api.review_content import AnswerSerializer
from assessment.models import Exemplar
from assessment.permissions import get_exemplar_for_user, get_task_for_user
from assessment.selectors.exemplars import (
    ClassComparison,
    get_class_comparisons,
    get_exemplar_progress,
    get_exemplar_version_values,
    get_exemplar_work,
    get_staff_content,
)
from assessment.services.exemplars import create_exemplar, delete_exemplar, update_exemplar
from assessment.services.report_files import read_upload
from assessment.services.reports import MAX_REPORT_LENGTH
from assessment.services.review_content import MAX_COMMENT_LENGTH
from assessment.services.rubric_rules import MAX_CRITERION_COUNT
from courses.api.fields import IdField, RawTextField, VersionTagField
from courses.api.parsers import JsonParser, parse_json
from courses.api.serializers import InputSerializer, MemberSummarySerializer, OutputSerializer
from courses.api.viewsets import IDEMPOTENCY_KEY, IF_MATCH, BaseViewSet
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES


class LevelCountsSerializer(OutputSerializer):
    criterion = serializers.IntegerField()
    counts = serializers.ListField(child=serializers.IntegerField(), help_text="Per level, lowest first.")


class ExemplarSerializer(OutputSerializer):
    id = serializers.IntegerField(source="exemplar.pk")
    task = serializers.IntegerField(source="exemplar.report.task_id")
    title = serializers.CharField(source="exemplar.title")
    work = ReportVersionSerializer()
    answers = AnswerSerializer(source="content.answers", many=True)
    comment = serializers.CharField(source="content.comment")
    staff_score = serializers.FloatField(
        source="exemplar.staff_score",
        allow_null=True,
        help_text="Null if the rubric has changed. Learners then do not see it until you rate it again.",
    )
    attempt_count = serializers.IntegerField(help_text="Of first attempts, like the next two.")
    mean_score = serializers.FloatField(allow_null=True)
    level_counts = LevelCountsSerializer(many=True)
    version_tag = VersionTagField(get_exemplar_version_values, source="exemplar")


class AnswerListField(serializers.ListField):
    """Also accepts the list as a JSON string, which is how a multipart request carries it."""

    child = AnswerSerializer()

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(parse_json(data) if isinstance(data, str) else data)


class ExemplarInputSerializer(InputSerializer):
    """Markdown text, a file or both, with staff's level and reason for each criterion."""

    title = serializers.CharField()
    text = RawTextField(limit=MAX_REPORT_LENGTH)
    file = serializers.FileField(required=False)
    answers = AnswerListField(max_length=MAX_CRITERION_COUNT)
    comment = RawTextField(limit=MAX_COMMENT_LENGTH)
    rubric_version = IdField(
        required=False, help_text="The rubric that you saw. If it has changed, you are told."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        rating = {name: attrs.pop(name, None) for name in ("answers", "comment", "rubric_version")}
        upload = read_upload(attrs.pop("file", None))
        return attrs | {"rating": rating, "upload": upload}


class ExemplarUpdateSerializer(ExemplarInputSerializer):
    keep_file = serializers.BooleanField(default=True, help_text="Keep the stored file unless you send one.")


class ExemplarProgressSerializer(OutputSerializer):
    member = MemberSummarySerializer(source="*")
    rated_count = serializers.IntegerField()
    mean_difference = serializers.FloatField(allow_null=True, help_text="First scores minus staff's.")


@extend_schema(tags=["exemplars"])
class TaskExemplarViewSet(BaseViewSet):
    parser_classes = [JsonParser, MultiPartParser]

    @extend_schema(operation_id="list_exemplars", responses=ExemplarSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """A task's exemplars, and how the class's first attempts compare (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return self.build_list_response([*map(_get_values, get_class_comparisons(task))], ExemplarSerializer)

    @extend_schema(
        operation_id="create_exemplar",
        request=ExemplarInputSerializer,
        responses={201: ExemplarSerializer},
        parameters=[IDEMPOTENCY_KEY],
    )
    def create(self, request: Request, task_id: int) -> Response:
        """Add an exemplar (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        exemplar = create_exemplar(task=task, actor=self.user, **self.validate_body(ExemplarInputSerializer))
        return Response(_serialize_exemplar(exemplar), status=201)

    @extend_schema(responses=ExemplarProgressSerializer(many=True))
    @action(detail=False, url_path="progress", url_name="exemplar-progress")
    def list_exemplar_progress(self, request: Request, task_id: int) -> Response:
        """How many exemplars each learner has rated (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return self.build_list_response(
            get_exemplar_progress(task).order_by("pk"), ExemplarProgressSerializer
        )


@extend_schema(tags=["exemplars"])
class ExemplarViewSet(BaseViewSet):
    lookup_url_kwarg = "exemplar_id"
    parser_classes = [JsonParser, MultiPartParser]

    @extend_schema(operation_id="read_exemplar", responses=ExemplarSerializer)
    def retrieve(self, request: Request, exemplar_id: int) -> Response:
        """One exemplar (staff)"""
        _access, exemplar = get_exemplar_for_user(self.user, exemplar_id, roles=STAFF_ROLES)
        return Response(_serialize_exemplar(exemplar))

    @extend_schema(
        operation_id="update_exemplar",
        request=ExemplarUpdateSerializer,
        responses=ExemplarSerializer,
        parameters=[IF_MATCH],
    )
    def update(self, request: Request, exemplar_id: int) -> Response:
        """Replace an exemplar (staff)

        Its text and file cannot change once a learner has started to rate it.
        """
        _access, exemplar = get_exemplar_for_user(self.user, exemplar_id, roles=STAFF_ROLES)
        body = self.validate_body(ExemplarUpdateSerializer)
        update_exemplar(exemplar=exemplar, actor=self.user, expected_version=self.expected_version, **body)
        return Response(_serialize_exemplar(exemplar))

    @extend_schema(operation_id="delete_exemplar", responses={204: None})
    def destroy(self, request: Request, exemplar_id: int) -> Response:
        """Delete an exemplar and every attempt at it (instructors)"""
        _access, exemplar = get_exemplar_for_user(self.user, exemplar_id, roles=INSTRUCTOR_ROLES)
        delete_exemplar(exemplar=exemplar, actor=self.user)
        return Response(status=204)


def _serialize_exemplar(exemplar: Exemplar) -> dict[str, Any]:
    (comparison,) = get_class_comparisons(exemplar.report.task, pk=exemplar.pk)
    return ExemplarSerializer(_get_values(comparison)).data


def _get_values(comparison: ClassComparison) -> dict[str, Any]:
    level_counts = [
        {
            "criterion": tally.staff_answer.criterion.id,
            "counts": [count for _level, count in tally.level_counts],
        }
        for tally in comparison.criteria
    ]
    return vars(comparison) | {
        "work": get_exemplar_work(comparison.exemplar),
        "content": get_staff_content(comparison.exemplar),
        "level_counts": level_counts,
    }
