"""The contents of a release and its differences from the previous one."""

from collections.abc import Sequence

from django.db.models import F, FloatField, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from assessment.models import CourseGrade, Mark, Marksheet, Release, Task
from assessment.selectors.released_reviews import get_report_pins
from courses.models import Course


def get_previous_marksheet(marksheet: Marksheet) -> Marksheet | None:
    earlier_marksheets = Marksheet.objects.filter(task=marksheet.task_id, pk__lt=marksheet.pk)
    return earlier_marksheets.exclude(released_at=None).order_by("pk").last()


def get_changed_marks(marksheet: Marksheet) -> QuerySet[Mark]:
    """Return the new or changed marks, annotated with `points_before` and `status_before`.

    If `is_graded` has changed, every mark is new.
    """
    previous_marks = Mark.objects.filter(
        marksheet=get_previous_marksheet(marksheet),
        marksheet__is_graded=marksheet.is_graded,
        member=OuterRef("member"),
    )
    return marksheet.marks.annotate(
        points_before=Subquery(previous_marks.values("points")),
        status_before=Coalesce(Subquery(previous_marks.values("status")), Value("")),
    ).filter(_build_changed_condition("points") | ~Q(status=F("status_before")))


def get_marks_with_changed_feedback(marksheet: Marksheet) -> list[Mark]:
    """`get_changed_marks` for a feedback-only `marksheet`, without changes only to the undisclosed points."""

    def get_visible_state(mark: Mark) -> tuple[str, dict[int, int]]:
        return mark.status, get_report_pins([mark.report_mark_or_empty])

    previous_marks = Mark.objects.filter(
        marksheet=get_previous_marksheet(marksheet), marksheet__is_graded=False
    ).select_related("report_mark__staff_revision")
    previous_states = {mark.member_id: get_visible_state(mark) for mark in previous_marks}
    marks = get_changed_marks(marksheet).select_related("member", "report_mark__staff_revision")
    return [mark for mark in marks if get_visible_state(mark) != previous_states.get(mark.member_id)]


def get_changed_course_grades(release: Release) -> QuerySet[CourseGrade]:
    """Return the rows whose grade changed, annotated with `grade_before` and `rank_before`."""
    previous_release = Release.objects.filter(course=release.course_id, number=release.number - 1).first()
    previous_grades = CourseGrade.objects.filter(release=previous_release, member=OuterRef("member"))
    return release.course_grades.annotate(
        grade_before=Subquery(previous_grades.values("grade")),
        rank_before=Subquery(previous_grades.values("rank")),
    ).filter(_build_changed_condition("grade"))


def get_latest_release(course: Course) -> Release | None:
    return course.releases.order_by("number").last()


def get_releasable_marksheets(course: Course) -> QuerySet[Marksheet]:
    return Marksheet.objects.filter(
        task__course=course,
        released_at=None,
        task__state=Task.State.CLOSED,
        task_revision=F("task__revision"),
    ).order_by("task")


def get_release_marksheets(release: Release) -> list[Marksheet]:
    """Return the marksheets that the grades are made of, which excludes those of feedback-only tasks."""
    return list(release.marksheets.filter(is_graded=True).select_related("task").order_by("task"))


def get_all_release_marksheets(release: Release) -> list[Marksheet]:
    return list(release.marksheets.select_related("task").order_by("task"))


def get_latest_graded_release(course: Course) -> Release | None:
    """Return the latest release, or None if it holds only feedback and therefore no grades."""
    release = get_latest_release(course)
    return release if release and release.marksheets.filter(is_graded=True).exists() else None


def get_ranking_marks(
    marksheets: Sequence[Marksheet], member_ids: Sequence[int]
) -> dict[int, list[Mark | None]]:
    """Return each member's mark in each of `marksheets`, with only `status` and `points` loaded."""
    marks = Mark.objects.filter(marksheet__in=marksheets, member__in=member_ids)
    marks_by_key = {
        (mark.member_id, mark.marksheet_id): mark
        for mark in marks.only("member", "marksheet", "status", "points")
    }
    return {
        member_id: [marks_by_key.get((member_id, marksheet.pk)) for marksheet in marksheets]
        for member_id in member_ids
    }


def get_excused_course_grades(release: Release) -> QuerySet[CourseGrade]:
    """Return the rows whose grade is null because the learner is excused from every weighted task."""
    excused_marks = Mark.objects.filter(
        marksheet__releases=release, marksheet__is_graded=True, status=Mark.Status.EXCUSED
    )
    return release.course_grades.filter(
        grade=None, is_provisional=False, member__in=excused_marks.values("member")
    )


def _build_changed_condition(field: str) -> Q:
    """Return a null-safe inequality of `field` and its `<field>_before` annotation."""
    current, previous = (
        Coalesce(name, -1.0, output_field=FloatField()) for name in (field, f"{field}_before")
    )
    return ~Q(Exact(current, previous))
