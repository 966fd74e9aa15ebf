"""Estimates for allocating a task before its course has any ratings."""

from dataclasses import replace

import numpy as np

from assessment.models import Task
from assessment.optimizer_inputs import build_exemplar_ratings, load_first_attempts
from assessment.selectors.allocations.arrays import MemberIndex
from optimizer.allocation import LearnerEstimates
from optimizer.analysis import estimate_raters_from_exemplars


def load_exemplar_estimates(member_index: MemberIndex, task: Task) -> LearnerEstimates:
    """Return each member's severity from their first attempts at the exemplars of `task`."""
    exemplars = build_exemplar_ratings(
        load_first_attempts([task]),
        task_ids=np.array([task.pk]),
        scales=np.array([[task.scale_low, task.scale_high]], dtype=float),
        member_ids=member_index.ids,
    )
    unknown = LearnerEstimates.create_unknown(len(member_index))
    return replace(unknown, **vars(estimate_raters_from_exemplars(exemplars)))
