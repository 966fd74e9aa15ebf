"""A release's levels and comments as CSV files, written in constant memory with two queries per task."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import Any

from django.db.models import F
from django.http import FileResponse

from assessment.models import Marksheet, Release, Review
from assessment.selectors.exports import get_release_file_stem, get_unique_task_titles
from assessment.selectors.released_reviews import (
    get_released_criteria,
    get_report_pins,
    get_scoring_staff_review_id,
)
from assessment.selectors.releases import get_all_release_marksheets
from assessment.selectors.rubrics import RubricCriterion
from courses.tabular import write_csv_rows

_IDENTITY_FIELDS = ("name", "email", "student_id")
_CRITERION_COLUMNS = (
    *("task", *_IDENTITY_FIELDS, "criterion"),
    *("ratings", "mean_level", "mean_points", "staff_level", "staff_points"),
)
_REVIEW_COLUMNS = (
    *("task", "author", "author_email", "author_student_id", "rater", "rater_email", "rater_student_id"),
    *("role", "criterion", "level", "level_label", "points", "score", "comment", "comment_hidden"),
)
# Comments are up to thousands of characters long, so fewer rows than Django's default are fetched at once.
_CHUNK_SIZE = 500


@dataclass(frozen=True)
class _ExportedReview:
    rater: tuple[str, ...]
    purpose: str
    # None for a staff review whose mark a plain number replaced. Its `levels` are then empty.
    score: float | None
    comment: str
    is_comment_hidden: bool
    # By criterion id.
    levels: dict[int | None, int]
    comments: dict[int | None, str]


@dataclass(frozen=True)
class _ExportedReport:
    task_title: str
    author: tuple[str, ...]
    criteria: list[RubricCriterion]
    reviews: list[_ExportedReview]


def export_criterion_scores(release: Release) -> FileResponse:
    """One row per task, learner and scored criterion."""
    return _build_response(release, "criteria", _CRITERION_COLUMNS, _iterate_criterion_rows(release))


def export_reviews(release: Release) -> FileResponse:
    """For each review, one row per criterion, and one more for its score and overall comment."""
    return _build_response(release, "reviews", _REVIEW_COLUMNS, _iterate_review_rows(release))


def _build_response(
    release: Release, name: str, header: tuple[str, ...], rows: Iterator[tuple[Any, ...]]
) -> FileResponse:
    # The response closes it.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write_csv_rows(file, header, rows, decimals=3)
    file.seek(0)
    file_name = f"{get_release_file_stem(release)}-{name}.csv"
    return FileResponse(file, as_attachment=True, filename=file_name, content_type="text/csv; charset=utf-8")


def _iterate_criterion_rows(release: Release) -> Iterator[tuple[Any, ...]]:
    for report in _iterate_reports(release):
        for criterion in report.criteria:
            if criterion.is_question:
                continue
            peer_levels, staff_levels = (
                [
                    review.levels[criterion.id]
                    for review in report.reviews
                    if review.purpose == purpose and criterion.id in review.levels
                ]
                for purpose in (Review.Purpose.PEER, Review.Purpose.STAFF)
            )
            yield (
                *(report.task_title, *report.author, criterion.title, len(peer_levels)),
                *_compute_level_means(criterion, peer_levels),
                *_compute_level_means(criterion, staff_levels),
            )


def _compute_level_means(criterion: RubricCriterion, levels: list[int]) -> tuple[float | None, float | None]:
    """Return the mean level number and, if the levels have points, the mean of those."""
    if not levels:
        return None, None
    points = [criterion.levels[level - 1].points or 0 for level in levels]
    return fmean(levels), fmean(points) if criterion.has_points else None


def _iterate_review_rows(release: Release) -> Iterator[tuple[Any, ...]]:
    for report in _iterate_reports(release):
        for review in report.reviews:
            prefix = (report.task_title, *report.author, *review.rater, review.purpose)
            for criterion in report.criteria:
                level = criterion.get_displayed_level(review.levels.get(criterion.id))
                comment = review.comments.get(criterion.id, "")
                if level or comment:
                    level_cells = (level.number, level.label, level.points) if level else (None, None, None)
                    yield *prefix, criterion.title, *level_cells, None, comment, review.is_comment_hidden
            yield *prefix, None, None, None, None, review.score, review.comment, review.is_comment_hidden


def _iterate_reports(release: Release) -> Iterator[_ExportedReport]:
    marksheets = get_all_release_marksheets(release)
    titles = get_unique_task_titles(marksheet.task for marksheet in marksheets)
    for title, marksheet in zip(titles, marksheets, strict=True):
        criteria = get_released_criteria(marksheet)
        for author, reviews in _iterate_reviews_by_author(marksheet):
            yield _ExportedReport(title, author, criteria, reviews)


def _iterate_reviews_by_author(
    marksheet: Marksheet,
) -> Iterator[tuple[tuple[str, ...], list[_ExportedReview]]]:
    """Merge the marks with the task's answers. Both are streamed in the order of their report ids."""
    marks = marksheet.marks.select_related("member", "report_mark__staff_revision")
    marks = marks.filter(report_mark__isnull=False).order_by("report_mark__report", "member")
    # One row per answer of each revision, or one per review in an imported task, which has no revisions.
    answer_rows = (
        Review.objects.filter(task=marksheet.task_id)
        .annotate(
            number=F("revisions__number"),
            overall_comment=F("revisions__comment"),
            criterion_id=F("revisions__answers__criterion"),
            level=F("revisions__answers__level"),
            criterion_comment=F("revisions__answers__comment"),
        )
        .order_by("report", "pk")
        .values_list(
            *("report", "pk", "purpose", "status", "comment_hidden", "voided_revision"),
            *("number", "overall_comment", "criterion_id", "level", "criterion_comment"),
            *(f"rater__{name}" for name in _IDENTITY_FIELDS),
            named=True,
        )
    )
    row_groups = groupby(answer_rows.iterator(_CHUNK_SIZE), attrgetter("report"))
    report_id, rows = 0, list[Any]()
    for mark in marks.iterator(_CHUNK_SIZE):
        report_mark = mark.report_mark_or_empty
        while report_id < report_mark.report_id and (group := next(row_groups, None)):
            report_id, rows = group[0], list(group[1])
        pinned_revisions = get_report_pins([report_mark])
        scores = {rating[0]: rating[1] for rating in report_mark.ratings}
        if staff_review_id := get_scoring_staff_review_id(report_mark):
            scores[staff_review_id] = report_mark.staff_score
        pinned_rows = (row for row in rows if pinned_revisions.get(row.pk) == (row.number or 1))
        reviews = [
            _build_review(list(review_rows), scores.get(review_id))
            for review_id, review_rows in groupby(pinned_rows, attrgetter("pk"))
        ]
        yield attrgetter(*_IDENTITY_FIELDS)(mark.member), reviews


def _build_review(rows: list[Any], score: float | None) -> _ExportedReview:
    first = rows[0]
    is_voided = first.status == Review.Status.VOIDED or (first.number or 1) <= first.voided_revision
    return _ExportedReview(
        rater=tuple(getattr(first, f"rater__{name}") for name in _IDENTITY_FIELDS),
        purpose=first.purpose,
        score=score,
        comment=first.overall_comment or "",
        is_comment_hidden=first.comment_hidden or is_voided,
        levels={row.criterion_id: row.level for row in rows if row.level and score is not None},
        comments={row.criterion_id: row.criterion_comment for row in rows},
    )
