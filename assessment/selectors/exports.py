"""A release as a ranking table, an LMS gradebook or an archive for `peerassess analyse`."""

import io
import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from django.db.models import F
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _

from assessment.formats.gradebooks import EXCUSED, Gradebook, GradebookRow, GradebookScore, write_gradebook
from assessment.models import AnalysisRun, Mark, Release, ReportMark, Task
from assessment.optimizer_inputs import AnalysisInputs, deserialize_analysis_inputs
from assessment.selectors.releases import get_excused_course_grades, get_release_marksheets
from courses.models import Course
from courses.selectors.members import build_label_expressions
from courses.tabular import convert_rows_to_columns, write_csv, write_xlsx
from courses.tabular.cells import normalize_id
from courses.tabular.exceptions import format_value_list

ExportTable = dict[str, Iterable[Any]]

TABLE_FORMATS = ("csv", "xlsx")
_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}

_GRADEBOOK_IDENTITY_FIELDS = (
    "given_name",
    "family_name",
    "name",
    "email",
    "student_id",
    "username",
    "lms_id",
)

_RANKING_COLUMNS = {
    "rank": "rank",
    "name": "member__name",
    "email": "member__email",
    "student_id": "member__student_id",
    "grade": "grade",
    "provisional": "is_provisional",
    "ability": "ability",
    "ability_se": "se",
    "ability_rank": "ability_rank",
    "ability_rank_low": "ability_rank_low",
    "ability_rank_high": "ability_rank_high",
    "task_average": "task_average",
    "reviewing_credit": "credit",
    "reviews_done": "completed_review_count",
    "reviews_owed": "required_review_count",
}
_RANKING_TASK_FIELDS = {
    "points": "points",
    "status": "status",
    **{name: f"report_mark__{name}" for name in ("mark", "low", "high")},
}

_RELEASED_RESULT_COLUMNS = ("task", "author", "status", "mark", "points", "analysis")
_POINTS_RULE_COLUMNS = ("method", "low", "high", "lowest_points", "weight")
_ARCHIVE_README_TEMPLATE = """\
Release {number}

released.csv has each learner's result in each task. A task's marks are fixed when it is released, so they can
come from different analyses. The column "analysis" names the folder that holds what each was computed from.
To compute them again, run this in that folder, leaving out --staff if there is no staff.csv:

    peerassess analyse ratings.csv --tasks tasks.csv --staff staff.csv --out again

If there is an exemplars.csv, add --exemplars exemplars.csv.
In again/marks.csv, read the column that "method" names ("mark" for "recommended").
Points are lowest_points + (100 - lowest_points) x (mark - low) / (high - low), unless the status is
"override" or "missing". The average over tasks is weighted by "weight".
"""

MAX_GRADE_TITLE_LENGTH = 300


@dataclass(frozen=True)
class ExportFile:
    name: str
    data: bytes

    def build_response(self) -> HttpResponse:
        headers = {
            "Content-Type": _CONTENT_TYPES[self.name.rpartition(".")[2]],
            "Content-Disposition": content_disposition_header(True, self.name),
        }
        return HttpResponse(self.data, headers=headers)


def export_ranking(release: Release, *, file_format: str) -> ExportFile:
    return _build_table_file(
        f"{get_release_file_stem(release)}-ranking", build_ranking_table(release), file_format
    )


def export_all_rankings(*, file_format: str) -> ExportFile:
    return _build_table_file(
        "all-rankings", build_combined_ranking_table(Course.objects.order_by("pk")), file_format
    )


def export_ratings(release: Release, *, pseudonymous: bool) -> ExportFile:
    return ExportFile(
        f"{get_release_file_stem(release)}-ratings.zip",
        build_ratings_archive(release, pseudonymous=pseudonymous),
    )


def get_gradebook_file(gradebook: Gradebook, *, accept_notices: bool) -> ExportFile | None:
    """Return None if `gradebook` has notices that the caller must first show and have accepted."""
    if gradebook.notices and not accept_notices:
        return None
    return ExportFile(gradebook.file_name, gradebook.data)


