"""The job handler that analyses a course's ratings and stores the estimates and marksheets."""

from dataclasses import asdict

import numpy as np
from django.db import IntegrityError
from django.db.models import Count, Sum

from assessment.jobs.cleanup import clean_up_course
from assessment.jobs.runner import JobContext
from assessment.messages.analysis import (
    ANALYSIS_ADAPTIVE_NOT_CONVERGED,
    ANALYSIS_CORRECTION_NOT_CONVERGED,
    ANALYSIS_MODEL_NOT_CONVERGED,
    STEP_READING_RATINGS,
    STEP_REMOVING_MARKS,
    STEP_WRITING_MARKS,
)
from assessment.messages.optimizer import encode_notices
from assessment.models import AnalysisRun, Estimate, Mark, Marksheet, ReportMark, Task
from assessment.optimizer_inputs import (
    AnalysisInputs,
    convert_nan_to_none,
    load_analysis_inputs,
    serialize_analysis_inputs,
)
from assessment.selectors.marks import get_latest_marksheet, is_marksheet_current
from assessment.services.allocations.proposals import request_next_allocation
from assessment.services.calibration import compute_class_shifts, store_class_shifts
from assessment.services.jobs import enqueue_job
from assessment.services.marks import hide_unused_analysis_runs, invalidate_marks
from assessment.services.marksheets import (
    MARK_FIELDS,
    REPORT_MARK_FIELDS,
    MarksheetDraft,
    activate_marksheet,
    build_marksheet_draft,
    get_mark_values_by_report,
)
from courses.db.bulk import insert_in_batches
from courses.exceptions import ActionError
from courses.models import Course, Role
from courses.utils.stored_messages import Message
from optimizer.analysis import AnalysisResult, analyse_ratings

_RATER_STATISTIC_FIELDS = ("variance", "signed_variance", "accuracy")


def run_marking_job(context: JobContext) -> None:
    course = context.job.course
    context.report_progress(0, STEP_READING_RATINGS())
    clean_up_course(context)
    # Each revision is read before the ratings, so a concurrent change leaves its marksheet out of date.
    tasks = list(course.tasks.filter(state=Task.State.CLOSED).order_by("pk"))
    try:
        _compute_and_store_marks(context, tasks)
    except (IntegrityError, ActionError):
        if course.tasks.filter(pk__in=[task.pk for task in tasks]).count() == len(tasks):
            raise
        # One of the tasks was deleted meanwhile.
        enqueue_job("mark", course=course)
    context.report_progress(0.95, STEP_REMOVING_MARKS())
    clean_up_course(context)


def _compute_and_store_marks(context: JobContext, tasks: list[Task]) -> None:
    course = context.job.course
    inputs = load_analysis_inputs(tasks)
    analysis = analyse_ratings(
        inputs.ratings,
        staff=inputs.staff,
        exemplars=inputs.exemplars,
        known_tasks=inputs.known_tasks,
        progress=lambda fraction, step: context.report_progress(0.1 + 0.6 * fraction, step),
    )
    context.report_progress(0.7, STEP_WRITING_MARKS())
    drafts = [
        build_marksheet_draft(task, get_mark_values_by_report(task, inputs=inputs, marks=analysis.marks))
        for task in tasks
        if not _has_current_released_marksheet(task)
    ]
    class_shifts = [compute_class_shifts(draft.task, inputs=inputs, marks=analysis.marks) for draft in drafts]
    analysis_run = _stage_analysis_run(context, inputs=inputs, analysis=analysis)
    staged_marksheets = [_stage_marksheet(context, draft, analysis_run=analysis_run) for draft in drafts]
    with context.atomic():
        course.acquire_lock()
        AnalysisRun.all_objects.filter(pk=analysis_run.pk).update(is_visible=True)
        for draft, staged_marksheet, shifts in zip(drafts, staged_marksheets, class_shifts, strict=True):
            activate_marksheet(draft, staged_marksheet)
            store_class_shifts(draft.task, shifts)
        _invalidate_drafts_if_roster_changed(course, drafts)
        hide_unused_analysis_runs(course, keep=analysis_run)
        request_next_allocation(course)


def _invalidate_drafts_if_roster_changed(course: Course, drafts: list[MarksheetDraft]) -> None:
    """A roster change checks the stored marksheets, and cannot see the drafts that replace them."""
    # Compared by checksum, because fetching every id would prolong the transaction.
    roster = course.members.filter(role=Role.LEARNER).aggregate(count=Count("pk"), total=Sum("pk", default=0))
    for draft in drafts:
        if roster != {"count": len(draft.learner_rows), "total": sum(draft.learner_rows)}:
            draft.task.acquire_lock()
            invalidate_marks(draft.task)


