"""Importing ratings and staff marks from files. A preview stores nothing: the client sends the file again."""

import math
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from assessment.api.jobs import JobSerializer
from assessment.formats.rating_layouts import RATING_FIELDS
from assessment.formats.ratings import STAFF_MARK_FIELDS
from assessment.models import RatingsImport
from assessment.permissions import (
    get_import_for_instructor,
)
from assessment.selectors.imports import get_completed_imports, get_imported_tasks
from assessment.services.imports import (
    MAX_DEFAULT_TASK_TITLE_LENGTH,
    RatingsReadOptions,
    get_import_undo_error,
    get_import_version_values,
    get_tasks_needing_scale,
    import_staff_marks,
    read_staff_marks_file,
    request_import_undo,
    request_ratings_import,
    validate_ratings_import,
)
from courses.api.fields import (
    ColumnMappingField,
    JsonDictField,
    NumberField,
    StringListField,
)
from courses.api.serializers import (
    InputSerializer,
    ModelOutputSerializer,
    OutputSerializer,
)
from courses.api.viewsets import IF_MATCH, BaseViewSet
from courses.models import Course, TableUpload
from courses.permissions import (
    INSTRUCTOR_ROLES,
    get_course_for_user,
)
from courses.tabular.exceptions import format_value_list
from courses.utils.versions import compute_version


def _validate_scale(scale: list[float]) -> None:
    if len(scale) == 2 and not 0 < scale[1] - scale[0] < math.inf:
        raise serializers.ValidationError(_("The highest score must be above the lowest."))


class RatingsUploadSerializer(InputSerializer):
    file = serializers.FileField(help_text="CSV, TSV, XLSX or ODS.")
    columns = ColumnMappingField(RATING_FIELDS)
    wide = serializers.BooleanField(required=False, help_text="The sheet has one column per rater.")
    task = serializers.CharField(
        max_length=MAX_DEFAULT_TASK_TITLE_LENGTH,
        required=False,
        allow_blank=True,
        help_text="The task's title, if no column names it.",
    )
    low = NumberField(required=False, help_text="The lowest possible score.")
    high = NumberField(required=False, help_text="The highest possible score.")
    scales = JsonDictField(
        child=serializers.ListField(
            child=NumberField(), min_length=2, max_length=2, validators=[_validate_scale]
        ),
        required=False,
        help_text="`[low, high]` by title, for tasks with a scale of their own.",
    )

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if ("low" in data) != ("high" in data):
            raise serializers.ValidationError(_("Give both “low” and “high”."))
        return data


class RatingsImportSerializer(RatingsUploadSerializer):
    absent_is_missing = serializers.BooleanField(
        required=False,
        help_text="A learner with no ratings counts zero, instead of waiting for staff. "
        "If omitted, an existing task keeps its setting, and a new one waits.",
    )
    add_next_task = serializers.BooleanField(
        default=False, help_text="Add a draft task if none is unfinished, and propose its allocation."
    )


class StaffMarksUploadSerializer(InputSerializer):
    file = serializers.FileField(help_text="With the columns task, author and score.")
    columns = ColumnMappingField(STAFF_MARK_FIELDS)


class TaskInFileSerializer(OutputSerializer):
    title = serializers.CharField()
    ratings = serializers.IntegerField()
    low = serializers.FloatField(help_text="As given, or else the lowest score seen.")
    high = serializers.FloatField()
    existing = serializers.IntegerField(allow_null=True, help_text="The task that these ratings would join.")


class IgnoredRowsSerializer(OutputSerializer):
    reason = serializers.CharField()
    rows = serializers.ListField(child=serializers.IntegerField(), source="row_numbers", help_text="From 1.")


class FileSummarySerializer(OutputSerializer):
    notices = StringListField()
    ignored_columns = StringListField(help_text="By title.")
    ignored_rows = IgnoredRowsSerializer(many=True)


class FilePreviewSerializer(FileSummarySerializer):
    version_tag = serializers.CharField(help_text="Send it as If-Match when you import the file.")


class RatingsPreviewSerializer(FilePreviewSerializer):
    tasks = TaskInFileSerializer(many=True)
    people = serializers.IntegerField()
    new_people = serializers.IntegerField(help_text="Those who would be added to the roster.")


class StaffMarksPreviewSerializer(FilePreviewSerializer):
    count = serializers.IntegerField()
    replaced_count = serializers.IntegerField(help_text="How many would replace a different staff mark.")


class ImportedStaffMarksSerializer(FileSummarySerializer):
    count = serializers.IntegerField()


class CompletedImportSerializer(ModelOutputSerializer):
    tasks = serializers.SerializerMethodField(help_text="The tasks that it added or changed.")
    added_member_count = serializers.SerializerMethodField()
    undo_error = serializers.SerializerMethodField(help_text="Why it cannot be undone. Empty if it can.")

    class Meta:
        model = RatingsImport
        fields = ["id", "file_name", "created_at", "tasks", "added_rating_count", "corrected_rating_count"]
        fields += ["added_member_count", "undo_error"]

    def get_tasks(self, ratings_import: RatingsImport) -> list[int]:
        return list(get_imported_tasks(ratings_import).values_list("pk", flat=True))

    def get_added_member_count(self, ratings_import: RatingsImport) -> int:
        return len(ratings_import.added_member_ids)

    def get_undo_error(self, ratings_import: RatingsImport) -> str:
        return get_import_undo_error(ratings_import)


