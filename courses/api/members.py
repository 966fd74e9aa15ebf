"""A course's members and their invitations."""

from django.db.models import QuerySet
from django_filters.rest_framework import CharFilter, ChoiceFilter, DjangoFilterBackend
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from courses.api.fields import (
    VersionTagField,
)
from courses.api.filters import StrictFilterSet
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
    OutputSerializer,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.models import Invitation, Member, Role
from courses.models.groupings import MAX_GROUPING_NAME_LENGTH
from courses.models.members import MAX_MEMBER_DETAIL_LENGTH
from courses.permissions import (
    INSTRUCTOR_ROLES,
    PARTICIPANT_ROLES,
    STAFF_ROLES,
    get_course_for_user,
    get_member_for_user,
)
from courses.selectors.invitations import build_invitation_link, get_valid_invitations
from courses.selectors.members import MEMBER_DETAIL_FIELDS, MEMBER_FILTERS, get_member_details
from courses.selectors.search import filter_by_search
from courses.services.invitations import distribute_invitations
from courses.services.members import MEMBER_ACTIONS, add_member, update_member


class MemberSerializer(ModelOutputSerializer):
    section = serializers.CharField(max_length=MAX_GROUPING_NAME_LENGTH)
    team = serializers.CharField(max_length=MAX_GROUPING_NAME_LENGTH)
    has_joined = serializers.SerializerMethodField()
    version_tag = VersionTagField(get_member_details)

    class Meta:
        model = Member
        fields = [
            "id",
            "course",
            *MEMBER_DETAIL_FIELDS,
            "has_joined",
            "is_unconfirmed",
            "version_tag",
            "withdrawn_at",
        ]

    def get_has_joined(self, member: Member) -> bool:
        return member.user_id is not None


class MemberDetailSerializer(MemberSerializer):
    invitation_link = serializers.SerializerMethodField()

    class Meta(MemberSerializer.Meta):
        fields = [*MemberSerializer.Meta.fields, "lms_id", "invitation_link"]

    def get_invitation_link(self, member: Member) -> str | None:
        invitation = get_valid_invitations().filter(member=member).first()
        return build_invitation_link(invitation) if invitation else None


class InvitationSerializer(ModelOutputSerializer):
    member = MemberSummarySerializer()
    link = serializers.SerializerMethodField()

    class Meta:
        model = Invitation
        fields = ["member", "link", "expires_at"]

    def get_link(self, invitation: Invitation) -> str:
        return build_invitation_link(invitation)


@extend_schema_serializer(component_name="Invitations")
class InvitationBatchSerializer(OutputSerializer):
    invitations = InvitationSerializer(many=True)


@extend_schema_serializer(component_name="MemberDetails")
class MemberUpdateSerializer(InputSerializer):
    name = serializers.CharField(max_length=MAX_MEMBER_DETAIL_LENGTH)
    email = serializers.EmailField(max_length=MAX_MEMBER_DETAIL_LENGTH, required=False, allow_blank=True)
    role = serializers.ChoiceField(Role.values)
    student_id = serializers.CharField(max_length=MAX_MEMBER_DETAIL_LENGTH, required=False, allow_blank=True)
    username = serializers.CharField(max_length=MAX_MEMBER_DETAIL_LENGTH, required=False, allow_blank=True)
    section = serializers.CharField(max_length=MAX_GROUPING_NAME_LENGTH, required=False, allow_blank=True)
    team = serializers.CharField(max_length=MAX_GROUPING_NAME_LENGTH, required=False, allow_blank=True)


@extend_schema_serializer(component_name="NewMember")
class MemberCreateSerializer(MemberUpdateSerializer):
    email = serializers.EmailField(max_length=MAX_MEMBER_DETAIL_LENGTH)
    role = serializers.ChoiceField([role.value for role in PARTICIPANT_ROLES])


@extend_schema_serializer(component_name="PlaceChange")
class MemberActionSerializer(InputSerializer):
    do = serializers.ChoiceField(list(MEMBER_ACTIONS))