def build_gradebook(
    release: Release,
    *,
    lms: str,
    grade_title: str = "",
    with_tasks: bool = True,
    with_provisional: bool = False,
) -> Gradebook:
    """Build a gradebook with columns out of 100. Omit withdrawn learners, whom an LMS may reject."""
    grade_title = grade_title.strip() or _("Peer assessment")
    marksheets = get_release_marksheets(release) if with_tasks else []
    titles = get_unique_task_titles(
        (marksheet.task for marksheet in marksheets), reserved_titles=[grade_title]
    )
    columns: dict[str, dict[int, GradebookScore]] = {
        title: {
            member_id: EXCUSED if status == Mark.Status.EXCUSED else points
            for member_id, status, points in marksheet.marks.values_list("member", "status", "points")
        }
        for title, marksheet in zip(titles, marksheets, strict=True)
    }
    columns[grade_title] = _get_grade_column(release, with_provisional=with_provisional)
    learners = release.course.members.learners().filter(course_grades__release=release).order_by("name", "pk")
    rows = [
        GradebookRow(
            scores={title: column.get(member_id) for title, column in columns.items()},
            section=section,
            **dict(zip(_GRADEBOOK_IDENTITY_FIELDS, identity, strict=True)),
        )
        for member_id, section, *identity in learners.annotate(**build_label_expressions()).values_list(
            "pk", "section_label", *_GRADEBOOK_IDENTITY_FIELDS
        )
    ]
    gradebook = write_gradebook(lms, points=dict.fromkeys(columns, 100), rows=rows)
    provisional_member_ids = release.course_grades.filter(is_provisional=True).values("member")
    names = list(learners.filter(pk__in=provisional_member_ids).values_list("name", flat=True))
    if not names:
        return gradebook
    notice = (
        _("These learners wait for a mark, and any grade that the file gives them is provisional: %s.")
        if with_provisional
        else _("These learners wait for a mark, so their grade is left empty: %s.")
    )
    return replace(gradebook, notices=(*gradebook.notices, notice % format_value_list(names, max_count=50)))


def get_unique_task_titles(tasks: Iterable[Task], *, reserved_titles: Iterable[str] = ()) -> list[str]:
    """Return one column title per task, with a numeric suffix on duplicates and on `reserved_titles`."""
    used_keys, titles = {normalize_id(title) for title in reserved_titles}, []
    for task in tasks:
        title, suffix = task.title, 1
        while normalize_id(title) in used_keys:
            suffix += 1
            title = f"{task.title} ({suffix})"
        used_keys.add(normalize_id(title))
        titles.append(title)
    return titles


def build_ranking_table(release: Release) -> ExportTable:
    course_grades, marksheets = _get_ranking_rows(release), get_release_marksheets(release)
    table = dict(convert_rows_to_columns(list(_RANKING_COLUMNS), (row[1:] for row in course_grades)))
    absent_row = (None, "waiting", None, None, None)
    for title, marksheet in zip(
        get_unique_task_titles(marksheet.task for marksheet in marksheets), marksheets, strict=True
    ):
        rows = marksheet.marks.values_list("member", *_RANKING_TASK_FIELDS.values())
        marks = {row[0]: row[1:] for row in rows}
        header = [f"{title}: {field}" for field in _RANKING_TASK_FIELDS]
        table.update(
            convert_rows_to_columns(header, (marks.get(row[0], absent_row) for row in course_grades))
        )
    return {**table, "release": [release.number] * len(course_grades)}


def build_combined_ranking_table(courses: Iterable[Course]) -> ExportTable:
    """Concatenate the latest ranking of each course, without the per-task columns."""
    latest_releases = {release.course_id: release for release in Release.objects.order_by("number")}
    rows = [
        (course.pk, course.title, release.number, *row[1:])
        for course in courses
        if (release := latest_releases.get(course.pk))
        for row in _get_ranking_rows(release)
    ]
    return dict(convert_rows_to_columns(["course_id", "course", "release", *_RANKING_COLUMNS], rows))


def build_ratings_archive(release: Release, *, pseudonymous: bool) -> bytes:
    marksheets = get_release_marksheets(release)
    marks = ReportMark.objects.filter(marksheet__in=marksheets)
    analysis_runs = AnalysisRun.objects.filter(pk__in=marks.values("analysis_run")).order_by("pk")
    directory_names = {
        analysis_run.pk: f"analysis-{number}" for number, analysis_run in enumerate(analysis_runs, 1)
    }
    member_names = (
        _generate_pseudonyms(release.course) if pseudonymous else _get_member_identifiers(release.course)
    )
    all_tasks = list(release.course.tasks.all())
    titles = dict(zip((task.pk for task in all_tasks), get_unique_task_titles(all_tasks), strict=True))

    tables: dict[str, ExportTable] = {}
    for analysis_run in analysis_runs:
        for name, table in _build_input_tables(
            deserialize_analysis_inputs(analysis_run.inputs), member_names=member_names, titles=titles
        ).items():
            tables[f"{directory_names[analysis_run.pk]}/{name}"] = table
    rows = []
    for marksheet in marksheets:
        task = marksheet.task
        rule_values = (
            marksheet.method,
            task.scale_low,
            task.scale_high,
            marksheet.lowest_points,
            marksheet.weight,
        )
        mark_rows = marksheet.marks.values_list(
            "member", "status", "report_mark__mark", "points", "report_mark__analysis_run"
        )
        rows += sorted(
            (
                titles[task.pk],
                member_names[member_id],
                status,
                mark,
                points,
                directory_names.get(run_id),
                *rule_values,
            )
            for member_id, status, mark, points, run_id in mark_rows
        )
    tables["released.csv"] = dict(
        convert_rows_to_columns((*_RELEASED_RESULT_COLUMNS, *_POINTS_RULE_COLUMNS), rows)
    )

    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("README.txt", _ARCHIVE_README_TEMPLATE.format(number=release.number))
        for name, table in tables.items():
            archive.writestr(name, write_csv(table))
    return buffer.getvalue()


