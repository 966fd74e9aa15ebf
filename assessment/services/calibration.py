"""Measuring and storing how far each staff mark moved its class."""

import numpy as np

from assessment.models import StaffMark, Task
from assessment.optimizer_inputs import AnalysisInputs
from assessment.selectors.marking_queue import is_calibrated_by_staff_marks
from optimizer.marks import Marks
from optimizer.marks.calibration import compute_staff_mark_shifts

# Each costs one more calibration, and later staff marks move the class little.
MAX_CLASS_SHIFT_COUNT = 20


def compute_class_shifts(task: Task, *, inputs: AnalysisInputs, marks: Marks) -> dict[int, float] | None:
    """Return `StaffMark.class_shift` by id, or None if a release has frozen the stored values."""
    if not is_calibrated_by_staff_marks(task):
        return None if task.marksheets.exclude(released_at=None).exists() else {}
    if marks.calibration_inputs is None or not marks.converged:
        return {}
    task_index, reports = int(inputs.task_ids.searchsorted(task.pk)), inputs.ratings.reports
    indexes = np.flatnonzero((reports.task == task_index) & (marks.calibration_inputs.staff_relevance > 0))
    indexes_by_author = dict(zip(inputs.member_ids[reports.author[indexes]].tolist(), indexes, strict=True))
    rows = StaffMark.objects.filter(report__task=task).order_by("pk").values_list("pk", "report__authors")
    indexes_by_id = {
        pk: indexes_by_author[author_id] for pk, author_id in rows if author_id in indexes_by_author
    }
    ids = list(indexes_by_id)[:MAX_CLASS_SHIFT_COUNT]
    if not ids:
        return {}
    shifts = compute_staff_mark_shifts(
        marks.calibration_inputs, task=task_index, reports=np.array([indexes_by_id[pk] for pk in ids])
    )
    return dict(zip(ids, (shifts * (task.scale_high - task.scale_low)).tolist(), strict=True))


def store_class_shifts(task: Task, shifts: dict[int, float] | None) -> None:
    """Call with `task` locked."""
    if shifts is not None:
        StaffMark.objects.filter(report__task=task, class_shift__isnull=False).update(class_shift=None)
        StaffMark.objects.bulk_update(
            [StaffMark(pk=pk, class_shift=shift) for pk, shift in shifts.items()], ["class_shift"]
        )
