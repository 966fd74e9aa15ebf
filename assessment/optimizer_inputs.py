"""Conversion between a course's stored ratings and the arrays that `optimizer.analysis` uses."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assessment.models import Exemplar, Review, StaffMark, Task
from optimizer.arrays import Floats, Indices
from optimizer.data import ExemplarRatings, Ratings, StaffMarks
from optimizer.grm import TaskParameters


@dataclass(frozen=True)
class AnalysisInputs:
    """`task_ids`, `member_ids` and `review_ids` map the indices in `ratings` to primary keys."""

    task_ids: Indices
    member_ids: Indices
    review_ids: Indices
    ratings: Ratings
    staff: StaffMarks
    exemplars: ExemplarRatings
    known_tasks: dict[int, TaskParameters]


def load_analysis_inputs(tasks: Sequence[Task]) -> AnalysisInputs:
    """Load the ratings, staff marks and first attempts of `tasks`, which must be sorted by id."""
    reviews = Review.objects.peer().filter(task__in=tasks, status=Review.Status.SUBMITTED)
    staff_marks = StaffMark.objects.filter(report__task__in=tasks)
    review_rows = reviews.annotate_author_id().values_list("pk", "task", "author_id", "rater", "score")
    known_parameters = [deserialize_task_parameters(task.known_parameters) for task in tasks]
    return _build_analysis_inputs(
        tasks=np.array([(task.pk, task.scale_low, task.scale_high) for task in tasks], dtype=float),
        reviews=np.array(list(review_rows), dtype=float),
        staff=np.array(staff_marks.list_author_scores(), dtype=float),
        attempts=load_first_attempts(tasks),
        known_tasks={index: parameters for index, parameters in enumerate(known_parameters) if parameters},
    )


def load_first_attempts(tasks: Sequence[Task]) -> Floats:
    """Return a row per first attempt at an exemplar: exemplar id, task id, rater id, score, staff score."""
    rows = (
        Exemplar.objects.filter(report__task__in=tasks)
        .get_first_attempts()
        .values_list(
            "review__report",
            "review__task",
            "review__rater",
            "score",
            "review__report__exemplar__staff_score",
        )
    )
    return np.array(list(rows), dtype=float).reshape(-1, 5)


def build_exemplar_ratings(
    attempts: Floats, *, task_ids: Indices, scales: Floats, member_ids: Indices
) -> ExemplarRatings:
    """Index the rows of `load_first_attempts`, omitting the raters that are not in `member_ids`."""
    attempts = attempts[np.isin(attempts[:, 2], member_ids)]
    exemplar_id, task_id, rater_id = attempts[:, :3].astype(np.int64).T
    _, first_row, exemplar = np.unique(exemplar_id, return_index=True, return_inverse=True)
    return ExemplarRatings(
        exemplar=exemplar,
        rater=member_ids.searchsorted(rater_id),
        score=attempts[:, 3],
        exemplar_task=task_ids.searchsorted(task_id[first_row]),
        staff_score=attempts[first_row, 4],
        scales=scales,
        person_count=member_ids.size,
    )


def serialize_analysis_inputs(inputs: AnalysisInputs) -> bytes:
    """Return the value of `AnalysisRun.inputs`: tables of primary keys and scores in .npz format."""
    task_ids, member_ids, ratings, staff = inputs.task_ids, inputs.member_ids, inputs.ratings, inputs.staff
    exemplars = inputs.exemplars
    tables = {
        "tasks": np.column_stack([task_ids, ratings.scales]),
        "reviews": np.column_stack(
            [
                inputs.review_ids,
                task_ids[ratings.task],
                member_ids[ratings.author],
                member_ids[ratings.rater],
                ratings.score,
            ]
        ),
        "staff": np.column_stack([task_ids[staff.task], member_ids[staff.author], staff.score]),
        "attempts": np.column_stack(
            [
                exemplars.exemplar,
                task_ids[exemplars.task],
                member_ids[exemplars.rater],
                exemplars.score,
                exemplars.staff_score[exemplars.exemplar],
            ]
        ),
    }
    for index, parameters in inputs.known_tasks.items():
        tables[f"known_{index}"] = np.array([parameters.discrimination, *parameters.thresholds])
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **tables)
    return buffer.getvalue()


def deserialize_analysis_inputs(data: bytes | memoryview) -> AnalysisInputs:
    with np.load(io.BytesIO(data)) as tables:
        known_tasks = {
            int(name.removeprefix("known_")): TaskParameters(float(values[0]), tuple(values[1:].tolist()))
            for name, values in tables.items()
            if name.startswith("known_")
        }
        return _build_analysis_inputs(
            tasks=tables["tasks"],
            reviews=tables["reviews"],
            staff=tables["staff"],
            attempts=tables.get("attempts", np.zeros((0, 5))),
            known_tasks=known_tasks,
        )


def convert_nan_to_none(values: Floats) -> list[float | None]:
    return np.where(np.isnan(values), np.array(None), values.astype(object)).tolist()


def deserialize_task_parameters(data: dict[str, Any] | None) -> TaskParameters | None:
    """Read `Task.known_parameters` or a value of `AnalysisRun.task_parameters`."""
    return TaskParameters(data["discrimination"], tuple(data["thresholds"])) if data else None


def _build_analysis_inputs(
    *, tasks: Floats, reviews: Floats, staff: Floats, attempts: Floats, known_tasks: dict[int, TaskParameters]
) -> AnalysisInputs:
    tasks, reviews, staff = tasks.reshape(-1, 3), reviews.reshape(-1, 5), staff.reshape(-1, 3)
    task_ids = tasks[:, 0].astype(np.int64)
    review_ids, task, author, rater = reviews[:, :4].astype(np.int64).T
    staff_task, staff_author = staff[:, :2].astype(np.int64).T
    member_ids = np.unique(np.concatenate([author, rater, staff_author]))
    return AnalysisInputs(
        task_ids=task_ids,
        member_ids=member_ids,
        review_ids=review_ids,
        ratings=Ratings.from_authors(
            task=task_ids.searchsorted(task),
            author=member_ids.searchsorted(author),
            rater=member_ids.searchsorted(rater),
            score=reviews[:, 4].copy(),
            scales=tasks[:, 1:].copy(),
            person_count=member_ids.size,
        ),
        staff=StaffMarks(
            task=task_ids.searchsorted(staff_task),
            author=member_ids.searchsorted(staff_author),
            score=staff[:, 2].copy(),
        ),
        # The exported ratings.csv names only the tasks that have ratings, and must reproduce the analysis.
        exemplars=build_exemplar_ratings(
            attempts[np.isin(attempts[:, 1], task)],
            task_ids=task_ids,
            scales=tasks[:, 1:],
            member_ids=member_ids,
        ),
        known_tasks=known_tasks,
    )
