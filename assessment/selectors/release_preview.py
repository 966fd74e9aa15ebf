"""The changes that a release would make. Pages, the API and `release_marks` share this computation."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from assessment.models import AnalysisRun, Mark, Marksheet, Release, Review, StaffMark
from assessment.optimizer_inputs import deserialize_analysis_inputs
from assessment.selectors.course_grades import compute_course_grades, load_course_grades
from assessment.selectors.marking_queue import build_outdated_review_condition
from assessment.selectors.marks import get_latest_analysis_run, is_marksheet_current
from assessment.selectors.moderation import get_undecided_ratings
from assessment.selectors.released_reviews import get_pinned_levels, get_visible_comments
from assessment.selectors.releases import get_all_release_marksheets, get_latest_release
from assessment.selectors.reviews import get_pinned_revisions
from courses.exceptions import ActionError, StaleWriteError
from courses.models import Course, Member

ResultT = TypeVar("ResultT")

# Half of the last decimal that pages show.
ABILITY_TOLERANCE = 0.005


class OutdatedPreviewError(StaleWriteError):
    def __init__(self) -> None:
        message = _("Nothing was released: the results have changed since this preview. Check them again.")
        # No `current_version`: a caller must read the new preview to get it.
        super().__init__(message, current_version="", changed_values={})


class TaskResult(NamedTuple):
    """One learner's result in one task."""

    status: str
    points: float | None
    mark: float | None
    override_reason: str
    # By review id: the peers' ratings, and the visible overall and criterion comments of peers and staff.
    scores: dict[int, float]
    comments: dict[int, str]
    criterion_comments: dict[int, dict[int, str]]
    # Only for staff reviews and revised reviews. Other levels cannot change unless `scores` does.
    levels: dict[int, dict[int, int]]

    def get_review_comments(self, review_id: int) -> tuple[str | None, dict[int, str] | None]:
        return self.comments.get(review_id), self.criterion_comments.get(review_id)

    @property
    def status_label(self) -> str:
        return str(Mark.Status(self.status).label)


class CourseResult(NamedTuple):
    """The fields of a `CourseGrade` that determine or explain the grade."""

    grade: float | None
    rank: int | None
    credit: float | None
    task_average: float | None
    is_provisional: bool
    required_review_count: int
    completed_review_count: int


@dataclass(frozen=True, slots=True)
class ResultChange(Generic[ResultT]):
    """`before` or `after` is None if the learner has no result in that release."""

    before: ResultT | None
    after: ResultT | None

    def affects(self, *field_names: str) -> bool:
        return any(
            getattr(self.before, name, None) != getattr(self.after, name, None) for name in field_names
        )

    @property
    def affects_ratings(self) -> bool:
        return self._affects_mappings("scores", "levels")

    @property
    def affects_comments(self) -> bool:
        return self._affects_mappings("comments", "criterion_comments")

    def _affects_mappings(self, *field_names: str) -> bool:
        return any(getattr(self.before, name, {}) != getattr(self.after, name, {}) for name in field_names)


@dataclass(frozen=True)
class TaskChanges:
    marksheet: Marksheet
    # None on the task's first release.
    previous_marksheet: Marksheet | None
    # By member id, only where something differs.
    results: dict[int, ResultChange[TaskResult]]
    # Reviews whose vote was cast on a comment that this release replaces.
    obsolete_vote_review_ids: list[int]
    # Enrolled learners whose report has no mark.
    waiting_count: int
    # Ratings of replaced report versions that staff must keep or void first.
    undecided_count: int

    @cached_property
    def lacks_staff_marks(self) -> bool:
        """Whether this is the first release of the task's marks, and none of them is a staff mark."""
        marksheet, previous = self.marksheet, self.previous_marksheet
        is_first = marksheet.is_graded and not (previous and previous.is_graded)
        return is_first and not marksheet.report_marks.exclude(staff_score=None).exists()

    @cached_property
    def outdated_staff_review_count(self) -> int:
        return StaffMark.objects.filter(
            build_outdated_review_condition(), report__task=self.marksheet.task_id
        ).count()

    @property
    def points_change_count(self) -> int:
        return sum(change.affects("status", "points") for change in self.results.values())

    @property
    def comment_change_count(self) -> int:
        return sum(change.affects_comments for change in self.results.values())


@dataclass(frozen=True)
class ReleasePreview:
    previous_release: Release | None
    # One entry per marksheet that is released now.
    tasks: list[TaskChanges]
    # By member id, only where something differs.
    grades: dict[int, ResultChange[CourseResult]]
    # False for a correction, which keeps the credit of every learner whose review counts are unchanged.
    updates_credit: bool
    # Only feedback-only tasks are released now, so the previous grades are copied unchanged.
    is_feedback_only: bool
    # Ability is shown to staff only, and has no part in the grade.
    ability_change_count: int
    # Identifies this outcome: pass it to `release_marks` as `expected_version`.
    version: str

    # The values that `release_marks` stores.
    analysis_run: AnalysisRun
    credit_weight: int
    marksheets: list[Marksheet]
    course_grades: dict[str, list[Any]]

    @property
    def is_empty(self) -> bool:
        previous = self.previous_release
        return bool(previous and previous.credit_weight == self.credit_weight) and not (
            self.tasks or self.grades or self.ability_change_count
        )

    @property
    def lacks_staff_marks(self) -> bool:
        return any(changes.lacks_staff_marks for changes in self.tasks)

    @property
    def grade_change_count(self) -> int:
        return self._count_changes("grade")

    @property
    def credit_change_count(self) -> int:
        return self._count_changes("credit")

    @property
    def rank_change_count(self) -> int:
        return self._count_changes("rank")

    def _count_changes(self, field_name: str) -> int:
        return sum(change.affects(field_name) for change in self.grades.values())


