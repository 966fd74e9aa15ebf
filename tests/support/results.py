"""Computing, reading and releasing marks in tests."""

from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.releases import get_releasable_marksheets
from assessment.services.marks import invalidate_marks
from assessment.services.releases import release_marks
from tests.support.factories import run_jobs


def get_marks_by_member(task):
    """Run queued jobs and return the latest marks by member id."""
    run_jobs()
    return {mark.member_id: mark for mark in get_latest_marksheet(task).marks.select_related("report_mark")}


def recompute_task_marks(task):
    invalidate_marks(task)
    return get_marks_by_member(task)


def release_all_marks(instructor):
    run_jobs()
    marksheet_ids = [marksheet.pk for marksheet in get_releasable_marksheets(instructor.course)]
    return release_marks(instructor.course, marksheet_ids=marksheet_ids, actor=instructor.user)


def mark_and_release(instructor, *changed_tasks):
    """Recompute the marks of `changed_tasks` and release everything that is releasable."""
    for task in changed_tasks:
        invalidate_marks(task)
    return release_all_marks(instructor)
