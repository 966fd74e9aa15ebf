"""Severity from first attempts at exemplars. Scores are fractions of the scale.

Rater i's first attempt at exemplar e, whose staff score is t_e, is

    y_ie = t_e + d_e − u_i + noise,    u_i ~ N(0, κ²)

unless their attempts in that task are copied, random or constant. d_e is the whole class's difference from
staff. It calibrates no mark, or a class could raise its marks by underrating the exemplars. The posterior of
u_i becomes the prior of the rater's severity s_i in reviews, with a slope that the class's reviews estimate.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from optimizer.arrays import Floats, Indices
from optimizer.data import ExemplarRatings
from optimizer.marks import config
from optimizer.marks.design import Design, sum_by_group
from optimizer.marks.rater_model import RaterModelResult


@dataclass(frozen=True)
class ExemplarSeverity:
    """What first attempts alone say about severity, relative to the class.

    Attributes
    ----------
    mean, explained_variance : ndarray of shape (person_count,)
        The posterior mean of u, and the prior variance minus the posterior's. Both are 0 without evidence.
    prior_variance : float
        κ².
    """

    mean: Floats
    explained_variance: Floats
    prior_variance: float


def estimate_exemplar_severity(exemplars: ExemplarRatings) -> ExemplarSeverity:
    """Fit the model of first attempts by empirical Bayes.

    Parameters
    ----------
    exemplars : ExemplarRatings

    Returns
    -------
    ExemplarSeverity

    Notes
    -----
    A rater's attempts in one task form a cell. A cell that equals the staff scores throughout may be copied,
    so it is dropped. Any other is weighted by the probability that it follows the work.
    """
    person_count, prior_size = exemplars.person_count, config.EXEMPLAR_PRIOR_SAMPLE_SIZE
    low, high = exemplars.scales[exemplars.task].T
    difference = (exemplars.score - exemplars.staff_score[exemplars.exemplar]) / (high - low)
    _, cell = np.unique(exemplars.task * person_count + exemplars.rater, return_inverse=True)
    is_kept = (np.bincount(cell, np.abs(difference)) > 1e-9)[cell]
    score, difference = ((exemplars.score - low) / (high - low))[is_kept], difference[is_kept]
    exemplar, rater = exemplars.exemplar[is_kept], exemplars.rater[is_kept]
    _, cell, size = np.unique(cell[is_kept], return_inverse=True, return_counts=True)
    careless_log_density = _compute_careless_log_density(score, cell, size)

    noise_variance, variance = config.EXEMPLAR_NOISE_SD**2, config.EXEMPLAR_SEVERITY_SD**2
    cell_weight, severity = np.ones(size.size), np.zeros(person_count)
    for _ in range(config.EXEMPLAR_ITERATIONS):
        weight = cell_weight[cell]
        # The staff score counts as one rating, so d_e is defined even if every attempt is careless.
        class_difference = np.bincount(exemplar, weight * (difference + severity[rater])) / (
            np.bincount(exemplar, weight) + 1
        )
        residual = class_difference[exemplar] - difference
        cell_mean = sum_by_group(cell, residual, size.size) / size
        squares = sum_by_group(cell, (residual - cell_mean[cell]) ** 2, size.size)
        noise_variance = float(
            (cell_weight @ squares + prior_size * config.EXEMPLAR_NOISE_SD**2)
            / (cell_weight @ (size - 1) + prior_size)
        )
        total_variance = noise_variance + size * variance
        log_density = -0.5 * (
            (size - 1) * np.log(2 * np.pi * noise_variance)
            + np.log(2 * np.pi * total_variance)
            + squares / noise_variance
            + size * cell_mean**2 / total_variance
        )
        cell_weight = expit(log_density - careless_log_density - logit(config.CARELESS_ATTEMPT_PRIOR))
        weight = cell_weight[cell]
        count = sum_by_group(rater, weight, person_count)
        shrinkage = variance / (noise_variance + count * variance)
        severity = shrinkage * sum_by_group(rater, weight * residual, person_count)
        reliability = shrinkage * count
        # Centred, so that attempts never move the marks of a whole class.
        severity -= reliability * severity.sum() / max(reliability.sum(), 1e-12)
        variance = float(
            (severity @ severity + prior_size * config.EXEMPLAR_SEVERITY_SD**2)
            / (reliability.sum() + prior_size)
        )
    return ExemplarSeverity(severity, reliability * variance, variance)


def apply_exemplars(
    design: Design, model: RaterModelResult, exemplars: ExemplarRatings | None
) -> RaterModelResult:
    """Return `model` with each rater's severity conditioned on their first attempts.

    Parameters
    ----------
    design : Design
    model : RaterModelResult
        Fitted without exemplars.
    exemplars : ExemplarRatings or None

    Returns
    -------
    RaterModelResult

    Notes
    -----
    The update is not propagated to other raters. Apart from class-level estimates, a learner's attempts
    therefore reach only the reports that they rated, which never include their own.
    """
    if exemplars is None:
        return model
    if exemplars.person_count != design.given_count.size:
        raise ValueError(
            f"exemplars.person_count={exemplars.person_count}, but the ratings have {design.given_count.size}"
        )
    practice = estimate_exemplar_severity(exemplars)
    rater = np.flatnonzero((design.given_count > 0) & (practice.explained_variance > 0))
    predictor, class_variance = practice.mean[rater], model.severity_sd**2
    mean, variance = model.severity[rater], np.minimum(model.severity_variance[rater], class_variance)

    # Weighted least squares of the reviews' likelihood of severity on `predictor`. Where practice predicts
    # nothing, because it was careless or because the comparison taught the class, the slope falls to 0.
    prior_precision = config.TRANSFER_PRIOR_SD**-2
    slope = np.clip(
        (predictor @ mean / class_variance + prior_precision * config.TRANSFER_PRIOR_MEAN)
        / (predictor**2 @ (1 - variance / class_variance) / class_variance + prior_precision),
        0,
        1,
    )
    prior_variance = class_variance - np.minimum(
        slope**2 * practice.explained_variance[rater], config.MAX_EXPLAINED_SEVERITY_FRACTION * class_variance
    )
    severity_variance, change = model.severity_variance.copy(), np.zeros(design.given_count.size)
    severity_variance[rater] = 1 / (1 / variance - 1 / class_variance + 1 / prior_variance)
    change[rater] = severity_variance[rater] * (mean / variance + slope * predictor / prior_variance) - mean
    change = change.clip(-config.MAX_EXEMPLAR_CORRECTION, config.MAX_EXEMPLAR_CORRECTION)
    return replace(
        model,
        severity=model.severity + change,
        severity_variance=severity_variance,
        quality_shift=model.quality_shift
        + design.sum_by_report(model.message_precision * change[design.rater]),
    )


def _compute_careless_log_density(score: Floats, cell: Indices, size: Indices) -> Floats:
    """Return each cell's log density under an even mixture of uniform scores and one repeated score."""
    deviation = score - (sum_by_group(cell, score, size.size) / size)[cell]
    is_constant = sum_by_group(cell, np.abs(deviation), size.size) < 1e-9
    # Five stars are a quarter of the scale apart, so a repeated score has a density of 4.
    return np.log(0.5) + np.logaddexp(0, np.where(is_constant, (size - 1) * np.log(4), -np.inf))
