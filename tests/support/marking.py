"""Staff reviews and staff-only tasks in tests."""

from assessment.models import Task
from assessment.services.staff_reviews import claim_report, submit_staff_review
from tests.support.factories import get_time_in_hours, make_report, make_task


def make_staff_only_task(course, authors, **fields):
    """Create an open task whose deadline has passed, with a report by each of `authors`."""
    fields = {"submit_by": get_time_in_hours(-1), "review_by": None, **fields}
    task = make_task(course, Task.State.OPEN, is_staff_only=True, **fields)
    for author in authors:
        make_report(task, author)
    return task


def get_report(task, author):
    return task.reports.get(authors=author)


def mark_report(report, marker, level, comment=""):
    """Claim `report` and submit a staff review of it under the default rubric."""
    return submit_staff_review(review=claim_report(report, marker=marker), levels=[level], comment=comment)
