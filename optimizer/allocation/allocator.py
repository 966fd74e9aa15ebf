"""The entry point: from estimates and rules to an allocation, with a bound for each step."""

import math
import time
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from optimizer import notices
from optimizer.allocation import config
from optimizer.allocation.budget import Budget
from optimizer.allocation.construction.connectivity import connect_components
from optimizer.allocation.construction.feasibility import build_initial_solution
from optimizer.allocation.construction.sampling import (
    draw_outside_raters,
    get_fixed_groups,
    get_outside_capacities,
)
from optimizer.allocation.decomposition import StepContext, optimise_groups, optimise_raters
from optimizer.allocation.information import InformationModel, get_ability_variance
from optimizer.allocation.milp.exact_cover import compile_exact_cover
from optimizer.allocation.objective import Loss, Objective
from optimizer.allocation.pairs import PairConstraints, Pairs, PairSet, list_group_pairs
from optimizer.allocation.problem import METHODS, AllocationRules, AllocationStrategy, LearnerEstimates
from optimizer.arrays import Indices, Mask, ProgressCallback, ignore_progress
from optimizer.grm import TYPICAL_TASK, TaskParameters


@dataclass(frozen=True, kw_only=True)
class StepResult:
    """The quality of one step's solution. The field names are stored as JSON keys.

    Attributes
    ----------
    objective : float
        Higher is better under every method.
    bound : float
        An upper bound on the objective of any feasible solution.
    gap : float
        (bound − objective) ÷ bound.
    status : {"optimal", "feasible", "random"}
        "optimal" only if the gap is proven to be zero.
    """

    method: str
    objective: float
    bound: float
    gap: float
    status: Literal["optimal", "feasible", "random"]
    seconds: float


@dataclass(frozen=True, kw_only=True)
class AllocationResult:
    """Groups and pairs.

    Attributes
    ----------
    group : ndarray of shape (learner_count,)
        -1 for no group.
    author, rater, is_outside : ndarray of shape (pair_count,)
    steps : dict of str to StepResult
        "groups" and "outside", for each step that ran.
    has_no_estimates : bool
        No learner had an estimate, so the allocation is random whichever method was requested.
    notes : tuple of str
        Sentences for the instructor.
    """

    group: Indices
    author: Indices
    rater: Indices
    is_outside: Mask
    steps: dict[str, StepResult]
    has_no_estimates: bool
    notes: tuple[str, ...]

    @property
    def workload(self) -> Indices:
        return np.bincount(self.rater, minlength=len(self.group))

    def build_summary(self) -> dict[str, Any]:
        """Return the JSON that is stored with an allocation."""
        steps = {name: asdict(step) for name, step in self.steps.items()}
        return {**steps, "nothing_known": self.has_no_estimates, "notes": list(self.notes)}


