"""Everything that one learner may see of another. Pages and the API render these objects, never models.

They contain no name, id, timestamp or file name of the other learner, and no `Review.kind`.
`criterion_feedback` builds part of them, and `rater_feedback` tells a rater about their own reviews.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath
from statistics import fmean
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse

from assessment.anonymization.tokens import (
    compute_hmac_token,
    compute_report_label,
    compute_report_version_key,
)
from assessment.models import Mark, Report, ReportFile, ReportVersion, Review, Task
from assessment.selectors.criterion_feedback import WrittenFeedback, get_written_feedback
from assessment.selectors.deadlines import Deadlines
from assessment.selectors.marks import PointsRule, get_points_rule, get_released_mark
from assessment.selectors.reports import report_files_query, report_version_query, resolve_report_version_id
from assessment.selectors.reviews import build_replaced_version_condition
from courses.db.prepared_queries import PreparedQuery
from courses.models import Member


@dataclass(frozen=True)
class ReviewAssignment:
    """A review, as its rater sees it in a list."""

    token: UUID
    label: str
    status: str
    deadline: datetime | None
    # False until the report is submitted.
    is_ready: bool
    can_write: bool
    # The rater's own rating.
    score: float | None
    has_draft: bool
    is_reopened: bool
    # The author replaced the report after this review was started.
    is_report_replaced: bool
    # For a declined review: whether another was assigned. None until that is decided.
    has_replacement: bool | None

    @property
    def is_pending(self) -> bool:
        return (
            self.is_ready
            and self.can_write
            and (self.status in Review.OPEN_STATUSES or self.is_report_replaced)
        )


@dataclass(frozen=True)
class DisplayedFile:
    position: int
    url: str
    name: str
    # "pdf", "image", "text" or "download".
    kind: str


@dataclass(frozen=True)
class DisplayedReport:
    text: str
    files: list[DisplayedFile]
    # Identifies this version to one rater, whose form posts it back as `seen`.
    key: str = ""
    # Both are empty unless the task revises another.
    change_note: str = ""
    comparison_url: str = ""

    @property
    def first_file(self) -> DisplayedFile | None:
        return next(iter(self.files), None)

    def replace_file_url(self, file_url: str) -> "DisplayedReport":
        """Return a copy whose files are served by the route `file_url`."""
        files = [replace(file, url=build_file_url(file_url, file.position)) for file in self.files]
        return replace(self, files=files)


@dataclass(frozen=True)
class PreviousResult:
    status: str
    points: float | None
    changed_at: datetime | None

    @property
    def label(self) -> str:
        return str(Mark.Status(self.status).label)


@dataclass(frozen=True)
class Feedback(WrittenFeedback):
    """A learner's released result in one task. Ratings and comments are shuffled independently."""

    status: str
    method: str
    rule: PointsRule
    # If false, the task is for feedback only and the fields below keep their defaults.
    is_graded: bool
    points: float | None = None
    # None unless the points derive from it: an override or excusal hides the peers' mark.
    mark: float | None = None
    low: float | None = None
    high: float | None = None
    ratings: tuple[float, ...] = ()
    average: float | None = None
    # `mark` minus `average`. Only the total is exposed, since one rater's correction would identify them.
    adjustment: float | None = None
    override_reason: str = ""
    previous_result: PreviousResult | None = None

    @property
    def decimal_count(self) -> int:
        """The number of decimals at which the displayed mark converts to the displayed points."""
        if self.mark is None or self.points is None:
            return 2
        return self.rule.get_mark_decimals(self.mark, self.points)

    @property
    def displayed_adjustment(self) -> float | None:
        return _compute_rounded_difference(self.mark, self.average, self.decimal_count)


def get_reviews_visible_to_raters(raters: Iterable[Member]) -> QuerySet[Review]:
    """Return the reviews that `raters` may see, annotated for `build_assignments`."""
    return _get_visible_reviews().filter(rater__in=raters)


@PreparedQuery
def rater_task_reviews_query(task_id: int, rater_id: int) -> QuerySet[Review]:
    return _get_visible_reviews().filter(task=task_id, rater=rater_id)


def _get_visible_reviews() -> QuerySet[Review]:
    reports = Report.objects.submitted().filter(pk=OuterRef("report"))
    return (
        Review.objects.peer()
        .filter(
            task__state__in=[Task.State.REVIEWING, Task.State.CLOSED],
            task__is_imported=False,
        )
        .exclude(status=Review.Status.CANCELLED, version=None)
        .annotate(is_ready=Exists(reports), is_report_replaced=build_replaced_version_condition())
    )


def build_assignments(reviews: Iterable[Review], deadlines: Deadlines) -> tuple[ReviewAssignment, ...]:
    """Return the assignments sorted by label, since the order of the rows would reveal `Review.kind`."""
    assignments = (
        ReviewAssignment(
            token=review.token,
            label=compute_report_label(review.token),
            status=review.status,
            deadline=get_review_deadline(review, deadlines),
            is_ready=vars(review)["is_ready"],
            can_write=deadlines.can_write_review(review),
            score=review.score if review.status == Review.Status.SUBMITTED else None,
            has_draft=review.draft is not None,
            is_reopened=review.reopened_revision == review.revision,
            is_report_replaced=vars(review)["is_report_replaced"],
            has_replacement=review.has_replacement,
        )
        for review in reviews
    )
    return tuple(sorted(assignments, key=_get_assignment_sort_key))


