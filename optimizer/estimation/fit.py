"""The main loop: message updates alternate with steps for the tasks and the population until convergence."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from optimizer import notices
from optimizer.arrays import Floats, ProgressCallback, ignore_progress
from optimizer.data import Ratings
from optimizer.estimation import columns, config
from optimizer.estimation.columns import ABILITY, RATER_PARAMETERS
from optimizer.estimation.config import MAX_CATEGORY_COUNT, ModelName
from optimizer.estimation.messages import MessageGraph
from optimizer.estimation.population import Population, Posterior
from optimizer.estimation.tasks import Frame, TaskEstimator, categorise_scores
from optimizer.estimation.uncertainty import compute_ability_errors, rank_learners
from optimizer.grm import TaskParameters


@dataclass(frozen=True)
class IRTResult:
    """Posterior means and standard deviations of the item response model, in standard deviations of ability.

    Attributes
    ----------
    ability, se : ndarray of shape (person_count,)
        NaN for a person with no rated report, as are the ranks.
    rank, rank_low, rank_high : ndarray of shape (person_count,)
        The rank and its 90% interval. Rank 1 is best, and equal abilities share a rank.
    severity, severity_se, consistency, consistency_se : ndarray of shape (person_count,)
        NaN for a person who gave no rating. `consistency_se` is on the log scale.
    quality, quality_se : ndarray of shape (report_count,)
    tasks : tuple of TaskParameters or None
        None for a task with no ratings and no known parameters.
    refitted_tasks : tuple of int
        The known tasks that were estimated anyway, because their number of categories differed.
    report_spread, severity_spread, consistency_spread : float
        The population's standard deviations of quality around ability, of severity and of log consistency.
    """

    model: ModelName
    ability: Floats
    se: Floats
    rank: Floats
    rank_low: Floats
    rank_high: Floats
    severity: Floats
    severity_se: Floats
    consistency: Floats
    consistency_se: Floats
    quality: Floats
    quality_se: Floats
    tasks: tuple[TaskParameters | None, ...]
    refitted_tasks: tuple[int, ...]
    report_spread: float
    severity_spread: float
    consistency_spread: float
    converged: bool
    iteration_count: int


def fit_model(
    ratings: Ratings,
    *,
    known_tasks: Mapping[int, TaskParameters] | None = None,
    model: ModelName = "learned",
    progress: ProgressCallback = ignore_progress,
) -> IRTResult:
    """Estimate abilities, rater parameters and task parameters by expectation propagation.

    Parameters
    ----------
    ratings : Ratings
    known_tasks : mapping of int to TaskParameters, optional
        Parameters to hold fixed, by task index. An entry with the wrong number of categories is ignored.
    model : {"learned", "paper"}, optional
        "learned" gives each report its own quality and estimates the population's standard deviations.
        "paper" is Uto's model with the priors of Table 1.
    progress : callable, optional
        Receives the completed fraction and a label after each iteration.

    Returns
    -------
    IRTResult
        `converged` is False if the iteration limit was reached.

    Notes
    -----
    The fit is deterministic. Without a known task, it satisfies the constraints Σ ε = 0 and Π γ = 1.

    References
    ----------
    .. [1] M. Uto, D.-T. Nguyen and M. Ueno, "Group optimization to maximize peer assessment accuracy using
       item response theory and integer programming", IEEE Transactions on Learning Technologies, 2019.
    """
    category, category_counts = categorise_scores(ratings)
    histogram = np.bincount(
        ratings.task * MAX_CATEGORY_COUNT + category, minlength=ratings.task_count * MAX_CATEGORY_COUNT
    ).reshape(ratings.task_count, MAX_CATEGORY_COUNT)
    known_tasks = known_tasks or {}
    fixed_tasks = {
        task: parameters
        for task, parameters in known_tasks.items()
        if len(parameters.thresholds) + 1 == category_counts[task]
    }
    tasks = TaskEstimator(
        histogram=histogram, category_counts=category_counts, known_tasks=fixed_tasks, model=model
    )
    is_anchored = not tasks.is_free.any() or bool(histogram[list(fixed_tasks)].any())
    population = Population(model=model, is_anchored=is_anchored)
    graph = MessageGraph(ratings, category)
    is_author = np.bincount(ratings.authorship.person, minlength=ratings.person_count) > 0
    is_rater = np.bincount(ratings.rater, minlength=ratings.person_count) > 0
    has_parameter = np.array([is_author, is_rater, is_rater])
    sample_sizes = has_parameter.sum(axis=1)

    controller = StepSizeController()
    max_iterations = min(
        config.MAX_ITERATIONS, config.BASE_ITERATION_LIMIT + config.MAX_RATING_UPDATES // (len(category) + 1)
    )
    for iteration in range(1, max_iterations + 1):
        task_statistics = graph.update_messages(population, tasks, step_size=controller.step_size)
        posterior = population.compute_posterior(
            ratings, report_sums=graph.report_sums, rater_sums=graph.rater_sums
        )
        controller.record_estimates(_flatten_estimates(population, tasks, posterior))
        progress(controller.completed_fraction, notices.ESTIMATING())
        if controller.converged or iteration == max_iterations:
            break
        # The first iteration's cavities are the priors, so its statistics are uninformative.
        if iteration > 1:
            frame = population.frame
            population.update(posterior, tasks, sample_sizes=sample_sizes, step_size=controller.step_size)
            tasks.update(task_statistics, frame, step_size=controller.step_size)

    unit = np.sqrt(population.variances[columns.ABILITY_COMPONENT])
    centre = population.means.copy()
    if not is_anchored:
        centre[RATER_PARAMETERS] = posterior.mean[RATER_PARAMETERS, is_rater].mean(axis=1)
    one_or_nan = np.where(has_parameter, 1.0, np.nan)
    scale = one_or_nan / np.array([[unit], [unit], [1.0]])
    ability, severity, log_consistency = (posterior.mean - centre[:, None]) * scale
    _, severity_se, consistency_se = np.sqrt(posterior.variance) * scale
    relative_se, se = np.array(compute_ability_errors(ratings, population, posterior)) * one_or_nan[ABILITY]
    rank, rank_low, rank_high = ranks = np.full((3, ratings.person_count), np.nan)
    ranks[:, is_author] = rank_learners(ability[is_author], relative_se[is_author])
    task_parameters = fixed_tasks | tasks.get_estimates(Frame.from_means(centre, unit=unit))
    return IRTResult(
        model=model,
        ability=ability,
        se=se,
        rank=rank,
        rank_low=rank_low,
        rank_high=rank_high,
        severity=severity,
        severity_se=severity_se,
        consistency=np.exp(log_consistency),
        consistency_se=consistency_se,
        quality=(posterior.quality - centre[ABILITY]) / unit,
        quality_se=np.sqrt(posterior.quality_variance) / unit,
        tasks=tuple(task_parameters.get(task) for task in range(ratings.task_count)),
        refitted_tasks=tuple(sorted(known_tasks.keys() - fixed_tasks.keys())),
        report_spread=float(population.spreads[columns.REPORT_COMPONENT]),
        severity_spread=float(np.sqrt(population.variances[columns.SEVERITY_COMPONENT]) / unit),
        consistency_spread=float(population.spreads[columns.CONSISTENCY_COMPONENT]),
        converged=controller.converged,
        iteration_count=iteration,
    )


def _flatten_estimates(population: Population, tasks: TaskEstimator, posterior: Posterior) -> Floats:
    """Return every quantity that must converge, relative to the population's frame."""
    frame = population.frame
    person_parameters = posterior.mean - population.means[:, None]
    person_parameters[columns.LOCATIONS] /= frame.unit
    _, *relative_spreads = population.spreads
    return np.concatenate(
        [person_parameters.ravel(), tasks.standardise_parameters(frame).ravel(), relative_spreads]
    )


