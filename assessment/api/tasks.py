"""Tasks, their settings and their state transitions."""

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.fields import DeadlineField
from assessment.models import Task
from assessment.models.tasks import MAX_INSTRUCTIONS_LENGTH, MAX_TASK_TITLE_LENGTH
from assessment.permissions import (
    get_task_for_user,
)
from assessment.selectors.tasks import EDITABLE_TASK_FIELDS, get_task_version_values
from assessment.services import task_states
from assessment.services import tasks as task_services
from courses.api.fields import (
    IdField,
    NumberField,
    VersionTagField,
)
from courses.api.serializers import (
    InputSerializer,
    ModelOutputSerializer,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.permissions import (
    INSTRUCTOR_ROLES,
    STAFF_ROLES,
    get_course_for_user,
)


class TaskSerializer(ModelOutputSerializer):
    version_tag = VersionTagField(get_task_version_values)

    class Meta:
        model = Task
        fields = [
            "id",
            "course",
            "state",
            "is_imported",
            *EDITABLE_TASK_FIELDS,
            "scale_low",
            "scale_high",
            "version_tag",
        ]


# Not a ModelSerializer: the service checks the numeric ranges, and its refusal has status 409.
class TaskSettingsSerializer(InputSerializer):
    title = serializers.CharField(max_length=MAX_TASK_TITLE_LENGTH, help_text="Title")
    instructions = serializers.CharField(
        max_length=MAX_INSTRUCTIONS_LENGTH, required=False, allow_blank=True, help_text="Instructions"
    )
    reviewer_instructions = serializers.CharField(
        max_length=MAX_INSTRUCTIONS_LENGTH, required=False, allow_blank=True, help_text="Shown to reviewers"
    )
    has_self_assessment = serializers.BooleanField(
        required=False, help_text="Learners also assess their own report"
    )
    submit_by = DeadlineField(required=False, allow_null=True)
    review_by = DeadlineField(required=False, allow_null=True)
    accepts_late = serializers.BooleanField(
        required=False, help_text="Accept late reports while reviewing is open"
    )
    is_staff_only = serializers.BooleanField(
        required=False, help_text="Marked by staff alone: no allocation, and `review_by` is set to null."
    )
    requires_exemplars = serializers.BooleanField(
        required=False, help_text="Learners rate the exemplars before they review"
    )
    weight = NumberField(required=False, help_text="Weight in the course grade")
    lowest_points = NumberField(required=False, help_text="Points for the lowest rating (%)")
    allocation_method = serializers.ChoiceField(
        Task.AllocationMethod.values, required=False, help_text="Choose raters for"
    )
    group_size = serializers.IntegerField(min_value=0, required=False, help_text="Group size")
    outside = serializers.IntegerField(min_value=0, required=False, help_text="Outside raters per report")
    max_outside = serializers.IntegerField(
        min_value=0, required=False, help_text="Most outside reviews per rater"
    )
    teams = serializers.ChoiceField(Task.TeamPolicy.values, required=False, help_text="Teams")
    within_section = serializers.BooleanField(required=False, help_text="Keep raters within their section")
    equal_workload = serializers.BooleanField(
        required=False, help_text="Give everyone the same number of reviews"
    )
    mark_method = serializers.ChoiceField(
        Task.MarkMethod.values, required=False, help_text="How ratings become a mark"
    )
    is_graded = serializers.BooleanField(
        required=False, help_text="False for a feedback-only task, which shows no score and is in no grade."
    )
    release_on_close = serializers.BooleanField(
        required=False, help_text="Release a feedback-only task when it closes, unless it needs staff."
    )
    revises = IdField(required=False, allow_null=True, help_text="The task that holds the drafts.")
    revision_raters = serializers.ChoiceField(
        Task.RevisionRaters.values, required=False, help_text="With `revises`: the draft's raters, or others."
    )


@extend_schema_serializer(component_name="Reopening")
class TaskReopenSerializer(InputSerializer):
    review_by = DeadlineField(required=False, help_text="Required, unless the task is staff-only.")
    submit_by = DeadlineField(
        required=False, help_text="To give more time for reports. Required if the task is staff-only."
    )


class TaskCopySerializer(InputSerializer):
    title = serializers.CharField(max_length=MAX_TASK_TITLE_LENGTH, required=False)
    course = IdField(required=False, help_text="Another course that you teach.")


@extend_schema(tags=["tasks"])
class CourseTaskViewSet(BaseViewSet):
    @extend_schema(operation_id="list_tasks", responses=TaskSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """A course's tasks (staff)"""
        course = get_course_for_user(self.user, course_id, roles=STAFF_ROLES).course
        return self.build_list_response(course.tasks.all(), TaskSerializer)

    @extend_schema(
        operation_id="create_task", request=TaskSettingsSerializer, responses={201: TaskSerializer}
    )
    def create(self, request: Request, course_id: int) -> Response:
        """Create a draft task, with a five-star rubric (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(TaskSettingsSerializer)
        task = task_services.create_task(course=course, actor=self.user, **body)
        return Response(TaskSerializer(task).data, status.HTTP_201_CREATED)


@extend_schema(tags=["tasks"])
class TaskViewSet(BaseViewSet):
    lookup_url_kwarg = "task_id"

    @extend_schema(operation_id="read_task", responses=TaskSerializer)
    def retrieve(self, request: Request, task_id: int) -> Response:
        """One task (staff)"""
        _access, task = get_task_for_user(self.user, task_id, roles=STAFF_ROLES)
        return Response(TaskSerializer(task).data)

    @extend_schema(
        operation_id="change_task",
        request=TaskSettingsSerializer,
        responses=TaskSerializer,
        parameters=[IF_MATCH],
    )
    def partial_update(self, request: Request, task_id: int) -> Response:
        """Change a task's settings (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(TaskSettingsSerializer)
        task_services.update_task(task=task, actor=self.user, expected_version=self.expected_version, **body)
        return Response(TaskSerializer(task).data)

    @extend_schema(operation_id="delete_task", responses={204: None})
    def destroy(self, request: Request, task_id: int) -> Response:
        """Delete a task that holds no work (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        task_services.delete_task(task=task, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=TaskCopySerializer, responses={201: TaskSerializer})
    @action(["post"], detail=True, url_path="copy", url_name="task-copy")
    def copy_task(self, request: Request, task_id: int) -> Response:
        """Copy a task, as a draft without deadlines (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(TaskCopySerializer)
        course_id = body.get("course", task.course_id)
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        copy = task_services.copy_task(task=task, actor=self.user, course=course, title=body.get("title"))
        return Response(TaskSerializer(copy).data, status.HTTP_201_CREATED)

    @extend_schema(responses=TaskSerializer)
    @action(["post"], detail=True, url_path="open", url_name="task-open")
    def open_task(self, request: Request, task_id: int) -> Response:
        """Let learners see the task and hand in (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        task_states.open_task(task=task, actor=self.user)
        return Response(TaskSerializer(task).data)

    @extend_schema(responses=TaskSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="start-reviewing", url_name="task-start-reviewing")
    def start_reviewing(self, request: Request, task_id: int) -> Response:
        """Start reviewing before reports are due (instructors)

        The allocation must be published. At the deadline, reviewing starts by itself.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        task_states.start_reviewing(task=task, actor=self.user, expected_version=self.expected_version)
        return Response(TaskSerializer(task).data)

    @extend_schema(responses=TaskSerializer, parameters=[IF_MATCH])
    @action(["post"], detail=True, url_path="close", url_name="task-close")
    def close_task(self, request: Request, task_id: int) -> Response:
        """Close the task now (instructors)

        A job then computes the marks.
        """
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        task_states.close_task(task=task, actor=self.user, expected_version=self.expected_version)
        return Response(TaskSerializer(task).data)

    @extend_schema(request=TaskReopenSerializer, responses=TaskSerializer)
    @action(["post"], detail=True, url_path="reopen", url_name="task-reopen")
    def reopen_task(self, request: Request, task_id: int) -> Response:
        """Undo a closing, if the marks are not released (instructors)"""
        _access, task = get_task_for_user(self.user, task_id, roles=INSTRUCTOR_ROLES)
        body = self.validate_body(TaskReopenSerializer)
        if (name := "submit_by" if task.is_staff_only else "review_by") not in body:
            raise serializers.ValidationError({name: [serializers.Field.default_error_messages["required"]]})
        task_states.reopen_task(task=task, actor=self.user, **body)
        return Response(TaskSerializer(task).data)
