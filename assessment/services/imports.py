"""Validating and requesting a ratings import or its undo, and importing staff marks."""

import math
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from assessment.formats.ignored_rows import IgnoredRowGroup, find_ignored_columns, find_skipped_rows
from assessment.formats.ratings import STAFF_MARK_FIELDS, RatingsFile, read_ratings
from assessment.formats.tasks import Scale
from assessment.messages.moderation import STAFF_MARK_SET
from assessment.models import (
    ImportedTask,
    Job,
    MarkOverride,
    Marksheet,
    RatingsImport,
    StaffMark,
    Task,
    TaskAccommodation,
)
from assessment.permissions import check_ratings_readable
from assessment.selectors.imports import get_course_change_marker, get_imported_tasks, match_ids_to_members
from assessment.selectors.tasks import has_unfinished_task
from assessment.services import tasks as task_services
from assessment.services.authorships import get_or_create_report_ids
from assessment.services.jobs import enqueue_job
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import check_staff_mark
from assessment.utils.job_kinds import IMPORT_JOB_KINDS
from courses.db.bulk import insert_rows
from courses.exceptions import ActionError
from courses.models import AuditEntry, Course, Member, Role, TableUpload, User
from courses.tabular import ColumnMapping, read_table
from courses.tabular.cells import MAX_ID_LENGTH, normalize_id
from courses.utils.versions import check_version

MAX_IMPORTED_TASK_COUNT = 100
MAX_IMPORTED_RESULT_COUNT = 1_000_000
MAX_STAFF_MARK_ROW_COUNT = 5_000
MAX_DEFAULT_TASK_TITLE_LENGTH = 200


@dataclass(frozen=True, kw_only=True)
class RatingsReadOptions:
    """The arguments of `read_ratings`. They are stored in the import job under these field names."""

    mapping: dict[str, str] = field(default_factory=dict)
    wide: bool | None = None
    task: str | None = None
    scale: Scale | None = None
    scales: dict[str, Scale] = field(default_factory=dict)

    def read(self, upload: TableUpload) -> RatingsFile:
        return read_ratings(bytes(upload.data), name=upload.name, **vars(self))


@dataclass(frozen=True)
class ImportMatches:
    """The existing members and tasks that a file refers to, keyed by their ids in the file."""

    member_ids: dict[str, int]
    tasks: dict[str, Task]


@dataclass(frozen=True)
class StaffMarkRow:
    task: Task
    author: Member
    score: float
    # The staff mark that it replaces.
    stored_score: float | None


@dataclass(frozen=True)
class StaffMarksFile:
    rows: list[StaffMarkRow]
    notices: tuple[str, ...]
    ignored_columns: tuple[str, ...]
    ignored_rows: tuple[IgnoredRowGroup, ...]

    @property
    def version_values(self) -> dict[str, Any]:
        return {"marks": sorted((row.task.pk, row.author.pk, row.stored_score) for row in self.rows)}


def request_ratings_import(
    upload: TableUpload,
    *,
    read_options: RatingsReadOptions,
    absent_is_missing: bool | None,
    add_next_task: bool,
    actor: User,
    expected_version: str | None = None,
    file: RatingsFile | None = None,
) -> Job:
    """Validate the upload as the job will, then queue it. Pass `file` if the upload was read already."""
    course = upload.course
    matches = validate_ratings_import(course, file or read_options.read(upload), add_next_task=add_next_task)
    check_version(
        expected_version,
        get_import_version_values(course, matches),
        message=_("Nothing was imported: the roster or the imported tasks changed after the preview."),
    )
    if upload.pk is None:
        upload.save()
    return enqueue_job(
        "import",
        course=course,
        upload=upload.pk,
        reading=asdict(read_options),
        absent_is_missing=absent_is_missing,
        add_next_task=add_next_task,
        actor=actor.pk,
    )


def validate_ratings_import(
    course: Course, file: RatingsFile, *, add_next_task: bool = False
) -> ImportMatches:
    """Raise `ActionError` unless `file` can be imported into `course` as it is now."""
    if (
        len(file.tasks) > MAX_IMPORTED_TASK_COUNT
        or len(file.tasks) * len(file.people) > MAX_IMPORTED_RESULT_COUNT
    ):
        message = _("A file can bring at most {tasks} tasks, and {results:,} tasks × people.")
        raise ActionError(message.format(tasks=MAX_IMPORTED_TASK_COUNT, results=MAX_IMPORTED_RESULT_COUNT))
    if len(longest_id := max(*file.tasks, *file.people, key=len)) > MAX_ID_LENGTH:
        raise ActionError(_("The id “%.40s…” is too long.") % longest_id)
    tasks = _match_tasks(course, file)
    added_task_count = len(file.tasks) - len(tasks) + (add_next_task and not has_unfinished_task(course))
    if added_task_count and course.tasks.count() + added_task_count > task_services.MAX_TASK_COUNT:
        message = _("A course can have at most %(limit)d tasks, and this import would add %(count)d.")
        raise ActionError(message % {"limit": task_services.MAX_TASK_COUNT, "count": added_task_count})
    member_ids = match_ids_to_members(course, file.people)
    staff_ids = set(
        course.members.filter(role__in=[Role.INSTRUCTOR, Role.ASSISTANT]).values_list("pk", flat=True)
    )
    for author in np.unique(file.ratings.author):
        if member_ids.get(file.people[author]) in staff_ids:
            raise ActionError(_("“%s” wrote a report in the file, but is staff here.") % file.people[author])
    return ImportMatches(member_ids=member_ids, tasks=tasks)


