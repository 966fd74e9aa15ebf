"""A learner's released results. All that is shown of raters comes from `assessment.selectors.anonymized`."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.criteria import LevelCountSerializer
from assessment.models import Appeal, CourseGrade, Mark, Task
from assessment.permissions import (
    get_task_for_user,
)
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.appeals import get_learner_appeals
from assessment.selectors.releases import get_latest_release
from assessment.services.appeals import MAX_APPEAL_LENGTH, create_appeal
from assessment.services.votes import vote_on_comment
from courses.api.fields import (
    RawTextField,
)
from courses.api.serializers import (
    InputSerializer,
    ModelOutputSerializer,
    OutputSerializer,
)
from courses.api.viewsets import BaseViewSet
from courses.permissions import (
    LEARNER_ROLES,
    get_course_for_user,
)


class RoundedFloatField(serializers.FloatField):
    """Two decimals, as on the page. More would let a learner derive one rater's correction."""

    def to_representation(self, value: Any) -> Any:
        return round(value, 2)


class CommentSerializer(OutputSerializer):
    key = serializers.CharField(help_text="For voting on it.")
    text = serializers.CharField(help_text="Empty if the review's comments are all on criteria.")
    helpful = serializers.BooleanField(allow_null=True)


class CriterionCommentSerializer(OutputSerializer):
    key = serializers.CharField(help_text="The same as in the result's `comments`.")
    text = serializers.CharField()


@extend_schema_serializer(component_name="CriterionResult")
class CriterionFeedbackSerializer(OutputSerializer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    levels = LevelCountSerializer(many=True, help_text="Peers' ratings. Empty for a question.")
    comments = CriterionCommentSerializer(many=True)
    staff_level = serializers.IntegerField(allow_null=True)
    staff_comment = serializers.CharField()
    self_level = serializers.IntegerField(allow_null=True, help_text="From your self-assessment.")
    self_comment = serializers.CharField()


@extend_schema_serializer(component_name="EarlierResult")
class PreviousResultSerializer(OutputSerializer):
    status = serializers.ChoiceField(Mark.Status.values)
    points = serializers.FloatField(allow_null=True)
    changed_at = serializers.DateTimeField(allow_null=True)


@extend_schema_serializer(component_name="MyResult")
class FeedbackSerializer(OutputSerializer):
    status = serializers.ChoiceField(Mark.Status.values)
    is_graded = serializers.BooleanField(help_text="If false, there are no points, mark or ratings.")
    points = serializers.FloatField(allow_null=True, help_text="Out of 100. Null if excused or waiting.")
    mark = RoundedFloatField(allow_null=True, help_text="On the task's scale.")
    low = RoundedFloatField(
        allow_null=True, help_text="With `high`, a 90% interval for the mark that staff would give."
    )
    high = RoundedFloatField(allow_null=True)
    ratings = serializers.ListField(child=RoundedFloatField(), help_text="Shuffled, apart from the comments.")
    average = RoundedFloatField(allow_null=True)
    adjustment = RoundedFloatField(allow_null=True, help_text="The mark less the average.")
    method = serializers.ChoiceField(Task.MarkMethod.values)
    rule = serializers.CharField(help_text="How a mark becomes points.")
    override_reason = serializers.CharField()
    comments = CommentSerializer(many=True, help_text="One per peer review that has any comment.")
    criteria = CriterionFeedbackSerializer(many=True, help_text="Those that someone answered.")
    staff_comment = serializers.CharField()
    self_comment = serializers.CharField()
    earlier = PreviousResultSerializer(
        source="previous_result", allow_null=True, help_text="The last released result that was different."
    )


@extend_schema_serializer(component_name="MyGrade")
class LearnerGradeSerializer(ModelOutputSerializer):
    """Ranks and ability are for staff. `credit` is null while reviewing has no share of the grade."""

    release = serializers.IntegerField(source="release.number")
    released_at = serializers.DateTimeField(source="release.created_at")
    credit_weight = serializers.IntegerField(source="release.credit_weight")

    class Meta:
        model = CourseGrade
        fields = ["release", "released_at", "grade", "is_provisional", "task_average", "credit_weight"]
        fields += ["credit", "reviews_owed", "reviews_done"]
        extra_kwargs = {
            "reviews_owed": {"source": "required_review_count"},
            "reviews_done": {"source": "completed_review_count"},
        }

    def to_representation(self, grade: CourseGrade) -> dict[str, Any]:
        data = super().to_representation(grade)
        return data if grade.release.credit_weight else {**data, "credit": None}


@extend_schema_serializer(component_name="MyAppeal")
class LearnerAppealSerializer(ModelOutputSerializer):
    class Meta:
        model = Appeal
        fields = ["text", "at", "answer", "answered_at"]
        extra_kwargs = {"at": {"source": "created_at"}}


class VoteSerializer(InputSerializer):
    helpful = serializers.BooleanField(allow_null=True, help_text="Null takes the vote back.")


@extend_schema_serializer(component_name="NewAppeal")
class AppealCreateSerializer(InputSerializer):
    text = RawTextField(limit=MAX_APPEAL_LENGTH)


@extend_schema(tags=["my results"])
class FeedbackViewSet(BaseViewSet):
    @extend_schema(responses=FeedbackSerializer)
    @action(detail=False, url_path="result", url_name="my-result")
    def read_my_result(self, request: Request, task_id: int) -> Response:
        """Your released mark, ratings and comments in a task (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        feedback = get_feedback(task, access.learner)
        if feedback is None:
            raise NotFound(_("Your result has not been released yet."))
        return Response(FeedbackSerializer(feedback).data)

    @extend_schema(request=VoteSerializer, responses={204: None})
    @action(["put"], detail=False, url_path="comments/<slug:key>/vote", url_name="comment-vote")
    def vote_on_comment(self, request: Request, task_id: int, key: str) -> Response:
        """Say whether a comment on your report was helpful (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        vote_on_comment(task=task, author=access.learner, key=key, **self.validate_body(VoteSerializer))
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["my results"])
class LearnerAppealViewSet(BaseViewSet):
    @extend_schema(operation_id="list_my_appeals", responses=LearnerAppealSerializer(many=True))
    def list(self, request: Request, task_id: int) -> Response:
        """Your appeals in a task, and their answers (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        appeals = get_learner_appeals(task, access.learner)
        return self.build_list_response(appeals, LearnerAppealSerializer)

    @extend_schema(
        operation_id="make_appeal", request=AppealCreateSerializer, responses={201: LearnerAppealSerializer}
    )
    def create(self, request: Request, task_id: int) -> Response:
        """Ask staff to look at your released result (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        appeal = create_appeal(task=task, author=access.learner, **self.validate_body(AppealCreateSerializer))
        return Response(LearnerAppealSerializer(appeal).data, status.HTTP_201_CREATED)


@extend_schema(tags=["my results"])
class LearnerGradeViewSet(BaseViewSet):
    @extend_schema(responses=LearnerGradeSerializer)
    @action(detail=False, url_path="grade", url_name="my-grade")
    def read_my_grade(self, request: Request, course_id: int) -> Response:
        """Your course grade in the latest release (learners)"""
        access = get_course_for_user(self.user, course_id, roles=LEARNER_ROLES)
        release = get_latest_release(access.course)
        grade = release.course_grades.filter(member=access.learner).first() if release else None
        if grade is None:
            raise NotFound(_("Your grade has not been released yet."))
        return Response(LearnerGradeSerializer(grade).data)
