"""The actions on a course that also affect its tasks."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.services.courses import archive_course, copy_course, delete_course, unarchive_course
from courses.api.courses import CourseDetailSerializer, CourseViewSet
from courses.api.serializers import (
    InputSerializer,
)
from courses.models.courses import MAX_COURSE_TITLE_LENGTH
from courses.permissions import (
    INSTRUCTOR_ROLES,
    get_course_for_user,
)


class CourseCopySerializer(InputSerializer):
    title = serializers.CharField(max_length=MAX_COURSE_TITLE_LENGTH)


class CourseLifecycleViewSet(CourseViewSet):
    @extend_schema(operation_id="delete_course", responses={204: None})
    def destroy(self, request: Request, course_id: int) -> Response:
        """Delete a course that holds no reports, ratings or marks (instructors)"""
        delete_course(get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=CourseDetailSerializer)
    @action(["post"], detail=True, url_path="archive", url_name="course-archive")
    def archive_course(self, request: Request, course_id: int) -> Response:
        """Make a course read-only, and stop its deadlines, jobs and mail (instructors)"""
        access = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES)
        archive_course(access.course, actor=self.user)
        return Response(CourseDetailSerializer(access).data)

    @extend_schema(responses=CourseDetailSerializer)
    @action(["post"], detail=True, url_path="unarchive", url_name="course-unarchive")
    def unarchive_course(self, request: Request, course_id: int) -> Response:
        """Restore an archived course (instructors)"""
        access = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES)
        unarchive_course(access.course, actor=self.user)
        return Response(CourseDetailSerializer(access).data)

    @extend_schema(request=CourseCopySerializer, responses={201: CourseDetailSerializer})
    @action(["post"], detail=True, url_path="copy", url_name="course-copy")
    def copy_course(self, request: Request, course_id: int) -> Response:
        """Copy a course with its tasks, but no people, deadlines or work (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        copy = copy_course(course=course, actor=self.user, **self.validate_body(CourseCopySerializer))
        access = get_course_for_user(self.user, copy.pk, roles=INSTRUCTOR_ROLES)
        return Response(CourseDetailSerializer(access).data, status.HTTP_201_CREATED)
