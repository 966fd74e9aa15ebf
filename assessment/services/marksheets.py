"""Building a marksheet from an analysis, excusals and overrides, and activating it."""

from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from django.db.models import Count, F, Q

from assessment.models import Mark, Marksheet, Review, StaffMark, Task
from assessment.optimizer_inputs import AnalysisInputs, convert_nan_to_none
from assessment.selectors.marks import get_points_rule, get_released_marksheet
from assessment.selectors.reviews import get_review_revisions
from courses.models import Role
from optimizer.marks import Marks

MARK_FIELDS = ["status", "points", "override_reason", "required_review_count", "completed_review_count"]
_FROZEN_TASK_FIELDS = ["weight", "lowest_points", "is_graded"]

MarkRow = dict[str, Any]


@dataclass(frozen=True)
class MarkValues:
    """The fields of a `ReportMark` from an analysis. `analysis_run_id` is None until the run is stored."""

    analysis_run_id: int | None = None
    mark: float | None = None
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    median: float | None = None
    adaptive: float | None = None
    staff_score: float | None = None
    calibration: float | None = None
    check_priority: float | None = None
    ratings: list[list] = field(default_factory=list)

    @property
    def raw_scores(self) -> tuple[float | None, list[list]]:
        return self.staff_score, [rating[:2] for rating in self.ratings]


MARK_VALUE_FIELDS = [field.name for field in fields(MarkValues)]
REPORT_MARK_FIELDS = [*MARK_VALUE_FIELDS, "rating_count", "review_revisions", "staff_revision_id"]


@dataclass(frozen=True)
class MarksheetDraft:
    task: Task
    released_marksheet: Marksheet | None
    # `REPORT_MARK_FIELDS` by report id.
    report_rows: dict[int, MarkRow]
    # `MARK_FIELDS` and "report_id" (a key of `report_rows`, or None) by member id.
    learner_rows: dict[int, MarkRow]
    equals_released: bool
    # False also if `Task.recompute_all` is set but would change no points.
    is_recomputed: bool


def get_mark_values_by_report(task: Task, *, inputs: AnalysisInputs, marks: Marks) -> dict[int, MarkValues]:
    """Return the values of each report that has a rating or a staff mark, by report id."""
    task_index = int(inputs.task_ids.searchsorted(task.pk))
    reports, staff = inputs.ratings.reports, inputs.staff
    is_in_task = staff.task == task_index
    authors = inputs.member_ids[staff.author[is_in_task]].tolist()
    staff_scores = dict(zip(authors, staff.score[is_in_task].tolist(), strict=True))
    values_by_author = {
        author: MarkValues(mark=score, staff_score=score) for author, score in staff_scores.items()
    }

    report_indices = np.flatnonzero(reports.task == task_index)
    columns = {
        name: convert_nan_to_none(values[report_indices])
        for name, values in _get_mark_columns(task.mark_method, marks).items()
    }
    ratings = _group_ratings_by_report(task, task_index, inputs=inputs, marks=marks)
    for index, author in enumerate(inputs.member_ids[reports.author[report_indices]].tolist()):
        row: dict = {name: values[index] for name, values in columns.items()}
        if author in staff_scores:
            row.update(mark=staff_scores[author], staff_score=staff_scores[author])
            row.update(low=None, high=None, calibration=None)
        values_by_author[author] = MarkValues(**row, ratings=ratings[report_indices[index]])
    return {
        report_id: values_by_author[author_id]
        for author_id, report_id in task.authorships.values_list("member", "report")
        if author_id in values_by_author
    }


