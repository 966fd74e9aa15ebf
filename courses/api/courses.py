"""Courses, their join codes and their audit logs."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    ModelOutputSerializer,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.models import AuditEntry, Course
from courses.models.courses import MAX_COURSE_TITLE_LENGTH, MAX_TIME_ZONE_LENGTH
from courses.permissions import (
    INSTRUCTOR_ROLES,
    PARTICIPANT_ROLES,
    STAFF_ROLES,
    CourseAccess,
    get_course_for_user,
    get_courses_for_user,
    user_can_create_courses,
)
from courses.selectors.courses import get_course_values
from courses.services.courses import create_course, remove_join_code, renew_join_code, update_course
from courses.utils.versions import compute_version


class CourseSerializer(ModelOutputSerializer):
    class Meta:
        model = Course
        fields = ["id", "title", "time_zone", "is_simulated", "archived_at"]


class CourseDetailSerializer(CourseSerializer):
    role = serializers.ChoiceField(PARTICIPANT_ROLES, help_text="Your role in it.")
    credit_weight = serializers.IntegerField(allow_null=True, help_text="Null except for instructors.")
    join_code = serializers.CharField(
        allow_null=True, help_text="Empty while off. Null except for instructors."
    )
    version_tag = serializers.CharField(
        allow_null=True, help_text="Send it as If-Match when you write. Null except for instructors."
    )

    class Meta(CourseSerializer.Meta):
        fields = [*CourseSerializer.Meta.fields, "role", "credit_weight", "join_code", "version_tag"]

    def to_representation(self, access: CourseAccess) -> dict[str, Any]:
        values = {**vars(access.course), "role": access.role}
        if access.is_instructor:
            values["version_tag"] = compute_version(get_course_values(access.course))
        else:
            # The version tag would reveal the other two values.
            values |= dict.fromkeys(["credit_weight", "join_code", "version_tag"])
        return super().to_representation(values)


@extend_schema_serializer(component_name="LogEntry")
class AuditEntrySerializer(ModelOutputSerializer):
    actor = serializers.CharField(allow_null=True, help_text="Null for the system.")
    member = MemberSummarySerializer(allow_null=True)
    reason = serializers.CharField(source="reason_text")

    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "member", "text", "reason"]
        extra_kwargs = {"at": {"source": "created_at"}}


class CourseSettingsSerializer(InputSerializer):
    title = serializers.CharField(max_length=MAX_COURSE_TITLE_LENGTH)
    # The service validates the name. A ChoiceField would put 600 zones into the schema.
    time_zone = serializers.CharField(max_length=MAX_TIME_ZONE_LENGTH, help_text="Such as Europe/London.")
    credit_weight = serializers.IntegerField(min_value=0, max_value=100, required=False)


@extend_schema(tags=["courses"])
class CourseViewSet(BaseViewSet):
    lookup_url_kwarg = "course_id"

    @extend_schema(operation_id="list_courses", responses=CourseSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Your courses"""
        return self.build_list_response(get_courses_for_user(self.user).order_by("pk"), CourseSerializer)

    @extend_schema(
        operation_id="create_course",
        request=CourseSettingsSerializer,
        responses={201: CourseDetailSerializer},
    )
    def create(self, request: Request) -> Response:
        """Create a course, with yourself as its instructor"""
        if not user_can_create_courses(self.user):
            raise NotFound(_("Your account cannot create courses. Ask an admin."))
        course = create_course(actor=self.user, **self.validate_body(CourseSettingsSerializer))
        access = get_course_for_user(self.user, course.pk, roles=INSTRUCTOR_ROLES)
        return Response(CourseDetailSerializer(access).data, status.HTTP_201_CREATED)

    @extend_schema(operation_id="read_course", responses=CourseDetailSerializer)
    def retrieve(self, request: Request, course_id: int) -> Response:
        """One course"""
        access = get_course_for_user(self.user, course_id, roles=PARTICIPANT_ROLES)
        return Response(CourseDetailSerializer(access).data)

    @extend_schema(
        operation_id="change_course",
        request=CourseSettingsSerializer,
        responses=CourseDetailSerializer,
        parameters=[IF_MATCH],
    )
    def partial_update(self, request: Request, course_id: int) -> Response:
        """Change a course's settings (instructors)"""
        access = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(CourseSettingsSerializer)
        update_course(access.course, actor=self.user, expected_version=self.expected_version, **body)
        return Response(CourseDetailSerializer(access).data)

    @extend_schema(responses=CourseDetailSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="join-code", url_name="join-code")
    def renew_join_code(self, request: Request, course_id: int) -> Response:
        """Turn joining by code on, with a new code (instructors)"""
        access = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES)
        renew_join_code(access.course, actor=self.user, expected_version=self.expected_version)
        return Response(CourseDetailSerializer(access).data)

    @extend_schema(responses={204: None}, parameters=[IF_MATCH])
    @renew_join_code.mapping.delete
    def remove_join_code(self, request: Request, course_id: int) -> Response:
        """Turn joining by code off (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        remove_join_code(course, actor=self.user, expected_version=self.expected_version)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=AuditEntrySerializer(many=True))
    @action(detail=True, url_path="log", url_name="log")
    def list_log(self, request: Request, course_id: int) -> Response:
        """The audit log, oldest first (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        entries = course.audit_entries.select_related("actor", "member").order_by("pk")
        return self.build_list_response(entries, AuditEntrySerializer)
