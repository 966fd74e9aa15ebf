"""A task's allocation, and a course's blocked pairs."""

from typing import Any

from django.db.models import F
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.fields import DeadlineField
from assessment.api.jobs import JobSerializer
from assessment.models import BlockedPair, GroupMembership, Task
from assessment.permissions import (
    get_task_for_user,
)
from assessment.selectors.allocations.status import (
    count_raters_by_workload,
    describe_allocation_quality,
    get_allocation,
    get_allocation_version,
    get_applied_settings,
    is_allocation_outdated,
    is_awaiting_proposal,
    is_manually_edited,
)
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.allocations.violations import AllocationRule, describe_violations
from assessment.services.allocations.blocked_pairs import block_pair, unblock_pair
from assessment.services.allocations.manual_edits import swap_learners
from assessment.services.allocations.proposals import (
    publish_allocation,
    request_allocation,
    unpublish_allocation,
)
from courses.api.fields import (
    IdField,
    MessageListField,
    StringListField,
)
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
    OutputSerializer,
    resolve_learners,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.permissions import (
    INSTRUCTOR_ROLES,
    STAFF_ROLES,
    get_course_for_user,
)


class ViolationSerializer(OutputSerializer):
    rule = serializers.ChoiceField([rule.value for rule in AllocationRule], source="violation.rule.value")
    is_hard = serializers.BooleanField(
        source="violation.is_hard", help_text="A job is repairing it. It is never published unrepaired."
    )
    members = MemberSummarySerializer(many=True)
    actual = serializers.IntegerField(source="violation.actual", allow_null=True)
    expected = serializers.IntegerField(source="violation.expected", allow_null=True)
    message = serializers.CharField()


class AllocationSerializer(OutputSerializer):
    version_tag = serializers.CharField(
        help_text="Send it as If-Match when you publish, swap or change a rater."
    )
    violations = ViolationSerializer(many=True, help_text="Each rule that is not met, and whom it concerns.")
    proposed_at = serializers.DateTimeField()
    published_at = serializers.DateTimeField(allow_null=True)
    is_optimised = serializers.BooleanField(help_text="False if it is random.")
    is_outdated = serializers.BooleanField(help_text="The task's settings have changed: form it again.")
    is_hand_edited = serializers.BooleanField()
    settings = serializers.DictField(help_text="As applied. They differ where the class could not meet them.")
    notices = MessageListField()
    quality = StringListField()
    workloads = serializers.DictField(
        child=serializers.IntegerField(), help_text="How many raters have each number of reviews."
    )


@extend_schema_serializer(component_name="Seat")
class GroupMembershipSerializer(ModelOutputSerializer):
    member = MemberSummarySerializer()

    class Meta:
        model = GroupMembership
        fields = ["member", "group", "ratings_wanted"]
        extra_kwargs = {"ratings_wanted": {"source": "target_rating_count"}}


class BlockedPairSerializer(ModelOutputSerializer):
    first = MemberSummarySerializer()
    second = MemberSummarySerializer()

    class Meta:
        model = BlockedPair
        fields = ["id", "first", "second"]


@extend_schema_serializer(component_name="Publication")
class AllocationPublishSerializer(InputSerializer):
    proposed_at = DeadlineField(
        required=False, help_text="Of the proposal that you checked. A later one is refused."
    )


@extend_schema_serializer(component_name="TwoLearners")
class LearnerPairSerializer(InputSerializer):
    first = IdField()
    second = IdField()