class LearnerChanges(NamedTuple):
    member: Member
    # (task id, change) for each entry of `ReleasePreview.tasks`. None means unchanged.
    tasks: list[tuple[int, ResultChange[TaskResult] | None]]
    grade: ResultChange[CourseResult] | None


def compute_release_preview(course: Course, *, marksheet_ids: Collection[int]) -> ReleasePreview:
    """Compute the result of releasing `marksheet_ids` on top of the latest release. It takes no lock.

    - A task's first release, or a recomputation, adopts the latest analysis run, votes and credit weight.
    - Any other marksheet is a correction. It adopts none of them, so it changes only the learners concerned.
    - An empty `marksheet_ids` adopts the votes, the credit weight and a run of released ratings only.
    - Feedback-only marksheets adopt nothing and, released alone, keep every stored grade. Making such a task
      graded counts as its first release.
    """
    previous = get_latest_release(course)
    released = (
        {marksheet.task_id: marksheet for marksheet in get_all_release_marksheets(previous)}
        if previous
        else {}
    )
    pending = get_pending_marksheets(course, marksheet_ids)
    graded_task_ids = {task_id for task_id, marksheet in released.items() if marksheet.is_graded}
    adopts_analysis = any(
        marksheet.is_graded and (marksheet.task_id not in graded_task_ids or marksheet.task.recompute_all)
        for marksheet in pending
    )
    is_feedback_only = bool(pending) and not any(
        marksheet.is_graded or marksheet.task_id in graded_task_ids for marksheet in pending
    )
    analysis_run = get_latest_analysis_run(course)
    if previous and not adopts_analysis and (pending or not _is_fully_released(analysis_run, released)):
        analysis_run = previous.analysis_run
    if analysis_run is None or not (released or pending):
        raise ActionError(_("There are no marks to release yet."))

    task_changes = [_compare_marksheets(released.get(marksheet.task_id), marksheet) for marksheet in pending]
    marksheets = list((released | {marksheet.task_id: marksheet for marksheet in pending}).values())
    corrected_release = previous if pending and not adopts_analysis else None
    credit_weight = (corrected_release or Course.objects.get(pk=course.pk)).credit_weight
    if is_feedback_only:
        course_grades = load_course_grades(previous)
    else:
        course_grades = compute_course_grades(
            course,
            marksheets=marksheets,
            analysis_run=analysis_run,
            credit_weight=credit_weight,
            corrected_release=corrected_release,
            ignored_vote_review_ids=[pk for task in task_changes for pk in task.obsolete_vote_review_ids],
        )
    rows = zip(*(course_grades[name] for name in ("member_id", *CourseResult._fields)), strict=True)
    previous_rows = previous.course_grades.values_list("member", *CourseResult._fields) if previous else ()
    grade_changes = _find_changes(
        {row[0]: CourseResult(*row[1:]) for row in previous_rows},
        {row[0]: CourseResult(*row[1:]) for row in rows},
    )
    # A marksheet is immutable, but which of its comments are visible is not.
    task_state = [
        (
            task.marksheet.pk,
            [
                (pk, change.after and sorted({*change.after.comments, *change.after.criterion_comments}))
                for pk, change in task.results.items()
            ],
        )
        for task in task_changes
    ]
    state = (previous and previous.pk, credit_weight, task_state, course_grades)
    return ReleasePreview(
        previous_release=previous,
        tasks=task_changes,
        grades=grade_changes,
        ability_change_count=_count_ability_changes(previous, course_grades),
        updates_credit=corrected_release is None and not is_feedback_only,
        is_feedback_only=is_feedback_only,
        version=hashlib.sha256(repr(state).encode()).hexdigest()[:32],
        analysis_run=analysis_run,
        credit_weight=credit_weight,
        marksheets=marksheets,
        course_grades=course_grades,
    )


def get_pending_marksheets(course: Course, marksheet_ids: Collection[int]) -> list[Marksheet]:
    """Return the unreleased marksheets. Raise `OutdatedPreviewError` if an id is unknown or outdated."""
    ids = set(marksheet_ids)
    marksheets = Marksheet.objects.filter(task__course=course).select_related("task").order_by("task")
    selected = [marksheet for marksheet in marksheets if marksheet.pk in ids]
    pending = [marksheet for marksheet in selected if marksheet.released_at is None]
    if len(selected) != len(ids) or not all(
        is_marksheet_current(marksheet, marksheet.task) for marksheet in pending
    ):
        raise OutdatedPreviewError
    return pending


