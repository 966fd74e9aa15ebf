"""The predictive distribution of the mark that staff would give. Scores are fractions of the scale.

For report j of task t, with peer mark m_j and peer variance v_j,

    staff_j = m_j + a + a_t + b (m_j − mean_t m) + e_j,    e_j ~ t_ν(0, λ (v_j + staff_noise_sd²))

with normal priors on a, a_t and b, and a prior on λ centred at 1. With no staff marks the prediction is the
prior's, so the interval has the same meaning with and without them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from optimizer.arrays import Floats, Indices
from optimizer.estimation import Z90
from optimizer.marks.aggregation import PeerMarks
from optimizer.marks.config import (
    CALIBRATION_DEGREES_OF_FREEDOM,
    CALIBRATION_ITERATIONS,
    MIN_CALIBRATION_SLOPE,
    MarksConfig,
)
from optimizer.marks.design import Design, sum_by_group


@dataclass(frozen=True)
class Calibration:
    """Per report, the predicted staff mark and the standard deviation of a normal with its 90% interval.

    `shift` is the mean change to the peer marks, and `slope` is 1 + b.
    """

    mark: Floats
    sd: Floats
    shift: float
    slope: float


@dataclass(frozen=True)
class StaffAgreement:
    """Staff marks against peer marks before calibration, per group of reports. NaN where undefined.

    Attributes
    ----------
    count
        The number of reports that have both.
    mean_difference, rmse
        Of the staff mark minus the peer mark.
    correlation
        Pearson's, from at least three reports.
    """

    count: Indices
    mean_difference: Floats
    rmse: Floats
    correlation: Floats


@dataclass(frozen=True)
class CalibrationInputs:
    """The arguments of `calibrate_marks`, kept so that it can be repeated on some of the staff marks."""

    design: Design
    peers: PeerMarks
    staff_score: Floats
    staff_relevance: Floats
    config: MarksConfig


def calibrate_marks(
    design: Design,
    peers: PeerMarks,
    *,
    staff_score: Floats,
    staff_relevance: Floats,
    config: MarksConfig,
) -> Calibration:
    """Fit the regression by iteratively reweighted least squares, and predict every report's staff mark."""
    task, task_count = design.report_task, design.task_count
    features = np.column_stack([np.ones(task.size), peers.mark - design.average_by_task(peers.mark)[task]])
    residual_variance = peers.variance + config.staff_noise_sd**2
    marked = np.flatnonzero(staff_relevance)
    marked_features, marked_task, relevance = features[marked], task[marked], staff_relevance[marked]
    difference = staff_score[marked] - peers.mark[marked]
    prior_precision = np.diag([config.staff_shift_sd**-2, config.staff_slope_sd**-2])

    def predict_difference(reports: Indices | slice) -> tuple[Floats, Floats]:
        centred = features[reports] - task_features[task[reports]]
        variance = ((centred @ covariance) * centred).sum(axis=1) + task_variance[task[reports]]
        return centred @ coefficients + task_difference[task[reports]], variance

    scale, prediction, prediction_variance = 1.0, np.zeros(marked.size), np.zeros(marked.size)
    prior_size = CALIBRATION_DEGREES_OF_FREEDOM
    for _ in range(CALIBRATION_ITERATIONS if marked.size else 1):
        squares = ((difference - prediction) ** 2 + prediction_variance) / residual_variance[marked]
        weight = (
            relevance
            * (CALIBRATION_DEGREES_OF_FREEDOM + 1)
            / (CALIBRATION_DEGREES_OF_FREEDOM + squares / scale)
        )
        scale = float((weight @ squares + prior_size) / (relevance.sum() + prior_size))
        precision = weight / (scale * residual_variance[marked])
        # Eliminating each a_t leaves a 2 × 2 system, however many tasks there are.
        task_variance = 1 / (sum_by_group(marked_task, precision, task_count) + config.task_shift_sd**-2)
        task_features = np.column_stack(
            [task_variance * sum_by_group(marked_task, precision * x, task_count) for x in marked_features.T]
        )
        task_difference = task_variance * sum_by_group(marked_task, precision * difference, task_count)
        projected = (marked_features - task_features[marked_task]).T * precision
        covariance = np.linalg.inv(projected @ marked_features + prior_precision)
        coefficients = covariance @ projected @ difference
        coefficients[1] = max(coefficients[1], MIN_CALIBRATION_SLOPE - 1)
        prediction, prediction_variance = predict_difference(marked)

    prediction, prediction_variance = predict_difference(slice(None))
    tail_ratio = stdtrit(CALIBRATION_DEGREES_OF_FREEDOM, ndtr(Z90)) / Z90
    return Calibration(
        mark=np.clip(peers.mark + prediction, 0, 1),
        sd=np.sqrt(tail_ratio**2 * scale * residual_variance + prediction_variance),
        shift=float(prediction.mean()),
        slope=float(1 + coefficients[1]),
    )


