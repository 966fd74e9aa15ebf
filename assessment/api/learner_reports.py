"""A learner's tasks and their own reports."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.reports import ReportVersionSerializer
from assessment.models import ReportVersion, Task
from assessment.permissions import (
    get_task_for_user,
)
from assessment.selectors.dashboard import get_learner_task_status, get_learner_task_statuses
from assessment.selectors.reports import (
    find_identifying_strings_in_text,
    get_identifying_strings_in_files,
    latest_report_version_query,
)
from assessment.services.report_files import read_upload
from assessment.services.reports import (
    MAX_CHANGE_NOTE_LENGTH,
    MAX_REPORT_LENGTH,
    IdentifyingFileError,
    IdentifyingTextError,
    submit_report,
)
from courses.api.fields import (
    IdField,
    RawTextField,
    StringListField,
)
from courses.api.parsers import JsonParser
from courses.api.serializers import (
    InputSerializer,
    OutputSerializer,
)
from courses.api.viewsets import BaseViewSet
from courses.exceptions import ActionError
from courses.models import Member
from courses.permissions import (
    LEARNER_ROLES,
    get_course_for_user,
)


@extend_schema_serializer(component_name="MyTask")
class LearnerTaskSerializer(OutputSerializer):
    id = serializers.IntegerField(source="task.pk")
    course = serializers.IntegerField(source="task.course_id")
    title = serializers.CharField(source="task.title")
    state = serializers.ChoiceField(Task.State.values, source="task.state")
    is_graded = serializers.BooleanField(
        source="task.is_graded", help_text="False if it is for feedback only."
    )
    revises = serializers.IntegerField(
        source="task.revises_id", allow_null=True, help_text="The task with your draft and its feedback."
    )
    submit_by = serializers.DateTimeField(source="deadlines.submit_by", allow_null=True)
    review_by = serializers.DateTimeField(source="deadlines.review_by", allow_null=True)
    excused = serializers.BooleanField(source="deadlines.excused")
    handed_in_at = serializers.DateTimeField(source="submitted_at", allow_null=True)
    why_no_report = serializers.CharField(
        source="submission_error", help_text="Empty while you may hand in or replace your report."
    )
    has_self_assessment = serializers.BooleanField(source="task.has_self_assessment")
    reviews_done = serializers.IntegerField(source="completed_review_count")
    reviews_owed = serializers.IntegerField(source="required_review_count")


@extend_schema_serializer(component_name="MyTaskDetail")
class LearnerTaskDetailSerializer(LearnerTaskSerializer):
    instructions = serializers.CharField(source="task.instructions", help_text="Markdown.")
    reviewer_instructions = serializers.CharField(source="task.reviewer_instructions", help_text="Markdown.")
    begin_by = serializers.DateTimeField(
        source="no_show_cutoff",
        allow_null=True,
        help_text="Unless you begin by then, your reviews go to others.",
    )


@extend_schema_serializer(component_name="MyReport")
class LearnerReportSerializer(OutputSerializer):
    version = ReportVersionSerializer()
    giveaways = StringListField(
        source="identifying_strings",
        help_text="Your own names and ids in the text or the file, which may tell raters who you are.",
    )


@extend_schema_serializer(component_name="HandIn")
class ReportSubmitSerializer(InputSerializer):
    """Markdown text, a file or both. In a task that revises another, `change_note` says what changed."""

    text = RawTextField(limit=MAX_REPORT_LENGTH)
    change_note = RawTextField(limit=MAX_CHANGE_NOTE_LENGTH)
    file = serializers.FileField(required=False)
    keep_file = serializers.BooleanField(default=False, help_text="Carry over the latest version's file.")
    replaces = IdField(
        required=False, help_text="The version that you saw, or 0. A newer one is then not replaced."
    )
    warned = serializers.BooleanField(
        default=False, help_text="Hand in a late report, which cannot be replaced, although it names you."
    )


@extend_schema(tags=["my reports"])
class LearnerCourseTaskViewSet(BaseViewSet):
    @extend_schema(operation_id="list_my_tasks", responses=LearnerTaskSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """Your tasks in a course, with your own deadlines (learners)"""
        learner = get_course_for_user(self.user, course_id, roles=LEARNER_ROLES).learner
        return self.build_list_response(get_learner_task_statuses([learner]), LearnerTaskSerializer)


@extend_schema(tags=["my reports"])
class LearnerReportViewSet(BaseViewSet):
    parser_classes = [JsonParser, MultiPartParser]

    @extend_schema(responses=LearnerTaskDetailSerializer)
    @action(detail=False, url_path="mine", url_name="my-task")
    def read_my_task(self, request: Request, task_id: int) -> Response:
        """One task, with its instructions (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        return Response(LearnerTaskDetailSerializer(get_learner_task_status(task, access.learner)).data)

    @extend_schema(responses=LearnerReportSerializer)
    @action(detail=False, url_path="mine/report", url_name="my-report")
    def read_my_report(self, request: Request, task_id: int) -> Response:
        """The latest version of your report (learners)"""
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        version = latest_report_version_query.first(task.pk, access.learner.pk)
        if version is None:
            raise NotFound(_("You have not handed in a report."))
        return Response(_serialize_report(version, access.learner))

    @extend_schema(request=ReportSubmitSerializer, responses=LearnerReportSerializer)
    @read_my_report.mapping.put
    def submit_report(self, request: Request, task_id: int) -> Response:
        """Hand in or replace your report (learners)

        Sending the same again makes no new version.
        """
        access, task = get_task_for_user(self.user, task_id, roles=LEARNER_ROLES)
        body = self.validate_body(ReportSubmitSerializer)
        try:
            version = submit_report(
                task=task,
                author=access.learner,
                text=body["text"],
                upload=read_upload(body.get("file")),
                change_note=body["change_note"],
                keep_file=body["keep_file"],
                expected_version_number=body.get("replaces"),
                allow_identifying_text=body["warned"],
                allow_identifying_file=body["warned"],
            )
        except (IdentifyingTextError, IdentifyingFileError) as error:
            hint = _("To hand it in as it is, set “warned”.")
            raise ActionError(f"{error} {hint}") from error
        return Response(_serialize_report(version, access.learner))


def _serialize_report(version: ReportVersion, learner: Member) -> dict[str, Any]:
    strings_in_files = get_identifying_strings_in_files(version.files.all())
    strings = dict.fromkeys([*find_identifying_strings_in_text(version, learner), *strings_in_files])
    return LearnerReportSerializer({"version": version, "identifying_strings": list(strings)}).data