def get_changed_member_ids(preview: ReleasePreview, members: QuerySet[Member]) -> list[int]:
    """Return the ids of the affected `members` by name, those whose only change is their rank last."""
    changed_ids = {member_id for task in preview.tasks for member_id in task.results}
    other_fields = [name for name in CourseResult._fields if name != "rank"]
    changed_ids.update(pk for pk, change in preview.grades.items() if change.affects(*other_fields))
    member_ids = members.order_by("name", "pk").values_list("pk", flat=True)
    affected_ids = [pk for pk in member_ids if pk in changed_ids or pk in preview.grades]
    return sorted(affected_ids, key=lambda pk: pk not in changed_ids)


def get_learner_changes(preview: ReleasePreview, member_ids: list[int]) -> list[LearnerChanges]:
    members = Member.objects.in_bulk(member_ids)
    return [
        LearnerChanges(
            member=members[pk],
            tasks=[(task.marksheet.task_id, task.results.get(pk)) for task in preview.tasks],
            grade=preview.grades.get(pk),
        )
        for pk in member_ids
    ]


def _is_fully_released(analysis_run: AnalysisRun | None, released: Mapping[int, Marksheet]) -> bool:
    """Return whether each task of `analysis_run` has a current marksheet in `released` (by task id)."""
    current_ids = {
        task_id for task_id, marksheet in released.items() if is_marksheet_current(marksheet, marksheet.task)
    }
    return analysis_run is not None and current_ids.issuperset(
        deserialize_analysis_inputs(analysis_run.inputs).task_ids.tolist()
    )


def _count_ability_changes(previous: Release | None, course_grades: Mapping[str, list[Any]]) -> int:
    previous_abilities = dict(previous.course_grades.values_list("member", "ability")) if previous else {}
    pairs = zip(
        map(previous_abilities.get, course_grades["member_id"]), course_grades["ability"], strict=True
    )
    return sum(
        old is not new if old is None or new is None else abs(old - new) >= ABILITY_TOLERANCE
        for old, new in pairs
    )


def _compare_marksheets(previous: Marksheet | None, marksheet: Marksheet) -> TaskChanges:
    results = _find_changes(_load_task_results(previous) if previous else {}, _load_task_results(marksheet))
    voted_reviews = (
        Review.objects.peer().filter(task=marksheet.task_id).exclude(helpful=None).annotate_author_id()
    )
    obsolete_ids = []
    for review_id, author_id, voided_revision in voted_reviews.values_list(
        "pk", "author_id", "voided_revision"
    ):
        change = results.get(author_id)
        if change and change.before and change.after and review_id in change.after.scores:
            old, new = (side.get_review_comments(review_id) for side in (change.before, change.after))
            # A comment that reappears is the one voted on, unless it was rewritten after its voiding.
            if old != new and (any(old) or voided_revision):
                obsolete_ids.append(review_id)
    waiting = marksheet.marks.filter(status=Mark.Status.WAITING, member__withdrawn_at=None)
    undecided = get_undecided_ratings(marksheet.task)
    return TaskChanges(marksheet, previous, results, obsolete_ids, waiting.count(), undecided.count())


def _load_task_results(marksheet: Marksheet) -> dict[int, TaskResult]:
    results, pinned_revisions, review_ids = {}, {}, {}
    columns = ["member", "report_mark__ratings", "report_mark__review_revisions"]
    columns += ["report_mark__staff_revision__review", "report_mark__staff_revision__number"]
    columns += ["status", "points", "report_mark__mark", "override_reason"]
    rows = marksheet.marks.values_list(*columns)
    for member_id, ratings, review_revisions, staff_review_id, staff_revision_number, *outcome in rows:
        ratings = ratings or []
        scores = {rating[0]: rating[1] for rating in ratings}
        results[member_id] = TaskResult._make((*outcome, scores, {}, {}, {}))
        report_pins = get_pinned_revisions(ratings, review_revisions)
        if staff_review_id:
            report_pins[staff_review_id] = staff_revision_number
        pinned_revisions.update(report_pins)
        review_ids[member_id] = list(report_pins)
    reviews = Review.objects.filter(task=marksheet.task_id)
    comments = get_visible_comments(reviews, pinned_revisions)
    is_changeable = Q(revision__gt=1) | Q(purpose=Review.Purpose.STAFF)
    levels = get_pinned_levels(reviews.filter(is_changeable), pinned_revisions)
    for member_id, result in results.items():
        for review_id in review_ids[member_id]:
            overall, by_criterion = comments.get(review_id, ("", {}))
            if overall:
                result.comments[review_id] = overall
            if by_criterion:
                result.criterion_comments[review_id] = by_criterion
            if review_id in levels:
                result.levels[review_id] = levels[review_id]
    return results


def _find_changes(
    before: Mapping[int, ResultT], after: Mapping[int, ResultT]
) -> dict[int, ResultChange[ResultT]]:
    return {
        member_id: ResultChange(before.get(member_id), after.get(member_id))
        for member_id in sorted(before.keys() | after.keys())
        if before.get(member_id) != after.get(member_id)
    }