@extend_schema_serializer(component_name="HandOut")
class InvitationDistributeSerializer(InputSerializer):
    by_mail = serializers.BooleanField(default=False, help_text="Also mail each learner their link.")


class MemberFilter(StrictFilterSet):
    show = ChoiceFilter(
        choices=[(name, name) for name in MEMBER_FILTERS],
        method="filter_show",
        help_text="`waiting` is still to join.",
    )
    email = CharFilter(lookup_expr="iexact")
    student_id = CharFilter(lookup_expr="iexact")
    search = CharFilter(
        method="filter_search",
        help_text="Part of a name, address, id, username, section or team. Case and accents are ignored.",
    )

    def filter_show(self, members: QuerySet[Member], name: str, value: str) -> QuerySet[Member]:
        return members.filter(MEMBER_FILTERS[value])

    def filter_search(self, members: QuerySet[Member], name: str, value: str) -> QuerySet[Member]:
        return filter_by_search(members, value)


@extend_schema(tags=["members"])
class CourseMemberViewSet(BaseViewSet):
    queryset = Member.objects.none()
    filter_backends = [DjangoFilterBackend]
    filterset_class = MemberFilter

    @extend_schema(operation_id="list_members", responses=MemberSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """The roster (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        members = course.members.select_related("roster_labels").order_by("pk")
        return self.build_list_response(members, MemberSerializer)

    @extend_schema(
        operation_id="add_member", request=MemberCreateSerializer, responses={201: MemberDetailSerializer}
    )
    def create(self, request: Request, course_id: int) -> Response:
        """Add one person and invite them (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        member = add_member(course, actor=self.user, **self.validate_body(MemberCreateSerializer))
        return Response(MemberDetailSerializer(member).data, status.HTTP_201_CREATED)


@extend_schema(tags=["members"])
class MemberViewSet(BaseViewSet):
    lookup_url_kwarg = "member_id"

    @extend_schema(operation_id="read_member", responses=MemberDetailSerializer)
    def retrieve(self, request: Request, member_id: int) -> Response:
        """One person, with their invitation link (instructors)"""
        _access, member = get_member_for_user(self.user, member_id, roles=INSTRUCTOR_ROLES)
        return Response(MemberDetailSerializer(member).data)

    @extend_schema(
        operation_id="change_member",
        request=MemberUpdateSerializer,
        responses=MemberDetailSerializer,
        parameters=[IF_MATCH],
    )
    def partial_update(self, request: Request, member_id: int) -> Response:
        """Change a person's details or role (instructors)"""
        _access, member = get_member_for_user(self.user, member_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(MemberUpdateSerializer)
        update_member(member, actor=self.user, expected_version=self.expected_version, **body)
        return Response(MemberDetailSerializer(member).data)

    @extend_schema(
        operation_id="change_place", request=MemberActionSerializer, responses=MemberDetailSerializer
    )
    @action(["post"], detail=True, url_path="place", url_name="member-place")
    def apply_member_action(self, request: Request, member_id: int) -> Response:
        """Withdraw, bring back, detach, confirm or invite again (instructors)

        `detach` frees a place that the wrong account took up. `confirm` vouches for someone who joined by
        code. `invite` makes a new link in place of the old one.
        """
        _access, member = get_member_for_user(self.user, member_id, roles=INSTRUCTOR_ROLES)
        MEMBER_ACTIONS[self.validate_body(MemberActionSerializer)["do"]](member, actor=self.user)
        return Response(MemberDetailSerializer(member).data)


@extend_schema(tags=["members"])
class InvitationViewSet(BaseViewSet):
    @extend_schema(
        operation_id="hand_out_invitations",
        request=InvitationDistributeSerializer,
        responses={200: InvitationBatchSerializer},
    )
    def create(self, request: Request, course_id: int) -> Response:
        """A link for each learner who is still to join (instructors)

        Links that work already stay as they are. All come in one answer.
        """
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(InvitationDistributeSerializer)
        invitations = distribute_invitations(course, actor=self.user, by_mail=body["by_mail"])
        return Response(InvitationBatchSerializer({"invitations": invitations}).data)
