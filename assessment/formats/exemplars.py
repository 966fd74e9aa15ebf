"""Reading first attempts at exemplars from a file."""

import numpy as np

from assessment.formats.ids import encode_ids
from assessment.formats.rating_layouts import RATING_FIELDS
from assessment.formats.ratings import RatingsFile
from assessment.formats.scores import ScoreArrays, check_scales, sort_and_deduplicate_scores
from courses.tabular import TableColumn, TableLimits, read_table
from courses.tabular.cells import normalize_id
from optimizer.arrays import Indices
from optimizer.data import ExemplarRatings

EXEMPLAR_FIELDS = {
    "task": RATING_FIELDS["task"],
    "exemplar": ("exemplar id",),
    "rater": RATING_FIELDS["rater"],
    "score": RATING_FIELDS["score"],
    "staff_score": ("staff score", "staff mark"),
}


def read_exemplar_ratings(
    data: bytes | str, *, name: str, ratings: RatingsFile, limits: TableLimits
) -> ExemplarRatings:
    """Return the attempts, indexed like `ratings`. A task or a rater that `ratings` lacks is an error."""
    table = read_table(data, name=name, fields=EXEMPLAR_FIELDS, required=list(EXEMPLAR_FIELDS), limits=limits)
    task = _find_indexes(table.get_ids("task"), ratings.tasks)
    rater = _find_indexes(table.get_ids("rater"), ratings.people)
    score, staff_score = table.get_numbers("score"), table.get_numbers("staff_score")
    (label,) = encode_ids(table.get_ids("exemplar")).codes
    _, first_index, exemplar = np.unique(task * label.size + label, return_index=True, return_inverse=True)
    for is_invalid, cause in (
        (task < 0, "The ratings do not have this task."),
        (rater < 0, "The ratings do not have this rater."),
        (np.isnan(score + staff_score), "The score or the staff score is blank."),
        (staff_score != staff_score[first_index][exemplar], "An earlier row has another staff score."),
    ):
        if is_invalid.any():
            raise table.build_error(int(np.argmax(is_invalid)), cause)
    scales, criterion = ratings.ratings.scales, np.zeros_like(task)
    attempts, staff = (
        ScoreArrays(task, exemplar, rater, criterion, values, table.rows) for values in (score, staff_score)
    )
    check_scales(attempts, scales, name=name, label="score")
    check_scales(staff, scales, name=name, label="staff score")
    attempts = sort_and_deduplicate_scores(attempts, name=name, ignored=[])
    return ExemplarRatings(
        exemplar=attempts.author,
        rater=attempts.rater,
        score=attempts.score,
        exemplar_task=task[first_index],
        staff_score=staff_score[first_index],
        scales=scales,
        person_count=ratings.ratings.person_count,
    )


def _find_indexes(column: TableColumn, ids: tuple[str, ...]) -> Indices:
    """Return each row's index into `ids`, or -1."""
    index_by_id = {normalize_id(text): index for index, text in enumerate(ids)}
    indexes = [index_by_id.get(normalize_id(value), -1) for value in column.values]
    return np.array(indexes, dtype=np.int64)[column.codes]
