"""Template context that several staff pages share."""

from typing import Any

from assessment.models import ReportVersion, Task
from assessment.selectors.anonymized import DisplayedReport
from assessment.selectors.comparisons import build_identified_report
from assessment.selectors.marks import (
    get_marksheet_status,
    get_released_marksheet,
)
from assessment.selectors.release_preview import OutdatedPreviewError, compute_release_preview
from assessment.services.releases import get_release_error
from courses.models import Course
from courses.permissions import CourseAccess
from courses.selectors.search import get_member_search_fields

MEMBER_SEARCH_FIELDS = get_member_search_fields("member")


def get_marksheet_context(access: CourseAccess, task: Task) -> dict[str, Any]:
    has_release = get_released_marksheet(task) is not None
    return {"access": access, "task": task, "has_release": has_release, **vars(get_marksheet_status(task))}


def get_release_preview_context(course: Course, marksheet_ids: list[int]) -> dict[str, Any]:
    """Return an empty context if a marksheet went out of date during this request."""
    try:
        preview = compute_release_preview(course, marksheet_ids=marksheet_ids)
    except OutdatedPreviewError:
        return {}
    return {"preview": preview, "release_error": get_release_error(course, preview)}


def get_staff_report(version: ReportVersion | None) -> DisplayedReport | None:
    return build_identified_report(version) if version else None
