"""A task's ratings by criterion, for staff."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.permissions import get_task_for_user
from assessment.selectors.criterion_statistics import TaskCriterionStatistics, compute_criterion_statistics
from courses.api.serializers import MemberSummarySerializer, OutputSerializer
from courses.api.viewsets import BaseViewSet
from courses.permissions import STAFF_ROLES


class LevelCountSerializer(OutputSerializer):
    level = serializers.IntegerField(source="level.number", help_text="From 1, the lowest.")
    label = serializers.CharField(source="level.label")  # type: ignore[assignment]
    points = serializers.FloatField(source="level.points", allow_null=True)
    count = serializers.IntegerField(help_text="The ratings that gave it.")


class CriterionStatisticsSerializer(OutputSerializer):
    id = serializers.IntegerField(source="criterion.id")
    title = serializers.CharField(source="criterion.title")
    levels = LevelCountSerializer(many=True)
    rating_count = serializers.IntegerField()
    mean_percent = serializers.FloatField(
        allow_null=True, help_text="0 is the lowest level, 100 the highest."
    )
    pair_count = serializers.IntegerField(help_text="Pairs of ratings of the same report.")
    disagreement_percent = serializers.FloatField(
        allow_null=True, help_text="The mean absolute difference within a pair, on that scale."
    )
    same_level_percent = serializers.FloatField(allow_null=True, help_text="Pairs that chose the same level.")


class DisputedReportSerializer(OutputSerializer):
    author = MemberSummarySerializer()
    criterion = serializers.IntegerField(source="criterion.id")
    levels = LevelCountSerializer(many=True)
    disagreement_percent = serializers.FloatField()


class TaskCriterionStatisticsSerializer(OutputSerializer):
    criteria = CriterionStatisticsSerializer(many=True, help_text="Without questions.")
    weakest = serializers.SerializerMethodField(help_text="Criterion ids. Empty if all are equal.")
    most_disputed = serializers.SerializerMethodField(help_text="Criterion ids. Empty if all are equal.")
    disputed_reports = DisputedReportSerializer(many=True, help_text="The largest disagreements.")

    def get_weakest(self, statistics: TaskCriterionStatistics) -> list[int]:
        return [item.criterion.id for item in statistics.weakest if item.criterion.id]

    def get_most_disputed(self, statistics: TaskCriterionStatistics) -> list[int]:
        return [item.criterion.id for item in statistics.most_disputed if item.criterion.id]


@extend_schema(tags=["marks"])
class CriterionStatisticsViewSet(BaseViewSet):
    @extend_schema(responses=TaskCriterionStatisticsSerializer)
    @action(detail=False, url_path="criteria", url_name="criteria")
    def read_criterion_statistics(self, request: Request, task_id: int) -> Response:
        """The levels given so far on each criterion, and how much raters disagree (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return Response(TaskCriterionStatisticsSerializer(compute_criterion_statistics(task)).data)
