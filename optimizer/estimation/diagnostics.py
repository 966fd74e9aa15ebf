"""Uto's two tests of the model's assumptions (section 7.2), adapted to sparse ratings."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.special import expit, stdtr

from optimizer import notices
from optimizer.arrays import Floats, Indices
from optimizer.data import Ratings
from optimizer.estimation import config
from optimizer.estimation.fit import IRTResult
from optimizer.estimation.tasks import categorise_scores

# The statistics of a set of ordered pairs of ratings: the sum of their products, and their number.
_PRODUCT_SUM, _PAIR_COUNT = range(2)


@dataclass(frozen=True)
class Diagnostic:
    """The result of one test. The field names and the keys of `figures` are stored as JSON keys."""

    title: str
    verdict: Literal["fine", "concern", "unknown"]
    sentence: str
    figures: dict[str, float] = field(default_factory=dict)


def compute_diagnostics(ratings: Ratings, fit: IRTResult) -> tuple[Diagnostic, ...]:
    """Test for local dependence and for a rater × task interaction.

    Parameters
    ----------
    ratings : Ratings
    fit : IRTResult
        The model fitted to `ratings`.

    Returns
    -------
    tuple of Diagnostic
        The verdict is "unknown" where the ratings overlap too little.
    """
    return check_local_dependence(ratings, fit), check_rater_task_interaction(ratings)


def check_local_dependence(ratings: Ratings, fit: IRTResult) -> Diagnostic:
    """Compute Yen's Q3: pooled over all pairs of ratings of one report, and pairwise where raters overlap.

    Notes
    -----
    Estimating a report's quality makes its residuals correlate negatively. The leverage term removes that.
    """
    title = notices.DEPENDENCE_TITLE()
    report, rating_count = ratings.report, ratings.reports.rating_count
    pair_count = int((rating_count * (rating_count - 1)).sum() // 2)
    if pair_count < config.MIN_PAIR_COUNT or _has_constant_scores(ratings):
        return Diagnostic(title, "unknown", notices.DEPENDENCE_UNKNOWN())
    residual, sensitivity = _compute_residuals(ratings, fit)
    severity_leverage = np.minimum((sensitivity * fit.severity_se[ratings.rater]) ** 2, 1)
    leverage = sensitivity * (1 - severity_leverage) * fit.quality_se[report]
    product_sum = sum(
        _sum_pair_products(report, values)[_PRODUCT_SUM] - values @ values for values in (residual, leverage)
    )
    q3 = float(np.clip(product_sum / (2 * pair_count) / np.mean(residual**2 + leverage**2), -1, 1))
    figures = {"q3": q3, "pairs_of_ratings": pair_count}
    is_concern = q3 > max(config.Q3_THRESHOLD, config.Q3_Z_THRESHOLD / math.sqrt(pair_count))
    sentence = (notices.DEPENDENCE_CONCERN if is_concern else notices.DEPENDENCE_FINE)(q3=q3)
    is_significant = _run_pairwise_tests(ratings, residual)
    if len(is_significant) >= config.MIN_PAIR_COUNT:
        fraction = float(is_significant.mean())
        figures |= {"pairs_of_raters": len(is_significant), "share_significant": fraction}
        is_concern |= fraction > config.SIGNIFICANT_FRACTION_THRESHOLD
        pairwise_sentence = notices.PAIRWISE_DEPENDENCE(
            pairs=f"{len(is_significant):,}", learners=config.MIN_SHARED_LEARNER_COUNT, percent=100 * fraction
        )
        sentence = notices.TWO_SENTENCES(first=sentence, second=pairwise_sentence)
    return Diagnostic(title, "concern" if is_concern else "fine", sentence, figures)


def _compute_residuals(ratings: Ratings, fit: IRTResult) -> tuple[Floats, Floats]:
    """Return each standardised residual, and the standardised derivative of its expectation in quality."""
    category, category_counts = categorise_scores(ratings)
    discrimination = np.ones(ratings.task_count)
    thresholds = np.full((category_counts.max() - 1, ratings.task_count), np.inf)
    for task, parameters in enumerate(fit.tasks):
        if parameters:
            discrimination[task] = parameters.discrimination
            thresholds[: category_counts[task] - 1, task] = parameters.thresholds
    slope = discrimination[ratings.task] * fit.consistency[ratings.rater]
    location = fit.quality[ratings.report] - fit.severity[ratings.rater]
    expected, second_moment, derivative = np.zeros((3, len(location)))
    for k, threshold in enumerate(thresholds):
        survival = expit(slope * (location - threshold[ratings.task]))
        expected += survival
        second_moment += (2 * k + 1) * survival
        derivative += survival * (1 - survival)
    sd = np.sqrt(np.maximum(second_moment - expected**2, config.MIN_RESIDUAL_VARIANCE))
    return (category - expected) / sd, slope * derivative / sd


def _run_pairwise_tests(ratings: Ratings, residual: Floats) -> Floats:
    """Return 1 or 0 per pair of (task, rater) cells with enough shared learners: whether p < 0.05."""
    cell = _compress_keys(ratings.task * ratings.person_count + ratings.rater)
    is_kept = np.bincount(cell)[cell] >= config.MIN_SHARED_LEARNER_COUNT
    cell, author, residual = cell[is_kept], _index_author_sets(ratings)[is_kept], residual[is_kept]
    if not 0 < (np.bincount(author) ** 2).sum() <= config.MAX_PAIR_COUNT:
        return np.empty(0)
    ones, values, squares = (csr_array((residual**power, (cell, author))) for power in range(3))
    overlap = triu(ones @ ones.T, k=1, format="coo")
    is_testable = overlap.data >= config.MIN_SHARED_LEARNER_COUNT
    if not is_testable.any():
        return np.empty(0)
    n, left, right = overlap.data[is_testable], overlap.row[is_testable], overlap.col[is_testable]
    sums, sums_of_squares = (values @ ones.T).sorted_indices(), (squares @ ones.T).sorted_indices()
    x, y = sums[left, right], sums[right, left]
    covariance = (values @ values.T).sorted_indices()[left, right] - x * y / n
    variances = (sums_of_squares[left, right] - x**2 / n) * (sums_of_squares[right, left] - y**2 / n)
    t = covariance * np.sqrt((n - 2) / np.maximum(variances - covariance**2, 1e-12))
    return 1.0 * (stdtr(n - 2, -np.abs(t)) < 0.025)


def check_rater_task_interaction(ratings: Ratings) -> Diagnostic:
    """Estimate variance components from pairs of ratings that share a learner, a rater or a task.

    Notes
    -----
    On complete ratings the estimates equal those of the analysis of variance. Here cells may be empty.
    """
    title = notices.INTERACTION_TITLE()
    inconclusive = Diagnostic(title, "unknown", notices.INTERACTION_UNKNOWN())
    if _has_constant_scores(ratings):
        return inconclusive
    task, author, rater = ratings.task, _index_author_sets(ratings), ratings.rater
    low, high = ratings.scales.T
    score = (ratings.score - low[task]) / (high - low)[task]
    task_size = np.bincount(task)
    task_mean = np.bincount(task, score) / np.maximum(task_size, 1)
    score -= task_mean[task]

    # The subtractions leave the pairs that share only the named factors.
    diagonal = np.array([score @ score, len(score)])
    same_report = _sum_pair_products(ratings.report, score) - diagonal
    same_rater_task = (
        _sum_pair_products(_compress_keys(task * ratings.person_count + rater), score) - diagonal
    )
    same_pair = _sum_pair_products(_compress_keys(author * ratings.person_count + rater), score) - diagonal
    same_task = _sum_pair_products(task, score) - diagonal - same_report - same_rater_task
    same_author = _sum_pair_products(author, score) - diagonal - same_report - same_pair
    same_rater = _sum_pair_products(rater, score) - diagonal - same_rater_task - same_pair
    related = same_report, same_rater_task, same_task, same_author, same_rater
    if min(statistics[_PAIR_COUNT] for statistics in related) < 2 * config.MIN_PAIR_COUNT:
        return inconclusive
    unrelated = np.array([0, len(score) ** 2]) - diagonal - same_pair - sum(related)
    within_task, across_tasks = _get_mean_product(same_task), _get_mean_product(unrelated)

    components = {
        "learner": _get_mean_product(same_author) - across_tasks,
        "rater": _get_mean_product(same_rater) - across_tasks,
        "task": np.var(task_mean[task_size > 0], ddof=1) + within_task - across_tasks,
    }
    components["learner_task"] = _get_mean_product(same_report) - within_task - components["learner"]
    components["rater_task"] = _get_mean_product(same_rater_task) - within_task - components["rater"]
    explained = sum(components.values()) - components["task"]
    components["residual"] = _get_mean_product(diagonal) - within_task - explained
    total = sum(max(value, 0) for value in components.values())
    fractions = {name: float(max(value, 0) / total) for name, value in components.items()}
    relative_se = math.sqrt(2 / same_rater_task[_PAIR_COUNT] + 2 / same_rater[_PAIR_COUNT])
    margin = 2 * (1 - fractions["task"] - fractions["rater"]) * relative_se
    is_concern = fractions["rater_task"] > max(config.INTERACTION_THRESHOLD, margin)
    sentence = (notices.INTERACTION_CONCERN if is_concern else notices.INTERACTION_FINE)(
        percent=100 * fractions["rater_task"], margin=100 * max(margin, 0.01)
    )
    return Diagnostic(title, "concern" if is_concern else "fine", sentence, fractions | {"margin": margin})


def _index_author_sets(ratings: Ratings) -> Indices:
    """Return the sole author of each rating's report. A report with several or none gets its own index."""
    authorship = ratings.authorship
    index = ratings.person_count + np.arange(len(ratings.report_task))
    is_sole = ratings.reports.author_count[authorship.report] == 1
    index[authorship.report[is_sole]] = authorship.person[is_sole]
    return index[ratings.report]


def _sum_pair_products(group: Indices, values: Floats) -> Floats:
    """Return the statistics of the ordered pairs within each group, including each value with itself."""
    return np.array([(np.bincount(group, values) ** 2).sum(), (np.bincount(group) ** 2).sum()])


def _get_mean_product(statistics: Floats) -> float:
    return statistics[_PRODUCT_SUM] / max(statistics[_PAIR_COUNT], 1)


def _compress_keys(keys: Indices) -> Indices:
    """Renumber `keys` if they are too sparse for `bincount`."""
    return keys if keys.max() < 4 * len(keys) else np.unique(keys, return_inverse=True)[1]


def _has_constant_scores(ratings: Ratings) -> bool:
    sample_score = np.zeros(ratings.task_count)
    sample_score[ratings.task] = ratings.score
    return bool(np.all(ratings.score == sample_score[ratings.task]))