def compute_staff_mark_shifts(inputs: CalibrationInputs, *, task: int, reports: Indices) -> Floats:
    """Add the staff marks of one task one at a time, and measure how far each moves the task's mean mark.

    Parameters
    ----------
    inputs : CalibrationInputs
        The staff marks of other tasks and the estimates of raters stay as they are in it.
    task : int
    reports : ndarray of shape (mark_count,)
        The staff-marked reports of `task`, in the order in which to add them.

    Returns
    -------
    ndarray of shape (mark_count,)
        Fractions of the scale.
    """
    is_in_task = inputs.design.report_task == task
    means = np.zeros(reports.size + 1)
    for count in range(means.size):
        relevance = np.where(is_in_task, 0, inputs.staff_relevance)
        relevance[reports[:count]] = inputs.staff_relevance[reports[:count]]
        calibration = calibrate_marks(**{**vars(inputs), "staff_relevance": relevance})
        means[count] = calibration.mark[is_in_task].mean()
    return np.diff(means)


def compute_staff_agreement(
    *, group: Indices, group_count: int, staff_score: Floats, peer_mark: Floats
) -> StaffAgreement:
    """Compare `staff_score` (NaN where there is none) with `peer_mark` within each group of reports."""
    is_marked = ~np.isnan(staff_score)
    group, staff, peer = group[is_marked], staff_score[is_marked], peer_mark[is_marked]
    count = np.bincount(group, minlength=group_count)

    def average(values: Floats) -> Floats:
        return sum_by_group(group, values, group_count) / np.where(count > 0, count, np.nan)

    staff_deviation, peer_deviation = staff - average(staff)[group], peer - average(peer)[group]
    sd_product = np.sqrt(average(staff_deviation**2) * average(peer_deviation**2))
    is_defined = (count >= 3) & (sd_product > 1e-12)
    return StaffAgreement(
        count=count,
        mean_difference=average(staff - peer),
        rmse=np.sqrt(average((staff - peer) ** 2)),
        correlation=average(staff_deviation * peer_deviation) / np.where(is_defined, sd_product, np.nan),
    )


def compute_check_priority(design: Design, peers: PeerMarks) -> Floats:
    """Return each report's expected squared error, relative to the mean of its third of the class.

    Staff marks also calibrate the class, which needs marks from all levels. Normalising within the weakest,
    middle and strongest thirds puts uncertain reports of each near the top.
    """
    count = design.received_count
    # The ratings' disagreement is added because the model is most likely to be wrong where it is large.
    disagreement = design.sum_by_report((design.score - design.mean_score[design.report]) ** 2) / count**2
    error = peers.variance + disagreement
    deviation = np.round(peers.mark - design.average_by_task(peers.mark)[design.report_task], 6)
    tercile = np.searchsorted(np.quantile(deviation, [1 / 3, 2 / 3]), deviation)
    return error * np.bincount(tercile)[tercile] / np.bincount(tercile, error)[tercile]


def compute_crossing_probability(
    *, mark: Floats, sd: Floats, low: Floats, high: Floats, boundaries: Floats
) -> Floats:
    """Return the probability that the staff mark has another grade than `mark`.

    All arguments are in the task's units, and all but `boundaries` are per report. A score equal to a
    boundary has the higher grade. A boundary outside a report's scale (`low`, `high`] does not apply to it.
    """
    edges = np.concatenate([[-np.inf], np.sort(boundaries), [np.inf]])
    grade = np.searchsorted(edges, mark, side="right")
    below, above = edges[grade - 1], edges[grade]
    return ndtr((below - mark) / sd) * (below > low) + ndtr((mark - above) / sd) * (above <= high)