@extend_schema(tags=["uploads"])
class RatingsUploadViewSet(BaseViewSet):
    parser_classes = [MultiPartParser]

    @extend_schema(request=RatingsUploadSerializer, responses=RatingsPreviewSerializer)
    @action(["post"], detail=False, url_path="preview", url_name="ratings-preview")
    def preview_ratings(self, request: Request, course_id: int) -> Response:
        """What a file of ratings holds (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(RatingsUploadSerializer)
        file = _build_read_options(body).read(_build_upload(course, body))
        matches = validate_ratings_import(course, file)
        counts = np.bincount(file.ratings.task, minlength=len(file.tasks))
        task_ids = {title: task.pk for title, task in matches.tasks.items()}
        preview = {
            **vars(file),
            "tasks": [
                {"title": title, "ratings": count, "low": low, "high": high, "existing": task_ids.get(title)}
                for title, count, (low, high) in zip(file.tasks, counts, file.ratings.scales, strict=True)
            ],
            "people": len(file.people),
            "new_people": len(file.people) - len(matches.member_ids),
            "version_tag": compute_version(get_import_version_values(course, matches)),
        }
        return Response(RatingsPreviewSerializer(preview).data)

    @extend_schema(request=RatingsImportSerializer, responses={202: JobSerializer}, parameters=[IF_MATCH])
    @action(["post"], detail=False, url_path="import", url_name="ratings-import")
    def import_ratings(self, request: Request, course_id: int) -> Response:
        """Check a file of ratings, and start a job that imports it as closed tasks (instructors)

        Every task needs its scale, from `low` and `high` or from `scales`. Importing again adds new ratings
        and corrects changed ones.
        """
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(RatingsImportSerializer)
        upload, read_options = _build_upload(course, body), _build_read_options(body)
        file = read_options.read(upload)
        if titles := get_tasks_needing_scale(file):
            message = _("Give the scale of %(tasks)s, in “low” and “high” or in “scales”.")
            raise serializers.ValidationError(message % {"tasks": format_value_list(titles)})
        job = request_ratings_import(
            upload,
            read_options=read_options,
            file=file,
            absent_is_missing=body.get("absent_is_missing"),
            add_next_task=body["add_next_task"],
            actor=self.user,
            expected_version=self.expected_version,
        )
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


@extend_schema(tags=["uploads"])
class RatingsImportViewSet(BaseViewSet):
    lookup_url_kwarg = "import_id"

    @extend_schema(operation_id="list_imports", responses=CompletedImportSerializer(many=True))
    def list(self, request: Request, course_id: int) -> Response:
        """The imports of ratings that changed the course, newest first (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        return self.build_list_response(get_completed_imports(course), CompletedImportSerializer)

    @extend_schema(responses={202: JobSerializer})
    @action(["post"], detail=True, url_path="undo", url_name="import-undo")
    def undo_import(self, request: Request, course_id: int, import_id: int) -> Response:
        """Start a job that undoes an import whose marks are not released (instructors)

        It deletes the tasks, ratings and people that the import added, and restores the ratings that it
        corrected. People who have since joined, been edited, or got other work or results stay.
        """
        _access, ratings_import = get_import_for_instructor(self.user, course_id, import_id)
        job = request_import_undo(ratings_import, actor=self.user)
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


@extend_schema(tags=["uploads"])
class StaffMarksUploadViewSet(BaseViewSet):
    parser_classes = [MultiPartParser]

    @extend_schema(request=StaffMarksUploadSerializer, responses=StaffMarksPreviewSerializer)
    @action(["post"], detail=False, url_path="preview", url_name="staff-marks-preview")
    def preview_staff_marks(self, request: Request, course_id: int) -> Response:
        """What a file of staff marks holds (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(StaffMarksUploadSerializer)
        file = read_staff_marks_file(_build_upload(course, body), mapping=body.get("columns", {}))
        preview = {
            **vars(file),
            "count": len(file.rows),
            "replaced_count": sum(row.stored_score not in (None, row.score) for row in file.rows),
            "version_tag": compute_version(file.version_values),
        }
        return Response(StaffMarksPreviewSerializer(preview).data)

    @extend_schema(
        request=StaffMarksUploadSerializer, responses=ImportedStaffMarksSerializer, parameters=[IF_MATCH]
    )
    @action(["post"], detail=False, url_path="import", url_name="staff-marks-import")
    def import_staff_marks(self, request: Request, course_id: int) -> Response:
        """Import staff marks from a file, all or nothing (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        body = self.validate_body(StaffMarksUploadSerializer)
        file = import_staff_marks(
            _build_upload(course, body),
            mapping=body.get("columns", {}),
            actor=self.user,
            expected_version=self.expected_version,
        )
        return Response(ImportedStaffMarksSerializer({**vars(file), "count": len(file.rows)}).data)


def _build_read_options(body: dict[str, Any]) -> RatingsReadOptions:
    return RatingsReadOptions(
        mapping=body.get("columns", {}),
        wide=body.get("wide"),
        task=body.get("task") or None,
        scale=(body["low"], body["high"]) if "low" in body else None,
        scales=body.get("scales", {}),
    )


def _build_upload(course: Course, body: dict[str, Any]) -> TableUpload:
    """Return an unsaved upload. The table reader checks its size."""
    return TableUpload(course=course, name=body["file"].name, data=body["file"].read())