def _get_assignment_sort_key(assignment: ReviewAssignment) -> tuple[bool, str, UUID]:
    return assignment.status not in Review.ACTIVE_STATUSES, assignment.label, assignment.token


def get_review_deadline(review: Review, deadlines: Deadlines) -> datetime | None:
    if review.reopened_until and deadlines.task.state == Task.State.CLOSED:
        return review.reopened_until
    return max(filter(None, [deadlines.review_by, review.reopened_until]), default=None)


def get_report_version_for_rater(review: Review, report_key: str | None = None) -> ReportVersion | None:
    """Return the model, only for serving its anonymized file, or None if the review is not active."""
    version_id = (
        resolve_report_version_id(review, report_key) if review.status in Review.ACTIVE_STATUSES else None
    )
    return report_version_query.first(version_id) if version_id else None


def get_report_for_rater(review: Review, *, is_final: bool = False) -> DisplayedReport | None:
    """Return the latest version of the report or, with `is_final`, the version that was reviewed."""
    report_key = (
        compute_report_version_key(review.token, review.version_id)
        if is_final and review.version_id
        else None
    )
    version = get_report_version_for_rater(review, report_key)
    if version is None:
        return None
    key = compute_report_version_key(review.token, version.pk)
    return build_displayed_report(
        version,
        file_url=reverse("review-file", args=[review.token, key]),
        key=key,
        comparison_url=reverse("review-comparison", args=[review.token, key])
        if review.task.revises_id
        else "",
    )


def build_displayed_report(
    version: ReportVersion, *, file_url: str, key: str = "", comparison_url: str = ""
) -> DisplayedReport:
    """`file_url` is the route that serves the files of `version`."""
    files = [
        DisplayedFile(
            position=file.position,
            url=build_file_url(file_url, file.position),
            name=get_anonymous_file_name(file),
            kind=file.kind,
        )
        for file in report_files_query(version.pk)
    ]
    return DisplayedReport(
        text=version.text,
        files=files,
        key=key,
        change_note=version.change_note,
        comparison_url=comparison_url,
    )


def build_file_url(url: str, position: int) -> str:
    """Add a file's `position` to `url`, unless it is the default."""
    return url if position == 1 else f"{url}{'&' if '?' in url else '?'}position={position}"


def get_anonymous_file_name(file: ReportFile) -> str:
    stem = "report" if file.position == 1 else f"report-{file.position}"
    return stem + PurePath(file.cleaned.name or "").suffix


def get_feedback(task: Task, author: Member) -> Feedback | None:
    """Return the released result of `author`, or None if there is none."""
    mark = get_released_mark(task, author)
    if mark is None:
        return None
    feedback = Feedback(
        **vars(get_written_feedback(mark)),
        status=mark.status,
        method=mark.marksheet.method,
        rule=get_points_rule(task, mark.marksheet),
        is_graded=mark.marksheet.is_graded,
    )
    if not feedback.is_graded:
        return feedback
    report_mark = mark.report_mark_or_empty
    # The order differs for each marksheet, so that an index never identifies a rater.
    shuffled_ratings = sorted(
        report_mark.ratings, key=lambda rating: compute_hmac_token("rating", mark.pk, rating[0])
    )
    ratings = tuple(rating[1] for rating in shuffled_ratings)
    average = fmean(ratings) if ratings else None
    is_peer_mark = mark.status == Mark.Status.PEERS
    return replace(
        feedback,
        points=mark.points,
        mark=report_mark.mark if is_peer_mark or mark.status == Mark.Status.STAFF else None,
        low=report_mark.low if is_peer_mark else None,
        high=report_mark.high if is_peer_mark else None,
        ratings=ratings,
        average=average,
        adjustment=_compute_rounded_difference(report_mark.mark, average) if is_peer_mark else None,
        override_reason=mark.override_reason,
        previous_result=_get_previous_result(mark),
    )


def _compute_rounded_difference(
    mark: float | None, average: float | None, decimal_count: int = 2
) -> float | None:
    """Subtract the rounded values, so that the displayed average and adjustment sum to the mark."""
    if mark is None or average is None:
        return None
    return round(round(mark, decimal_count) - round(average, decimal_count), decimal_count)


def _get_previous_result(mark: Mark) -> PreviousResult | None:
    """Return the latest earlier released result that differs from `mark` at the displayed precision."""

    def get_displayed_values(result: Mark) -> tuple[str, float | None]:
        return result.status, None if result.points is None else round(result.points, 1)

    changed_at = mark.marksheet.released_at
    released_marks = Mark.objects.filter(
        member=mark.member_id, marksheet__task=mark.marksheet.task_id, marksheet__released_at__isnull=False
    )
    # A feedback-only release showed no points.
    earlier_marks = released_marks.filter(marksheet__is_graded=True).exclude(pk=mark.pk)
    for earlier_mark in earlier_marks.select_related("marksheet").order_by("-marksheet"):
        if get_displayed_values(earlier_mark) != get_displayed_values(mark):
            return PreviousResult(
                status=earlier_mark.status, points=earlier_mark.points, changed_at=changed_at
            )
        changed_at = earlier_mark.marksheet.released_at
    return None
