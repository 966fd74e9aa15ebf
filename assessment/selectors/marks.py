"""The latest and the released marks, and the rule that converts a mark to points."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from assessment.models import AnalysisRun, Job, Mark, Marksheet, Task
from assessment.selectors.jobs import get_unfinished_job
from assessment.selectors.rubric_points import compute_total_points, get_task_criteria
from assessment.selectors.rubrics import RubricCriterion, get_star_levels
from courses.models import Course, Member


def get_latest_analysis_run(course: Course) -> AnalysisRun | None:
    return course.analysis_runs.order_by("pk").last()


def get_latest_marksheet(task: Task) -> Marksheet | None:
    """Return the newest marksheet, released or not. For staff only."""
    return task.marksheets.order_by("pk").last()


def get_released_marksheet(task: Task) -> Marksheet | None:
    return task.marksheets.exclude(released_at=None).order_by("pk").last()


def get_learner_mark(marksheet: Marksheet, member: Member) -> Mark | None:
    return marksheet.marks.filter(member=member).select_related("report_mark").first()


def get_released_mark(task: Task, member: Member) -> Mark | None:
    """Return the mark in the latest released marksheet, the only one that a learner may see."""
    marksheet = get_released_marksheet(task)
    return get_learner_mark(marksheet, member) if marksheet else None


def is_marksheet_current(marksheet: Marksheet, task: Task) -> bool:
    return task.state == Task.State.CLOSED and marksheet.task_revision == task.revision


def get_task_statistics(analysis_run: AnalysisRun | None, task: Task) -> dict[str, float | None] | None:
    """Return the reliability of the task's recommended marks and their agreement with staff, if stored."""
    return analysis_run.task_statistics.get(str(task.pk)) if analysis_run else None


@dataclass(frozen=True)
class PointsRule:
    """The linear map from marks in [low, high] to points in [lowest_points, 100]."""

    low: float
    high: float
    lowest_points: float
    is_stars: bool
    # The rubric's level labels differ from `get_star_levels()`.
    has_custom_levels: bool = False
    # The points possible in the rubric, or 0 if its levels have none.
    total_points: float = 0

    def compute_points(self, mark: float) -> float:
        return self.lowest_points + (100 - self.lowest_points) * (mark - self.low) / (self.high - self.low)

    def get_mark_decimals(self, mark: float, points: float) -> int:
        """Return the fewest decimals of `mark` from which this rule gives `points` to one decimal."""
        candidates = (
            decimals
            for decimals in (2, 3)
            if f"{self.compute_points(round(mark, decimals)):.1f}" == f"{points:.1f}"
        )
        return next(candidates, 4)

    def __str__(self) -> str:
        values = {**vars(self), "middle": self.compute_points((self.low + self.high) / 2)}
        if self.total_points:
            return (
                _(
                    "A rating is worth its points out of %(total_points).6g. "
                    "The lowest levels are 1 star and %(lowest_points).4g%%, the highest 5 stars and 100%%."
                )
                % values
            )
        if self.has_custom_levels:
            scale_description = _(
                "A rating runs from 1 star at the rubric's lowest levels to 5 stars at its highest."
            )
            if self.lowest_points == 20:
                rule = _("Points are stars ÷ 5, so 1 star is 20% and 5 stars are 100%.")
            else:
                rule = _("Points rise evenly from %(lowest_points).4g%% at 1 star to 100%% at 5.") % values
            return f"{scale_description} {rule}"
        if self.is_stars and self.lowest_points == 20:
            return _("Points are stars ÷ 5, so Bad (1 star) is 20%, Fair is 60% and Excellent is 100%.")
        if self.is_stars:
            return (
                _(
                    "Points rise evenly with the stars: Bad (1 star) is %(lowest_points).4g%%, "
                    "Fair is %(middle).4g%% and Excellent is 100%%."
                )
                % values
            )
        return (
            _("Points rise evenly with the mark: %(low)g is %(lowest_points).4g%% and %(high)g is 100%%.")
            % values
        )


def has_custom_levels(task: Task) -> bool:
    return _differs_from_star_levels(get_task_criteria(task))


def _differs_from_star_levels(criteria: list[RubricCriterion]) -> bool:
    star_levels = [(level.label, None) for level in get_star_levels()]
    return any(
        [(level.label, level.points) for level in criterion.levels] != star_levels
        for criterion in criteria
        if not criterion.is_question
    )


def get_points_rule(task: Task, marksheet: Marksheet | None = None) -> PointsRule:
    """Return the rule that `marksheet` was computed with or, without one, the task's current rule."""
    criteria = get_task_criteria(task)
    return PointsRule(
        low=task.scale_low,
        high=task.scale_high,
        lowest_points=(marksheet or task).lowest_points,
        is_stars=not task.is_imported,
        has_custom_levels=_differs_from_star_levels(criteria),
        total_points=compute_total_points(criteria),
    )


@dataclass(frozen=True)
class MarksheetStatus:
    marksheet: Marksheet | None
    is_current: bool
    rule: PointsRule
    # The course's marking job, if it is queued, running or failed.
    job: Job | None


def get_marksheet_status(task: Task) -> MarksheetStatus:
    """Return the latest marksheet and its state. A task has no marksheet or job unless it is closed."""
    is_closed = task.state == Task.State.CLOSED
    marksheet = get_latest_marksheet(task) if is_closed else None
    if marksheet:
        marksheet.task = task
    return MarksheetStatus(
        marksheet=marksheet,
        is_current=marksheet is not None and is_marksheet_current(marksheet, task),
        rule=get_points_rule(task, marksheet),
        job=get_unfinished_job("mark", course=task.course) if is_closed else None,
    )
