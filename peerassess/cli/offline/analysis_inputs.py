"""Reading and joining the input files of `peerassess analyse`."""

from dataclasses import replace
from pathlib import Path

from assessment.formats.exemplars import read_exemplar_ratings
from assessment.formats.ratings import RatingsFile, read_ratings, read_staff_marks
from assessment.formats.tasks import read_tasks
from courses.tabular import LOCAL_FILE_LIMITS, TableError
from courses.tabular.cells import normalize_id
from courses.tabular.exceptions import format_value_list, quote_value
from optimizer.data import ExemplarRatings
from optimizer.grm import TaskParameters
from peerassess.cli.offline.files import read_input_file

MAX_TASK_COUNT = 10_000


def read_analysis_inputs(
    ratings: Path,
    *,
    scale: tuple[float, float] | None = None,
    staff: Path | None = None,
    tasks: Path | None = None,
) -> tuple[RatingsFile, dict[int, TaskParameters]]:
    """The ratings with their staff marks, and the parameters of the tasks that are known."""
    tasks_file = (
        read_tasks(read_input_file(tasks), name=str(tasks), limits=LOCAL_FILE_LIMITS) if tasks else None
    )
    scales = tasks_file.scales if tasks_file else None
    source = read_ratings(
        read_input_file(ratings), name=str(ratings), scale=scale, scales=scales, limits=LOCAL_FILE_LIMITS
    )
    if staff:
        source = read_staff_marks(
            read_input_file(staff), name=str(staff), ratings=source, limits=LOCAL_FILE_LIMITS
        )
    if len(source.tasks) > MAX_TASK_COUNT:
        raise TableError(
            str(ratings), f"It names {len(source.tasks):,} tasks, and the limit is {MAX_TASK_COUNT:,}."
        )
    if not tasks_file:
        return source, {}

    index_by_id = {normalize_id(task): index for index, task in enumerate(source.tasks)}
    notices = [*source.notices, *tasks_file.notices]
    if unrated_tasks := [task for task in tasks_file.tasks if normalize_id(task) not in index_by_id]:
        notices.append(f"{tasks} names tasks that have no ratings: {format_value_list(unrated_tasks)}.")
    known_parameters = {}
    for task, estimate in tasks_file.estimates.items():
        try:
            parameters = TaskParameters(estimate.discrimination, tuple(estimate.thresholds.tolist()))
        except ValueError as error:
            raise TableError(str(tasks), f"Task {quote_value(task)}: {error}") from error
        if normalize_id(task) in index_by_id:
            known_parameters[index_by_id[normalize_id(task)]] = parameters
    return replace(source, notices=tuple(notices)), known_parameters


def read_exemplars(path: Path, source: RatingsFile) -> ExemplarRatings:
    return read_exemplar_ratings(
        read_input_file(path), name=str(path), ratings=source, limits=LOCAL_FILE_LIMITS
    )