def get_tasks_needing_scale(file: RatingsFile) -> list[str]:
    """Return the titles whose scale must be stated or confirmed: an inferred one can misstate every mark."""
    return [title for title, is_given in zip(file.tasks, file.scale_given, strict=True) if not is_given]


def get_import_version_values(course: Course, matches: ImportMatches) -> dict[str, Any]:
    """Return the values that version the confirmation of an import. See `courses.utils.versions`."""
    records = ImportedTask.objects.filter(task__in=matches.tasks.values())
    active_jobs = course.jobs.filter(kind__in=IMPORT_JOB_KINDS, status__in=Job.ACTIVE_STATUSES)
    return {
        "people": matches.member_ids,
        "tasks": {title: task.pk for title, task in matches.tasks.items()},
        "latest_import": records.aggregate(id=Max("ratings_import"))["id"],
        "active_jobs": sorted(active_jobs.values_list("pk", flat=True)),
    }


def read_staff_marks_file(upload: TableUpload, *, mapping: ColumnMapping) -> StaffMarksFile:
    """Parse `upload`, ignoring blank and repeated scores. Raise `TableError` for any other invalid row."""
    course = upload.course
    table = read_table(
        bytes(upload.data),
        name=upload.name,
        fields=STAFF_MARK_FIELDS,
        required=list(STAFF_MARK_FIELDS),
        mapping=mapping,
    )
    if len(table) > MAX_STAFF_MARK_ROW_COUNT:
        raise table.build_error(
            MAX_STAFF_MARK_ROW_COUNT, _("A file can bring at most %d staff marks.") % MAX_STAFF_MARK_ROW_COUNT
        )
    tasks_by_key = defaultdict(list)
    for task in course.tasks.all():
        tasks_by_key[normalize_id(task.title)].append(task)
    member_ids = match_ids_to_members(course, set(map(normalize_id, table.get_ids("author").values)))
    members = course.members.in_bulk(member_ids.values())
    stored_marks = StaffMark.objects.filter(report__task__course=course).list_author_scores()
    stored_scores = {(task_id, author_id): score for task_id, author_id, score in stored_marks}
    overridden_or_excused_keys = {
        *MarkOverride.objects.filter(task__course=course).values_list("task", "author"),
        *TaskAccommodation.objects.filter(task__course=course, excused=True).values_list("task", "member"),
    }
    rows: dict[tuple[int, int], StaffMarkRow] = {}
    ignored_rows_by_reason = defaultdict(list)
    cells = zip(
        table.get_texts("task"), table.get_texts("author"), table.get_numbers("score").tolist(), strict=True
    )
    for index, (title, author_key, score) in enumerate(cells):
        if math.isnan(score):
            ignored_rows_by_reason[_("Blank staff marks were left out")].append(table.rows[index])
            continue
        if len(tasks_by_key[normalize_id(title)]) != 1:
            raise table.build_error(
                index, _("The course does not have exactly one task called “%s”.") % title
            )
        if normalize_id(author_key) not in member_ids:
            message = _("Nobody here has “%s” as a student id, username or address.")
            raise table.build_error(index, message % author_key)
        task, author = tasks_by_key[normalize_id(title)][0], members[member_ids[normalize_id(author_key)]]
        key = task.pk, author.pk
        # With a score the check makes queries, which only these rows need.
        needs_full_check = key in overridden_or_excused_keys or not task.scale_low <= score <= task.scale_high
        try:
            check_ratings_readable(task)
            check_staff_mark(task, author=author, score=score if needs_full_check else None)
        except ActionError as error:
            raise table.build_error(index, str(error)) from error
        if key not in rows:
            rows[key] = StaffMarkRow(task, author, score, stored_scores.get(key))
        elif rows[key].score == score:
            ignored_rows_by_reason[_("Repeated staff marks count once")].append(table.rows[index])
        else:
            raise table.build_error(index, _("An earlier row gives “%s” another mark.") % author_key)
    return StaffMarksFile(
        rows=list(rows.values()),
        notices=table.notices,
        ignored_columns=find_ignored_columns(table),
        ignored_rows=(
            *find_skipped_rows(table),
            *(
                IgnoredRowGroup(reason, np.array(row_numbers))
                for reason, row_numbers in ignored_rows_by_reason.items()
            ),
        ),
    )


