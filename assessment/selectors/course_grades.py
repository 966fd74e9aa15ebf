"""Course grades and ranks from released marks."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from assessment.models import AnalysisRun, CourseGrade, Mark, Marksheet, Release, Review
from assessment.models.reviews import ReviewQuerySet
from assessment.optimizer_inputs import convert_nan_to_none
from courses.models import Course
from optimizer.arrays import Floats, Indices
from optimizer.estimation import rank_learners
from optimizer.marks.credit import compute_credit


def load_course_grades(release: Release | None) -> dict[str, list[Any]]:
    """Return the stored grades of `release` in the format of `compute_course_grades`."""
    names = [
        field.attname for field in CourseGrade._meta.concrete_fields if field.name not in ("id", "release")
    ]
    rows = list(release.course_grades.order_by("member").values_list(*names)) if release else []
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}


def compute_course_grades(
    course: Course,
    *,
    marksheets: Sequence[Marksheet],
    analysis_run: AnalysisRun,
    credit_weight: int,
    corrected_release: Release | None,
    ignored_vote_review_ids: Collection[int],
) -> dict[str, list[Any]]:
    """Return the `CourseGrade` fields of the enrolled learners, as columns sorted by member id.

    A learner whose review counts equal those in `corrected_release` keeps the credit stored there.
    The marksheets of feedback-only tasks are ignored, and without any other there are no grades.
    """
    if not (marksheets := [marksheet for marksheet in marksheets if marksheet.is_graded]):
        return load_course_grades(None)
    learner_ids = np.array(
        list(course.members.learners().order_by("pk").values_list("pk", flat=True)), np.int64
    )
    task_columns = [
        _align_rows_to_learners(
            marksheet.marks.values_list(
                "member", "points", "required_review_count", "completed_review_count"
            ),
            learner_ids,
            3,
        )
        for marksheet in marksheets
    ]
    points, required_counts, completed_counts = np.stack(task_columns, axis=1)
    required_counts, completed_counts = np.nan_to_num(required_counts), np.nan_to_num(completed_counts)
    ability, se, accuracy = _align_rows_to_learners(
        analysis_run.estimates.values_list("member", "ability", "se", "accuracy"), learner_ids, 3
    )
    task_weights = np.array([marksheet.weight for marksheet in marksheets])[:, None]
    average = _compute_weighted_mean(points, task_weights)
    reviews = Review.objects.peer().filter(task__in=[marksheet.task_id for marksheet in marksheets])
    reviews = reviews.exclude(pk__in=ignored_vote_review_ids)
    credit = 100 * _compute_reviewing_credit(
        reviews,
        learner_ids,
        required_counts=required_counts,
        completed_counts=completed_counts,
        accuracy=accuracy,
    )
    stored_grades = corrected_release.course_grades.all() if corrected_release else CourseGrade.objects.none()
    stored_credit, stored_required_count, stored_completed_count, stored_average, stored_grade = (
        _align_rows_to_learners(
            stored_grades.values_list(
                "member", "credit", "required_review_count", "completed_review_count", "task_average", "grade"
            ),
            learner_ids,
            5,
        )
    )
    keeps_credit = (stored_required_count == required_counts.sum(axis=0)) & (
        stored_completed_count == completed_counts.sum(axis=0)
    )
    credit = np.where(keeps_credit, stored_credit, credit)
    credit_fraction = credit_weight / 100
    grade = np.where(
        np.isnan(credit), average, np.minimum((1 - credit_fraction) * average + credit_fraction * credit, 100)
    ).round(2)
    # The stored credit is rounded, so recomputing an unaffected grade from it could move it by 0.01.
    grade = np.where(keeps_credit & (stored_average == average.round(2)), stored_grade, grade)

    is_excused = np.zeros(points.shape, dtype=bool)
    for row, marksheet in zip(is_excused, marksheets, strict=True):
        excused_ids = marksheet.marks.filter(status=Mark.Status.EXCUSED).values_list("member", flat=True)
        row[:] = np.isin(learner_ids, list(excused_ids))
    has_ability = ~np.isnan(ability)
    ability_ranks = np.full((3, learner_ids.size), np.nan)
    ability_ranks[:, has_ability] = rank_learners(ability[has_ability], se[has_ability])
    return {
        "member_id": learner_ids.tolist(),
        "grade": convert_nan_to_none(grade),
        "rank": _convert_to_nullable_integers(_rank_grades(grade)),
        "is_provisional": (np.isnan(points) & ~is_excused & (task_weights > 0)).any(axis=0).tolist(),
        "task_average": convert_nan_to_none(average.round(2)),
        "credit": convert_nan_to_none(credit.round(2)),
        "required_review_count": _convert_to_nullable_integers(required_counts.sum(axis=0)),
        "completed_review_count": _convert_to_nullable_integers(completed_counts.sum(axis=0)),
        "ability": convert_nan_to_none(ability),
        "se": convert_nan_to_none(se),
        "ability_rank": _convert_to_nullable_integers(ability_ranks[0]),
        "ability_rank_low": _convert_to_nullable_integers(ability_ranks[1]),
        "ability_rank_high": _convert_to_nullable_integers(ability_ranks[2]),
    }


def _rank_grades(grade: Floats) -> Floats:
    """Rank 1 is best, ties share the better rank, and NaN has none. `scipy.stats` is slow to import."""
    return np.where(np.isnan(grade), np.nan, np.sort(-grade).searchsorted(-grade) + 1)


def _align_rows_to_learners(rows: QuerySet[Any, Any], learner_ids: Indices, column_count: int) -> Floats:
    """Convert (member id, *values) rows to one array per value, with NaN for a learner without a row."""
    table = np.array(list(rows), dtype=float).reshape(-1, column_count + 1)
    table = table[np.isin(table[:, 0], learner_ids)]
    columns = np.full((column_count, learner_ids.size), np.nan)
    columns[:, learner_ids.searchsorted(table[:, 0])] = table[:, 1:].T
    return columns


def _compute_weighted_mean(points: Floats, task_weights: Floats) -> Floats:
    weights = np.where(np.isnan(points), 0, task_weights)
    total_weight = weights.sum(axis=0)
    return np.nansum(points * weights, axis=0) / np.where(total_weight > 0, total_weight, np.nan)


def _compute_reviewing_credit(
    reviews: ReviewQuerySet,
    learner_ids: Indices,
    *,
    required_counts: Floats,
    completed_counts: Floats,
    accuracy: Floats,
) -> Floats:
    typical_counts = np.zeros(learner_ids.size)
    for task_counts in required_counts:
        if task_counts.any():
            typical_counts[task_counts > 0] += np.median(task_counts[task_counts > 0])
    voted_reviews = reviews.filter(status=Review.Status.SUBMITTED).exclude(helpful=None).annotate_author_id()
    fields = "rater", "author_id", "score", "scale_low", "scale_high", "helpful"
    votes = np.array(list(voted_reviews.order_by("pk").values_list(*fields)), dtype=float).reshape(
        -1, len(fields)
    )
    rater, author, score, low, high, helpful = votes[np.isin(votes[:, :2], learner_ids).all(axis=1)].T
    result = compute_credit(
        assigned_count=required_counts.sum(axis=0),
        completed_count=completed_counts.sum(axis=0),
        standard_count=typical_counts,
        accuracy=accuracy,
        vote_rater=learner_ids.searchsorted(rater),
        vote_author=learner_ids.searchsorted(author),
        vote_score=(score - low) / (high - low),
        vote_helpful=helpful > 0,
    )
    return result.credit


def _convert_to_nullable_integers(values: Floats) -> list[int | None]:
    return [None if value is None else int(value) for value in convert_nan_to_none(values)]