@extend_schema(tags=["allocations"])
class AllocationViewSet(BaseViewSet):
    @extend_schema(responses=AllocationSerializer)
    @action(detail=False, url_path="allocation", url_name="allocation")
    def read_allocation(self, request: Request, task_id: int) -> Response:
        """The proposed or published allocation (staff)

        Its pairs of author and rater are the task's reviews.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return Response(_serialize_allocation(task))

    @extend_schema(operation_id="list_seats", responses=GroupMembershipSerializer(many=True))
    @action(detail=False, url_path="allocation/seats", url_name="seats")
    def list_group_memberships(self, request: Request, task_id: int) -> Response:
        """Each learner's group (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        memberships = task.group_memberships.filter(member__withdrawn_at=None).select_related("member")
        if is_awaiting_proposal(task):
            memberships = memberships.none()
        memberships = memberships.order_by(F("group").asc(nulls_last=True), "member")
        return self.build_list_response(memberships, GroupMembershipSerializer)

    @extend_schema(operation_id="form_allocation", responses={202: JobSerializer}, parameters=[IF_MATCH])
    @action(["post"], detail=False, url_path="allocation/form", url_name="allocation-form")
    def request_allocation(self, request: Request, task_id: int) -> Response:
        """Start a job that proposes groups and raters (instructors)

        The proposal replaces any earlier one, with its swaps.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        job = request_allocation(task=task, actor=self.user, expected_version=self.expected_version)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=AllocationPublishSerializer, responses=AllocationSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=False, url_path="allocation/publish", url_name="allocation-publish")
    def publish_allocation(self, request: Request, task_id: int) -> Response:
        """Publish the proposal (instructors)

        Reviewing opens once reports are due. If little time is then left for it, `review_by` moves.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(AllocationPublishSerializer)
        publish_allocation(task=task, actor=self.user, expected_version=self.expected_version, **body)
        return Response(_serialize_allocation(task))

    @extend_schema(responses=AllocationSerializer)
    @action(["post"], detail=False, url_path="allocation/unpublish", url_name="allocation-unpublish")
    def unpublish_allocation(self, request: Request, task_id: int) -> Response:
        """Take the allocation back, until reviewing opens (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        unpublish_allocation(task=task, actor=self.user)
        return Response(_serialize_allocation(task))

    @extend_schema(request=LearnerPairSerializer, responses=AllocationSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=False, url_path="allocation/swap", url_name="allocation-swap")
    def swap_learners(self, request: Request, task_id: int) -> Response:
        """Let two learners change groups (instructors)"""
        access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        learners = resolve_learners(access.course, self.validate_body(LearnerPairSerializer))
        swap_learners(task=task, actor=self.user, expected_version=self.expected_version, **learners)
        return Response(_serialize_allocation(task))


@extend_schema(tags=["allocations"])
class BlockedPairViewSet(BaseViewSet):
    lookup_url_kwarg = "pair_id"

    @extend_schema(operation_id="list_blocked_pairs", responses=BlockedPairSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """Pairs who never rate each other (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        pairs = course.blocked_pairs.select_related("first", "second").order_by("pk")
        return self.build_list_response(pairs, BlockedPairSerializer)

    @extend_schema(
        operation_id="block_pair", request=LearnerPairSerializer, responses={201: BlockedPairSerializer}
    )
    def create(self, request: Request, course_id: int) -> Response:
        """Keep two learners from rating each other (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        learners = resolve_learners(course, self.validate_body(LearnerPairSerializer))
        pair = block_pair(course=course, actor=self.user, **learners)
        return Response(BlockedPairSerializer(pair).data, status.HTTP_201_CREATED)

    @extend_schema(operation_id="unblock_pair", responses={204: None})
    def destroy(self, request: Request, course_id: int, pair_id: int) -> Response:
        """Unblock a pair (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        unblock_pair(pair=get_object_or_404(course.blocked_pairs, pk=pair_id), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


def _serialize_allocation(task: Task) -> dict[str, Any]:
    allocation = get_allocation(task)
    if allocation is None:
        raise NotFound(_("This task has no allocation yet."))
    values = {
        **vars(allocation),
        "version_tag": get_allocation_version(task),
        "violations": describe_violations(validate_allocation(task)),
        "is_outdated": is_allocation_outdated(allocation, task),
        "is_hand_edited": is_manually_edited(allocation),
        "settings": get_applied_settings(allocation, task),
        "quality": describe_allocation_quality(allocation),
        "workloads": count_raters_by_workload(task),
    }
    return AllocationSerializer(values).data
