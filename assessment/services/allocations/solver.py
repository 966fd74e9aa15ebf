"""Computing a proposed allocation with the optimizer, without writing."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from assessment.messages.allocations import (
    ALLOCATION_DEFAULTS_INFEASIBLE,
    ALLOCATION_DRAFT_WITHOUT_RATERS,
    ALLOCATION_FORECAST_FAILED,
    ALLOCATION_RELAXED,
    ALLOCATION_SEARCH_FAILED,
    ALLOCATION_SETTINGS_INFEASIBLE,
    STEP_COMPARING_SETTINGS,
)
from assessment.messages.optimizer import encode_notices
from assessment.models import Task
from assessment.optimizer_inputs import deserialize_task_parameters
from assessment.selectors.allocations.arrays import (
    MemberIndex,
    build_allocation_rules,
    load_learner_estimates,
)
from assessment.selectors.allocations.draft_pairs import load_draft_pairs
from assessment.selectors.allocations.exemplars import load_exemplar_estimates
from assessment.selectors.allocations.status import get_allocation_settings, get_fitted_task_ids
from assessment.selectors.exemplars import count_first_attempts
from assessment.selectors.marks import get_latest_analysis_run
from assessment.selectors.participants import get_participants
from assessment.services.allocations.draft_raters import block_draft_pairs, copy_draft_allocation
from courses.utils.stored_messages import TEXT, Message, MessageError
from optimizer.allocation import (
    AllocationResult,
    AllocationRules,
    InfeasibleError,
    compute_allocation,
    compute_plan,
)
from optimizer.grm import TYPICAL_TASK

logger = logging.getLogger(__name__)

# The fraction of the job's progress assigned to the search. The planner gets the rest.
SEARCH_PROGRESS_FRACTION = 0.8


@dataclass(frozen=True, kw_only=True)
class AllocationProposal:
    member_index: MemberIndex
    # The task's settings, and the rules applied, which are relaxed if those settings were infeasible.
    requested_settings: dict[str, Any]
    rules: AllocationRules
    fitted_task_ids: list[str]
    allocation: AllocationResult
    plan: dict[str, Any]
    notices: list[Message]
    # The groups and pairs are those of the task that this one revises, and need a repair.
    is_copied_from_draft: bool = False
    # The first attempts at exemplars that had been made when it was computed.
    attempt_count: int


def compute_proposal(
    task: Task, *, seed: int, progress: Callable[[float, Message | str], None]
) -> AllocationProposal:
    analysis_run, attempt_count = get_latest_analysis_run(task.course), count_first_attempts(task)
    if task.revision_raters == Task.RevisionRaters.SAME and (copied := copy_draft_allocation(task)):
        return AllocationProposal(
            **copied._asdict(),
            requested_settings=get_allocation_settings(task),
            fitted_task_ids=get_fitted_task_ids(analysis_run),
            attempt_count=attempt_count,
            plan={},
            notices=[],
            is_copied_from_draft=True,
        )
    member_index = MemberIndex.from_task(task, get_participants(task))
    learners = load_learner_estimates(member_index, analysis_run)
    if uses_exemplars := learners.is_unknown and attempt_count > 0:
        learners = load_exemplar_estimates(member_index, task)
    rules = build_allocation_rules(member_index, task)
    method = task.allocation_method
    options: dict[str, Any] = {
        "task": deserialize_task_parameters(task.known_parameters) or TYPICAL_TASK,
        "report_spread": analysis_run.report_spread if analysis_run else 0.0,
        "seed": seed,
    }
    notices = []
    allocate_randomly = partial(
        compute_allocation, learners, method="random", prove=False, effort=0.01, **options
    )
    try:
        result = allocate_randomly(rules=rules)
    except InfeasibleError as error:
        if error.nearest_rules is None:
            raise MessageError(TEXT(text=encode_notices(error.reason))) from error
        rules = error.nearest_rules
        result = allocate_randomly(rules=rules)
        notices.append(_describe_relaxed_rules(task, error))

    search_rules, draft_pairs = rules, load_draft_pairs(member_index, task)
    if task.revises_id and draft_pairs.is_empty:
        notices.append(ALLOCATION_DRAFT_WITHOUT_RATERS())
    elif task.revises_id:
        try:
            search_rules = block_draft_pairs(rules, draft_pairs.avoided)
            result = allocate_randomly(rules=search_rules)
        except InfeasibleError:
            # The random method's search minimises the repeated pairs and nothing else.
            search_rules = replace(rules, previous_pairs=np.column_stack(draft_pairs.avoided))
            method = Task.AllocationMethod.RANDOM

    if uses_exemplars and rules.outside_rater_count < rules.max_outside_review_count:
        # Even workloads, as in a random allocation, so that careless attempts cannot earn fewer reviews.
        even_rules = replace(search_rules, max_outside_review_count=rules.outside_rater_count)
        with suppress(InfeasibleError):
            result, search_rules = allocate_randomly(rules=even_rules), even_rules

    try:
        result = compute_allocation(
            learners,
            rules=search_rules,
            method=method,
            progress=lambda fraction, step: progress(SEARCH_PROGRESS_FRACTION * fraction, step),
            **options,
        )
    except Exception:
        logger.exception("The search for task %s failed; using the random allocation.", task.pk)
        notices.append(ALLOCATION_SEARCH_FAILED())
        method = Task.AllocationMethod.RANDOM

    progress(SEARCH_PROGRESS_FRACTION, STEP_COMPARING_SETTINGS())
    try:
        forecast = compute_plan(
            learners, rules=rules, allocation=result, method=method, **options
        ).build_summary()
    except Exception:
        logger.exception("The planner failed for task %s.", task.pk)
        notices.append(ALLOCATION_FORECAST_FAILED())
        forecast = {}
    return AllocationProposal(
        member_index=member_index,
        requested_settings=get_allocation_settings(task),
        rules=rules,
        fitted_task_ids=get_fitted_task_ids(analysis_run),
        attempt_count=attempt_count,
        allocation=result,
        plan=forecast,
        notices=notices,
    )


def _describe_relaxed_rules(task: Task, error: InfeasibleError) -> Message:
    size_fields = ("group_size", "outside", "max_outside")
    if all(getattr(task, name) == getattr(Task(), name) for name in size_fields):
        opening = ALLOCATION_DEFAULTS_INFEASIBLE()
    else:
        opening = ALLOCATION_SETTINGS_INFEASIBLE()
    return ALLOCATION_RELAXED(
        opening=opening, reason=encode_notices(error.reason), suggestion=encode_notices(error.suggestion)
    )