def build_marksheet_draft(task: Task, computed_values: dict[int, MarkValues]) -> MarksheetDraft:
    """Return the rows of the task's next marksheet. `computed_values` is keyed by report id."""
    released = get_released_marksheet(task)
    released_report_rows, released_learner_rows = _load_rows(released) if released else ({}, {})
    # Nobody has seen the scores of a feedback-only release, so the first graded one need not keep them.
    becomes_graded = task.is_graded and released is not None and not released.is_graded
    keepable_rows = {} if becomes_graded else released_report_rows
    kept_values = {
        report_id: _keep_released_values_if_unchanged(values, keepable_rows.get(report_id))
        for report_id, values in computed_values.items()
    }
    learner_rows = _build_learner_rows(task, kept_values)
    is_recomputed = False
    if task.recompute_all:
        recomputed_rows = _build_learner_rows(task, computed_values)
        is_recomputed = any(
            row["points"] != learner_rows.get(member_id, row)["points"]
            for member_id, row in recomputed_rows.items()
        )
        if is_recomputed:
            learner_rows = recomputed_rows

    values_by_report = computed_values if is_recomputed else kept_values
    review_revisions = get_review_revisions(task)
    staff_revision_ids = dict(StaffMark.objects.filter(report__task=task).values_list("report", "revision"))
    report_rows = {
        report_id: {
            **vars(values_by_report[report_id]),
            "rating_count": len(values_by_report[report_id].ratings),
            "review_revisions": review_revisions.get(report_id, {}),
            "staff_revision_id": staff_revision_ids.get(report_id),
        }
        for row in learner_rows.values()
        if (report_id := row["report_id"]) is not None
    }
    equals_released = (
        released is not None
        and all(getattr(released, name) == getattr(task, name) for name in _FROZEN_TASK_FIELDS)
        and (report_rows, learner_rows) == (released_report_rows, released_learner_rows)
    )
    return MarksheetDraft(
        task=task,
        released_marksheet=released,
        report_rows=report_rows,
        learner_rows=learner_rows,
        equals_released=equals_released,
        is_recomputed=is_recomputed,
    )


def activate_marksheet(draft: MarksheetDraft, staged_marksheet: Marksheet | None) -> None:
    """Replace the task's unreleased marksheet with `staged_marksheet`. Call with the course locked."""
    task = draft.task
    # `acquire_lock` refreshes the instance, and `task` must keep the revision that was analysed.
    current_task = copy(task)
    current_task.acquire_lock()
    if current_task.state != Task.State.CLOSED or get_released_marksheet(task) != draft.released_marksheet:
        # Reopened or released concurrently. Any later change has queued another job.
        return
    if not draft.is_recomputed:
        # A flag left set would recompute every mark at the next staff mark.
        Task.objects.filter(pk=task.pk, revision=task.revision).update(recompute_all=False)
    task.marksheets.filter(released_at=None).update(is_visible=False)
    if staged_marksheet:
        Marksheet.all_objects.filter(pk=staged_marksheet.pk).update(is_visible=True)
    elif draft.released_marksheet:
        Marksheet.objects.filter(pk=draft.released_marksheet.pk).update(task_revision=task.revision)


def _load_rows(marksheet: Marksheet) -> tuple[dict[int, MarkRow], dict[int, MarkRow]]:
    """Return `marksheet` in the form of `MarksheetDraft.report_rows` and `MarksheetDraft.learner_rows`."""
    report_rows = marksheet.report_marks.values("report", *REPORT_MARK_FIELDS)
    learner_rows = marksheet.marks.values("member", *MARK_FIELDS, report_id=F("report_mark__report"))
    return {row.pop("report"): row for row in report_rows}, {row.pop("member"): row for row in learner_rows}


