"""Invalidating marks so that a job recomputes them, and hiding unused analysis runs."""

from django.db.models import F

from assessment.models import AnalysisRun, Marksheet, Release, ReportMark, Task
from assessment.selectors.marks import get_latest_marksheet
from assessment.services.jobs import enqueue_job
from courses.models import Course


def invalidate_marks(task: Task) -> None:
    """Queue a recomputation. Call with `task` locked, after closing it or changing an input of its marks."""
    if task.state == Task.State.CLOSED:
        Task.objects.filter(pk=task.pk).update(revision=F("revision") + 1)
        task.refresh_from_db(fields=["revision"])
        enqueue_job("mark", course=task.course)


def invalidate_marks_for_new_learners(*, course: Course, **signal: object) -> None:
    """Handle `roster_changed`: invalidate each closed task in which a learner has no result."""
    for task in course.tasks.filter(state=Task.State.CLOSED):
        marksheet = get_latest_marksheet(task)
        if (
            not marksheet
            or course.members.learners().exclude(pk__in=marksheet.marks.values("member")).exists()
        ):
            task.acquire_lock()
            invalidate_marks(task)


def hide_unused_analysis_runs(course: Course, *, keep: AnalysisRun | None) -> None:
    """Hide unreferenced runs except `keep`, for `clean_up_course` to delete. Call with `course` locked."""
    visible_marksheets = Marksheet.objects.filter(task__course=course)
    for run_id in course.analysis_runs.exclude(pk=keep.pk if keep else 0).values_list("pk", flat=True):
        marks = ReportMark.objects.filter(analysis_run=run_id, marksheet__in=visible_marksheets)
        if not (Release.objects.filter(analysis_run=run_id).exists() or marks.exists()):
            AnalysisRun.objects.filter(pk=run_id).update(is_visible=False)