def compute_allocation(
    learners: LearnerEstimates,
    *,
    task: TaskParameters,
    rules: AllocationRules,
    method: str | AllocationStrategy = "accuracy",
    report_spread: float = 0.0,
    time_limit: float | None = None,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
    prove: bool = True,
    effort: float = 1.0,
) -> AllocationResult:
    """Form groups, then assign outside raters.

    Parameters
    ----------
    learners : LearnerEstimates
    task : TaskParameters
    rules : AllocationRules
    method : str or AllocationStrategy, optional
        A key of `METHODS`, or a method for each step.
    report_spread : float, optional
        The standard deviation of a report's quality around its author's ability.
    time_limit : float, optional
        In seconds, for both steps together. Without it, the result depends only on the arguments.
    seed : int, optional
    progress : callable, optional
        Receives the completed fraction and the label of the current step.
    prove : bool, optional
        If False, skip the integer programs and the Lagrangian bounds.
    effort : float, optional
        A factor on the local search's number of moves.

    Returns
    -------
    AllocationResult

    Raises
    ------
    InfeasibleError
        If no allocation satisfies `rules`.
    ValueError
        If an argument is out of range.

    References
    ----------
    .. [1] M. Uto, D.-T. Nguyen and M. Ueno, "Group optimization to maximize peer assessment accuracy using
       item response theory and integer programming", IEEE Transactions on Learning Technologies, 2019.
    """
    if isinstance(method, str) and method not in METHODS:
        raise ValueError(f"method={method!r} must be one of {', '.join(METHODS)}")
    # `peerassess allocate` shows these two messages to the user.
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise ValueError("The time limit must be a positive number of seconds.")
    if not 0 <= report_spread < math.inf:
        raise ValueError("The report spread must be a number that is not negative.")
    strategy = METHODS[method] if isinstance(method, str) else method
    if learners.is_unknown:
        strategy = replace(strategy, group_method="random", outside_method="random")
    learner_count, rng = len(learners), np.random.default_rng([seed, 1])
    deadline = time.monotonic() + (time_limit or math.inf)
    budget = Budget(effort=effort * _get_default_effort(learner_count), deadline=deadline)
    constraints = PairConstraints(rules, learner_count)
    group, outside = initial = build_initial_solution(rules, constraints, seed=seed)
    is_fixed = get_fixed_groups(rules, learner_count) >= 0
    has_group_step = bool(np.any((group >= 0) & ~is_fixed))
    has_outside_step = bool(rules.outside_rater_count or outside.author.size)
    group_fraction = 0.0 if not has_group_step else 0.5 if has_outside_step else 1.0

    def create_context(step_method: str, label: str, *, start: float, fraction: float) -> StepContext:
        return StepContext(
            objective=_build_objective(step_method, learners, task, rules, report_spread=report_spread),
            constraints=constraints,
            budget=budget.take_fraction(fraction, remaining_fraction=1 - start),
            proof_effort=_get_proof_effort(time_limit) if prove else 0.0,
            rng=rng,
            report_progress=lambda completed: progress(start + fraction * completed, label),
        )

    steps = {}
    if has_group_step:
        start_time = time.monotonic()
        context = create_context(
            strategy.group_method, notices.FORMING_GROUPS(), start=0, fraction=group_fraction
        )
        group, bounds = optimise_groups(context, group=group, is_fixed=is_fixed)
        if not np.array_equal(group, initial.group):
            outside = draw_outside_raters(rules, constraints, group, rng)
            # The optimised groups can admit fewer outside raters than the initial ones.
            if len(outside.author) < len(initial.outside_pairs.author):
                group, outside = initial
        steps["groups"] = _evaluate_step(
            context, list_group_pairs(group), bounds=bounds, start_time=start_time, penalises_mutual=False
        )
    inside = list_group_pairs(group)
    if has_outside_step:
        start_time = time.monotonic()
        context = create_context(
            strategy.outside_method,
            notices.CHOOSING_OUTSIDE_RATERS(),
            start=group_fraction,
            fraction=1 - group_fraction,
        )
        model = context.objective.model
        context = replace(
            context, objective=context.objective.with_base_information(model.sum_by_report(inside))
        )
        capacities = get_outside_capacities(rules, group)
        outside, bounds = optimise_raters(context, group=group, pairs=outside, capacities=capacities)
        if not context.objective.is_max_min:
            outside = connect_components(constraints, group=group, outside_pairs=outside, rng=rng)
        steps["outside"] = _evaluate_step(
            context, outside, bounds=bounds, start_time=start_time, penalises_mutual=True
        )
        if strategy.replaces_group_raters:
            inside = _drop_least_informative(
                inside, model, np.bincount(outside.author, minlength=learner_count)
            )

    progress(1.0, notices.ALLOCATED())
    pairs = inside.concatenate(outside)
    is_outside = np.arange(len(pairs.author)) >= len(inside.author)
    order = np.lexsort([pairs.rater, is_outside, pairs.author])
    return AllocationResult(
        group=group,
        author=pairs.author[order],
        rater=pairs.rater[order],
        is_outside=is_outside[order],
        steps=steps,
        has_no_estimates=learners.is_unknown,
        notes=_list_notes(learners, rules, group=group, outside=outside),
    )