def _build_learner_rows(task: Task, values_by_report: dict[int, MarkValues]) -> dict[int, MarkRow]:
    """Convert each report's mark to its authors' points, unless they are excused or have an override."""
    report_ids = dict(task.authorships.values_list("member", "report"))
    submitter_ids = set(task.authorships.submitted().values_list("member", flat=True))
    excused_ids = set(task.accommodations.filter(excused=True).values_list("member", flat=True))
    overrides = {override.author_id: override for override in task.overrides.all()}
    review_counts = _count_reviews_by_rater(task)
    rule = get_points_rule(task)

    rows = {}
    # Withdrawn learners too, so that their marks are there if they return.
    for member_id in task.course.members.filter(role=Role.LEARNER).values_list("pk", flat=True):
        report_id = report_ids.get(member_id)
        values = values_by_report.get(report_id) if report_id else None
        points, reason = None, ""
        if member_id in excused_ids:
            status = Mark.Status.EXCUSED
        elif override := overrides.get(member_id):
            status, points, reason = Mark.Status.OVERRIDE, override.points, override.reason
        elif values and values.mark is not None:
            status = Mark.Status.PEERS if values.staff_score is None else Mark.Status.STAFF
            points = round(rule.compute_points(values.mark), 2)
        elif member_id in submitter_ids or not task.absent_is_missing:
            status = Mark.Status.WAITING
        else:
            status, points = Mark.Status.MISSING, 0.0
        required_count, completed_count = (
            (0, 0) if member_id in excused_ids else review_counts.get(member_id, (0, 0))
        )
        rows[member_id] = {
            "report_id": report_id if values else None,
            "status": status.value,
            "points": points,
            "override_reason": reason,
            "required_review_count": required_count,
            "completed_review_count": completed_count,
        }
    return rows


def _get_mark_columns(method: str, marks: Marks) -> dict[str, np.ndarray]:
    """Return `MarkValues` columns. A method that did not converge yields no mark."""
    adaptive = np.where(marks.adaptive_converged, marks.adaptive, np.nan)
    columns = {"mean": marks.mean, "median": marks.median, "adaptive": adaptive}
    if method != Task.MarkMethod.RECOMMENDED:
        columns["mark"] = columns[method]
    elif marks.converged:
        columns.update(mark=marks.mark, low=marks.low, high=marks.high, calibration=marks.calibration)
    return {**columns, "check_priority": marks.check_priority}


def _group_ratings_by_report(
    task: Task, task_index: int, *, inputs: AnalysisInputs, marks: Marks
) -> dict[int, list[list]]:
    rating_indices = np.flatnonzero(inputs.ratings.task == task_index)
    rating_indices = rating_indices[np.argsort(inputs.review_ids[rating_indices])]
    is_corrected = task.mark_method == Task.MarkMethod.RECOMMENDED and marks.converged
    ratings_by_report: dict[int, list[list]] = {}
    for report, *rating in zip(
        inputs.ratings.report[rating_indices].tolist(),
        inputs.review_ids[rating_indices].tolist(),
        inputs.ratings.score[rating_indices].tolist(),
        convert_nan_to_none(np.where(is_corrected, marks.corrected[rating_indices].round(6), np.nan)),
        convert_nan_to_none(np.where(is_corrected, marks.weight[rating_indices].round(6), np.nan)),
        strict=True,
    ):
        ratings_by_report.setdefault(report, []).append(rating)
    return ratings_by_report


def _keep_released_values_if_unchanged(computed: MarkValues, released_row: MarkRow | None) -> MarkValues:
    """Return the released values if the raw scores are equal: new rater estimates must not change them."""
    if released_row is None:
        return computed
    released = MarkValues(**{name: released_row[name] for name in MARK_VALUE_FIELDS})
    return released if released.mark is not None and released.raw_scores == computed.raw_scores else computed


def _count_reviews_by_rater(task: Task) -> dict[int, tuple[int, int]]:
    """Return (required count, completed count) by rater id."""
    reviews = task.reviews.peer().filter(
        status__in=Review.REQUIRED_STATUSES, report__in=task.reports.submitted()
    )
    counts = reviews.values_list("rater").annotate(
        required=Count("pk"), completed=Count("pk", filter=Q(status=Review.Status.SUBMITTED))
    )
    return {rater_id: (required, completed) for rater_id, required, completed in counts}