class StepSizeController:
    """Adaptive damping and the convergence test.

    The step size decreases while the estimates oscillate or cycle, and increases while they keep direction.
    """

    def __init__(self) -> None:
        self.step_size = 1.0
        self._max_step_size = 1.0
        self._estimates: Floats | float = 0.0
        self._previous_update: Floats | float = 0.0
        self._min_change = math.inf
        self._iteration = self._last_improvement = 0

    def record_estimates(self, estimates: Floats) -> None:
        update, self._estimates = estimates - self._estimates, estimates
        self._iteration += 1
        # Divided by the step size, so that strong damping is not mistaken for convergence.
        change = float(np.abs(update).max()) / self.step_size
        if self._iteration > 2 and change < self._min_change:
            self._min_change, self._last_improvement = change, self._iteration
        if self._iteration > 3 and not self.converged:
            alignment = (update * self._previous_update).sum() / np.square(self._previous_update).sum()
            is_stalled = self._iteration - self._last_improvement > config.MAX_STALLED_ITERATIONS
            if is_stalled and alignment < config.CYCLING_ALIGNMENT:
                self._max_step_size *= config.STEP_DECREASE
                self._last_improvement = self._iteration
            if alignment < config.OSCILLATING_ALIGNMENT:
                self.step_size *= config.STEP_DECREASE
            elif alignment > config.STEADY_ALIGNMENT:
                self.step_size *= config.STEP_INCREASE
            self.step_size = max(min(self.step_size, self._max_step_size), config.MIN_STEP_SIZE)
        self._previous_update = update

    @property
    def converged(self) -> bool:
        return self._min_change < config.TOLERANCE

    @property
    def completed_fraction(self) -> float:
        return math.log(min(max(self._min_change, config.TOLERANCE), 1.0)) / math.log(config.TOLERANCE)