def warm_up_kernels(*, groups: bool = True, outside: bool = True, learner_count: int = 0) -> None:
    """Compile the kernels or load them from the cache, so that this does not count against a time limit.

    Parameters
    ----------
    groups, outside : bool, optional
        Whether to prepare each step.
    learner_count : int, optional
        Kernels that a section of this size does not use are skipped.
    """
    values = np.linspace(-1.0, 1.0, 8)
    learners = LearnerEstimates(
        ability=values, se=values**2, severity=values[::-1].copy(), consistency=np.exp(values)
    )
    if groups:
        uses_milp = learner_count <= config.MAX_MILP_SIZE
        rules = AllocationRules(group_count=2, outside_rater_count=0)
        compute_allocation(learners, task=TYPICAL_TASK, rules=rules, prove=uses_milp)
        if uses_milp:
            compile_exact_cover()
    if outside:
        uses_pricing = learner_count <= config.MAX_UNSPLIT_SECTION_SIZE
        compute_allocation(learners, task=TYPICAL_TASK, rules=AllocationRules(), prove=uses_pricing)


def _get_default_effort(learner_count: int) -> float:
    return min(
        config.EFFORT_PER_LEARNER * learner_count,
        config.EFFORT_PER_ROOT_LEARNER * math.sqrt(learner_count),
        config.MAX_SEARCH_EFFORT,
    )


def _get_proof_effort(time_limit: float | None) -> float:
    effort = (time_limit or 0) / config.SECONDS_PER_PROOF_EFFORT
    return min(max(effort, 1.0), config.MAX_INITIAL_PROOF_EFFORT)


def _build_objective(
    method: str,
    learners: LearnerEstimates,
    task: TaskParameters,
    rules: AllocationRules,
    *,
    report_spread: float,
) -> Objective:
    if method == "accuracy":
        model = InformationModel.from_posteriors(
            learners, task, report_spread=report_spread, severity_blind=rules.severity_blind
        )
    else:
        model = InformationModel.from_point_estimates(learners, task, severity_blind=rules.severity_blind)
    loss = Loss.from_variances(get_ability_variance(learners), report_spread**2)
    return Objective(method=method, model=model, loss=loss)


def _evaluate_step(
    context: StepContext, pairs: Pairs, *, bounds: list[float], start_time: float, penalises_mutual: bool
) -> StepResult:
    """Compute the objective from `pairs`, independently of the solvers, and compare it with `bounds`."""
    objective, learner_count = context.objective, context.constraints.learner_count
    information = np.bincount(pairs.author, objective.compute_weights(*pairs), learner_count).astype(float)
    if objective.is_scored_by_minimum:
        loss = -float(information.min())
    else:
        repeat_count = float(context.constraints.previous.contains(*pairs).sum())
        if penalises_mutual:
            repeat_count += float(PairSet(pairs, learner_count).contains(*pairs.swap_roles()).sum()) / 2
        loss = float(objective.loss.evaluate(information).sum()) + config.REPEAT_PENALTY * repeat_count
    value, bound = objective.convert_to_value([loss]), objective.convert_to_value(bounds)
    is_optimal = abs(bound - value) <= config.OPTIMALITY_GAP * bound
    return StepResult(
        method=objective.method,
        objective=value,
        bound=value if is_optimal else bound,
        gap=0.0 if is_optimal else (bound - value) / bound,
        status="random" if objective.method == "random" else "optimal" if is_optimal else "feasible",
        seconds=time.monotonic() - start_time,
    )


def _drop_least_informative(pairs: Pairs, model: InformationModel, drop_counts: Indices) -> Pairs:
    ordered = pairs.select(np.lexsort([model.evaluate_pairs(*pairs), pairs.author]))
    rank = np.arange(len(ordered.author)) - np.searchsorted(ordered.author, ordered.author)
    return ordered.select(rank >= drop_counts[ordered.author])


def _list_notes(
    learners: LearnerEstimates, rules: AllocationRules, *, group: Indices, outside: Pairs
) -> tuple[str, ...]:
    notes = []
    if learners.is_unknown:
        notes.append(notices.NO_ESTIMATES())
    rater_counts = np.bincount(outside.author, minlength=len(group))
    if short_count := int(np.sum(rater_counts < rules.outside_rater_count)):
        notes.append(notices.SHORT_REPORTS(count=short_count))
    if not outside.author.size and group.min() < group.max():
        notes.append(notices.UNLINKED_GROUPS())
    return tuple(notes)
