"""What a rater is told about their reviews, and staff's note to them."""

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.models import Task
from assessment.permissions import get_learner_or_404, get_task_for_user
from assessment.selectors.rater_feedback import (
    Comparison,
    get_rater_feedback,
    get_rater_note,
    get_rater_note_version_values,
)
from assessment.services.rater_notes import set_rater_note
from assessment.services.validation import MAX_MODERATION_TEXT_LENGTH
from courses.api.serializers import InputSerializer, OutputSerializer
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.models import Member
from courses.permissions import LEARNER_ROLES, STAFF_ROLES
from courses.utils.versions import compute_version


class CriterionComparisonSerializer(OutputSerializer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    comparison = serializers.ChoiceField(Comparison.values)


class VoteTotalSerializer(OutputSerializer):
    review_count = serializers.IntegerField(help_text="Your reviews that authors could vote on.")
    helpful_count = serializers.IntegerField()
    unhelpful_count = serializers.IntegerField()
    max_count = serializers.IntegerField(help_text="A count that equals this may be one higher.")


@extend_schema_serializer(component_name="MyReviewing")
class RaterFeedbackSerializer(OutputSerializer):
    comparison = serializers.ChoiceField(
        Comparison.values,
        allow_null=True,
        help_text="Your mean rating against the marks as first released. Null with too few reviews.",
    )
    criteria = CriterionComparisonSerializer(many=True, help_text="Empty if there is only one.")
    votes_counted_until = serializers.DateTimeField()
    votes = VoteTotalSerializer(allow_null=True, help_text="Null until then, and if there are too few.")
    note = serializers.CharField(help_text="From staff.")


class RaterNoteSerializer(OutputSerializer):
    text = serializers.CharField(help_text="Empty if there is no note.")
    updated_at = serializers.DateTimeField(allow_null=True)
    version_tag = serializers.CharField(help_text="For If-Match.")


@extend_schema_serializer(component_name="NewRaterNote")
class RaterNoteUpdateSerializer(InputSerializer):
    text = serializers.CharField(help_text=f"At most {MAX_MODERATION_TEXT_LENGTH:,} characters.")


@extend_schema(tags=["my results"])
class RaterFeedbackViewSet(BaseViewSet):
    @extend_schema(responses=RaterFeedbackSerializer)
    @action(detail=False, url_path="reviewing", url_name="my-reviewing")
    def read_my_reviewing(self, request: Request, task_id: int) -> Response:
        """How your ratings compared with the marks, authors' votes and any note from staff (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        feedback = get_rater_feedback(task, access.learner)
        if feedback is None:
            raise NotFound(_("This task has not been released, or you reviewed nothing in it."))
        return Response(RaterFeedbackSerializer(feedback).data)


@extend_schema(tags=["marks"])
class RaterNoteViewSet(BaseViewSet):
    lookup_url_kwarg = "member_id"

    @extend_schema(responses=RaterNoteSerializer)
    @action(detail=True, url_path="note", url_name="rater-note")
    def read_rater_note(self, request: Request, task_id: int, member_id: int) -> Response:
        """The note to a rater about their reviews in a task (staff)"""
        return _build_note_response(*self._get_task_and_rater(task_id, member_id))

    @extend_schema(request=RaterNoteUpdateSerializer, responses=RaterNoteSerializer, parameters=[IF_MATCH])
    @read_rater_note.mapping.put
    def set_rater_note(self, request: Request, task_id: int, member_id: int) -> Response:
        """Write a note to a rater, who sees it once the task is released (staff)"""
        task, rater = self._get_task_and_rater(task_id, member_id)
        body = self.validate_body(RaterNoteUpdateSerializer)
        set_rater_note(task, rater=rater, actor=self.user, expected_version=self.expected_version, **body)
        return _build_note_response(task, rater)

    @extend_schema(responses={204: None}, parameters=[IF_MATCH])
    @read_rater_note.mapping.delete
    def remove_rater_note(self, request: Request, task_id: int, member_id: int) -> Response:
        """Remove the note to a rater (staff)"""
        task, rater = self._get_task_and_rater(task_id, member_id)
        set_rater_note(task, rater=rater, text="", actor=self.user, expected_version=self.expected_version)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _get_task_and_rater(self, task_id: int, member_id: int) -> tuple[Task, Member]:
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return task, get_learner_or_404(task, member_id)


def _build_note_response(task: Task, rater: Member) -> Response:
    note = get_rater_note(task, rater)
    values = get_rater_note_version_values(note)
    data = {**values, "updated_at": note and note.updated_at, "version_tag": compute_version(values)}
    return Response(RaterNoteSerializer(data).data)