def _has_current_released_marksheet(task: Task) -> bool:
    marksheet = get_latest_marksheet(task)
    return (
        marksheet is not None and marksheet.released_at is not None and is_marksheet_current(marksheet, task)
    )


def _stage_analysis_run(
    context: JobContext, *, inputs: AnalysisInputs, analysis: AnalysisResult
) -> AnalysisRun:
    """Store an invisible run. If the model did not converge, store null estimates and a warning."""
    model, marks = analysis.fit, analysis.marks
    tasks = zip(inputs.task_ids.tolist(), model.tasks, strict=True)
    analysis_run = AnalysisRun(
        course=context.job.course,
        is_visible=False,
        inputs=serialize_analysis_inputs(inputs),
        task_parameters={
            task: asdict(parameters) for task, parameters in tasks if parameters and model.converged
        },
        task_statistics=_tabulate_task_statistics(inputs, analysis),
        report_spread=model.report_spread if model.converged else 0,
        collusion_rings=[inputs.member_ids[list(ring)].tolist() for ring in marks.rings],
        summary={**encode_notices(analysis.build_summary()), "warnings": _get_analysis_warnings(analysis)},
    )
    with context.atomic():
        analysis_run.save()
    flags = {name: flagged.tolist() for name, flagged in marks.flags.items()}
    person_count = inputs.ratings.person_count
    columns = {
        "member_id": inputs.member_ids.tolist(),
        "given_rating_count": np.bincount(inputs.ratings.rater, minlength=person_count).tolist(),
        "flags": [" ".join(name for name in flags if flags[name][index]) for index in range(person_count)],
        **{name: convert_nan_to_none(getattr(marks, name)) for name in _RATER_STATISTIC_FIELDS},
    }
    if marks.converged:
        columns |= {
            "severity_points": convert_nan_to_none(marks.severity),
            "severity_points_se": convert_nan_to_none(marks.severity_se),
        }
    if model.converged:
        estimates = {"ability": model.ability, "se": model.se, **vars(analysis.raters)}
        columns |= {name: convert_nan_to_none(values) for name, values in estimates.items()}
    insert_in_batches(Estimate, columns, atomic=context.atomic, analysis_run=analysis_run)
    return analysis_run


def _tabulate_task_statistics(
    inputs: AnalysisInputs, analysis: AnalysisResult
) -> dict[int, dict[str, float | None]]:
    if not analysis.marks.converged:
        return {}
    columns = {name: convert_nan_to_none(values) for name, values in analysis.marks.task_statistics.items()}
    return {
        task_id: {name: values[index] for name, values in columns.items()}
        for index, task_id in enumerate(inputs.task_ids.tolist())
    }


def _get_analysis_warnings(analysis: AnalysisResult) -> list[Message]:
    warnings = encode_notices(analysis.marks.summary["notices"])
    if not analysis.marks.converged:
        warnings.append(ANALYSIS_CORRECTION_NOT_CONVERGED())
    if not analysis.marks.adaptive_converged:
        warnings.append(ANALYSIS_ADAPTIVE_NOT_CONVERGED())
    if not analysis.fit.converged:
        warnings.append(ANALYSIS_MODEL_NOT_CONVERGED())
    return warnings


def _stage_marksheet(
    context: JobContext, draft: MarksheetDraft, *, analysis_run: AnalysisRun
) -> Marksheet | None:
    """Store `draft` as an invisible marksheet. Return None if it equals the released one."""
    if draft.equals_released:
        return None
    task = draft.task
    with context.atomic():
        marksheet = Marksheet.objects.create(
            task=task,
            is_visible=False,
            task_revision=task.revision,
            method=task.mark_method,
            lowest_points=task.lowest_points,
            weight=task.weight,
            is_graded=task.is_graded,
        )
    rows = draft.report_rows.values()
    columns = {
        **{name: [row[name] for row in rows] for name in REPORT_MARK_FIELDS},
        "report_id": list(draft.report_rows),
        "analysis_run_id": [
            row["analysis_run_id"] or (analysis_run.pk if row["ratings"] else None) for row in rows
        ],
    }
    insert_in_batches(ReportMark, columns, atomic=context.atomic, marksheet=marksheet)
    report_mark_ids = dict(marksheet.report_marks.values_list("report", "pk"))
    rows = draft.learner_rows.values()
    columns = {
        **{name: [row[name] for row in rows] for name in MARK_FIELDS},
        "member_id": list(draft.learner_rows),
        "report_mark_id": [report_mark_ids.get(row["report_id"]) for row in rows],
    }
    insert_in_batches(Mark, columns, atomic=context.atomic, marksheet=marksheet)
    return marksheet