def import_staff_marks(
    upload: TableUpload, *, mapping: ColumnMapping, actor: User, expected_version: str | None = None
) -> StaffMarksFile:
    """Store all the staff marks of `upload` in one transaction, and return the parsed file."""
    course = upload.course
    marker = get_course_change_marker(course)
    file = read_staff_marks_file(upload, mapping=mapping)
    with transaction.atomic():
        tasks = Task.acquire_course_locks(course)
        if get_course_change_marker(course) != marker:
            file = read_staff_marks_file(upload, mapping=mapping)
        rows_by_task = defaultdict(list)
        for row in file.rows:
            if row.score != row.stored_score:
                rows_by_task[row.task.pk].append(row)
        if rows_by_task:
            message = _("Nothing was imported: some of these staff marks were changed after the preview.")
            check_version(expected_version, file.version_values, message=message)
        for task in tasks:
            if rows := rows_by_task[task.pk]:
                _store_staff_marks(task, rows, actor=actor)
    return file


def get_import_undo_error(ratings_import: RatingsImport) -> str:
    """Return why `ratings_import` cannot be undone, or an empty string."""
    tasks = get_imported_tasks(ratings_import)
    released = Marksheet.objects.filter(task__in=tasks, released_at__gte=ratings_import.completed_at)
    if marksheet := released.select_related("task").first():
        return _("The marks of “%(task)s” have been released since this import.") % {"task": marksheet.task}
    later_records = ImportedTask.objects.filter(task__in=tasks, ratings_import__gt=ratings_import.pk)
    if title := later_records.values_list("task__title", flat=True).first():
        return _("A later import changed “%(task)s”. Undo that one first.") % {"task": title}
    return ""


@transaction.atomic
def request_import_undo(ratings_import: RatingsImport, *, actor: User) -> Job:
    course = ratings_import.course
    course.acquire_lock()
    check_import_undoable(ratings_import)
    return enqueue_job("undo-import", course=course, ratings_import=ratings_import.pk, actor=actor.pk)


def check_import_undoable(ratings_import: RatingsImport) -> None:
    if error := get_import_undo_error(ratings_import):
        raise ActionError(f"{_('The import cannot be undone.')} {error}")


def _match_tasks(course: Course, file: RatingsFile) -> dict[str, Task]:
    # Among equal titles a task that was not imported sorts last, so it is matched and rejected.
    tasks_by_key = {normalize_id(task.title): task for task in course.tasks.order_by("-is_imported", "pk")}
    matches = {}
    for index, title in enumerate(file.tasks):
        if task := tasks_by_key.get(normalize_id(title)):
            if not task.is_imported:
                message = _("The course has a task of its own called “%s”. Rename one of the two.")
                raise ActionError(message % title)
            _check_scale(task, file, index)
            matches[title] = task
    return matches


def _check_scale(task: Task, file: RatingsFile, index: int) -> None:
    if file.scale_given[index]:
        if file.ratings.scales[index].tolist() == [task.scale_low, task.scale_high]:
            return
    else:
        scores = file.ratings.score[file.ratings.task == index]
        if ((task.scale_low <= scores) & (scores <= task.scale_high)).all():
            return
    message = _("“%(title)s” was imported on the scale %(scale_low)g to %(scale_high)g.") % vars(task)
    if task.marksheets.exclude(released_at=None).exists():
        advice = _("Its marks are released, so use that scale again or give the task another title.")
    else:
        advice = _("Use that scale again. If it was wrong, first undo that import, under “Upload ratings”.")
    raise ActionError(f"{message} {advice}")


def _store_staff_marks(task: Task, rows: list[StaffMarkRow], *, actor: User) -> None:
    """The bulk form of `set_staff_mark`."""
    author_ids, scores = [row.author.pk for row in rows], [row.score for row in rows]
    report_ids_by_author = get_or_create_report_ids(task, author_ids)
    report_ids = [report_ids_by_author[author_id] for author_id in author_ids]
    # An update keeps the feedback of a staff review.
    StaffMark.objects.bulk_create(
        [StaffMark(report_id=pk, score=score) for pk, score in zip(report_ids, scores, strict=True)],
        update_conflicts=True,
        unique_fields=["report"],
        update_fields=["score"],
    )
    messages = [STAFF_MARK_SET(score=score, task=task) for score in scores]
    insert_rows(AuditEntry, {"member_id": author_ids, "message": messages}, course=task.course, actor=actor)
    invalidate_marks(task)