def get_release_file_stem(release: Release) -> str:
    return f"{slugify(release.course.title) or 'course'}-release-{release.number}"


def _build_table_file(stem: str, table: ExportTable, file_format: str) -> ExportFile:
    if file_format == "xlsx":
        return ExportFile(f"{stem}.xlsx", write_xlsx({"Ranking": table}, decimals=3))
    return ExportFile(f"{stem}.csv", write_csv(table, decimals=3))


def _get_grade_column(release: Release, *, with_provisional: bool) -> dict[int, GradebookScore]:
    course_grades = (
        release.course_grades.all()
        if with_provisional
        else release.course_grades.filter(is_provisional=False)
    )
    excused_ids = get_excused_course_grades(release).values_list("member", flat=True)
    column: dict[int, GradebookScore] = dict(course_grades.values_list("member", "grade"))
    return column | dict.fromkeys(excused_ids, EXCUSED)


def _get_ranking_rows(release: Release) -> list[tuple[Any, ...]]:
    ordered = release.course_grades.order_by(F("rank").asc(nulls_last=True), "member__name", "member")
    return list(ordered.values_list("member", *_RANKING_COLUMNS.values()))


def _get_member_identifiers(course: Course) -> dict[int, str]:
    members = course.members.values_list("pk", "email", "student_id", "username", "name")
    names = {member_id: next(filter(None, identifiers), "?") for member_id, *identifiers in members}
    name_counts = Counter(map(normalize_id, names.values()))
    return {
        member_id: name if name_counts[normalize_id(name)] == 1 else f"{name} #{member_id}"
        for member_id, name in names.items()
    }


def _generate_pseudonyms(course: Course) -> dict[int, str]:
    """Return a random pseudonym per member id, so that two exports cannot be joined on it."""
    members = list(course.members.values_list("pk", flat=True))
    secrets.SystemRandom().shuffle(members)
    return {member_id: f"p{number:06}" for number, member_id in enumerate(members, 1)}


def _build_input_tables(
    inputs: AnalysisInputs, *, member_names: dict[int, str], titles: dict[int, str]
) -> dict[str, ExportTable]:
    """Sort rows by `member_names`, because the stored order would reveal who has which pseudonym."""
    names = np.array([member_names[member_id] for member_id in inputs.member_ids.tolist()], dtype=object)
    task_titles = np.array(
        [titles.get(task_id, f"Deleted task {task_id}") for task_id in inputs.task_ids.tolist()], dtype=object
    )
    name_ranks = np.argsort(np.argsort(names))
    ratings, staff = inputs.ratings, inputs.staff
    order = np.lexsort((name_ranks[ratings.rater], name_ranks[ratings.author], ratings.task))
    tables: dict[str, ExportTable] = {
        "ratings.csv": {
            "task": task_titles[ratings.task[order]],
            "author": names[ratings.author[order]],
            "rater": names[ratings.rater[order]],
            "score": ratings.score[order],
        },
        "tasks.csv": {
            "task": task_titles,
            "low": ratings.scales[:, 0],
            "high": ratings.scales[:, 1],
            **_build_task_parameter_columns(inputs),
        },
    }
    if staff.score.size:
        order = np.lexsort((name_ranks[staff.author], staff.task))
        tables["staff.csv"] = {
            "task": task_titles[staff.task[order]],
            "author": names[staff.author[order]],
            "score": staff.score[order],
        }
    if (exemplars := inputs.exemplars).score.size:
        order = np.lexsort((name_ranks[exemplars.rater], exemplars.exemplar))
        tables["exemplars.csv"] = {
            "task": task_titles[exemplars.task[order]],
            "exemplar": exemplars.exemplar[order] + 1,
            "rater": names[exemplars.rater[order]],
            "score": exemplars.score[order],
            "staff_score": exemplars.staff_score[exemplars.exemplar[order]],
        }
    return tables


def _build_task_parameter_columns(inputs: AnalysisInputs) -> ExportTable:
    max_threshold_count = max(
        (len(parameters.thresholds) for parameters in inputs.known_tasks.values()), default=0
    )
    values = np.full((inputs.ratings.task_count, 1 + max_threshold_count), np.nan)
    for index, parameters in inputs.known_tasks.items():
        values[index, : 1 + len(parameters.thresholds)] = parameters.discrimination, *parameters.thresholds
    header = ["discrimination", *(f"threshold_{index}" for index in range(1, max_threshold_count + 1))]
    return dict(zip(header, values.T, strict=True))
