"""The recommended mark, beside the mean, the median and the printed adaptive average."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from optimizer import notices
from optimizer.arrays import Floats, Mask
from optimizer.data import ExemplarRatings, Ratings, StaffMarks, check_scores
from optimizer.estimation import Z90
from optimizer.marks.adaptive import compute_adaptive_average
from optimizer.marks.aggregation import aggregate_ratings
from optimizer.marks.calibration import (
    CalibrationInputs,
    StaffAgreement,
    calibrate_marks,
    compute_check_priority,
    compute_crossing_probability,
    compute_staff_agreement,
)
from optimizer.marks.collusion import detect_collusion
from optimizer.marks.config import DEFAULT_CONFIG, MarksConfig
from optimizer.marks.design import (
    Design,
    build_design,
    convert_to_scale,
    count_connected_components,
    sum_by_group,
)
from optimizer.marks.exemplars import apply_exemplars
from optimizer.marks.likelihood import COMPONENTS, build_score_tables
from optimizer.marks.rater_model import fit_rater_model
from optimizer.marks.raters import (
    FLAGS,
    ConsistencyAdjustment,
    compute_accuracy,
    compute_consistency_adjustment,
    flag_raters,
)


@dataclass(frozen=True)
class Marks:
    """The marks of every report, and the estimates behind them.

    Without a staff mark, ``mark = Σ weight × corrected + calibration``. Scores are in each task's units.

    Attributes
    ----------
    mean, median, adaptive, mark, calibration : ndarray of shape (report_count,)
    low, high : ndarray of shape (report_count,)
        The 90% interval for the mark that staff would give.
    check_priority : ndarray of shape (report_count,)
        Higher where a staff mark is more useful, and 0 where there is one. With grade boundaries, it is the
        probability that a staff mark would change the grade.
    corrected, weight : ndarray of shape (rating_count,)
        In the input's order.
    severity, severity_se : ndarray of shape (person_count,)
        The points added to each of a rater's scores, on the widest scale that was rated on, which
        ``summary["severity_scale"]`` gives. Other scales get the same fraction. NaN for a non-rater.
    consistency_adjustment : ConsistencyAdjustment
    accuracy : ndarray of shape (person_count,)
        For reviewing credit. NaN with too few ratings.
    variance, signed_variance : ndarray of shape (person_count,)
        The adaptive average's v and sv.
    reliability : ndarray of shape (task_count,)
        From 0 to 1, or NaN for a task with no report that has two ratings.
    agreement : StaffAgreement
        Per task.
    calibration_inputs : CalibrationInputs or None
        For `compute_staff_mark_shifts`. None without ratings.
    quality_sd : float
        The standard deviation of reports' quality within a task, in the units of `severity`.
    """

    mean: Floats
    median: Floats
    adaptive: Floats
    mark: Floats
    low: Floats
    high: Floats
    calibration: Floats
    check_priority: Floats
    corrected: Floats
    weight: Floats
    severity: Floats
    severity_se: Floats
    consistency_adjustment: ConsistencyAdjustment
    accuracy: Floats
    variance: Floats
    signed_variance: Floats
    flags: dict[str, Mask]
    rings: tuple[tuple[int, ...], ...]
    reliability: Floats
    agreement: StaffAgreement
    calibration_inputs: CalibrationInputs | None
    quality_sd: float
    converged: bool
    adaptive_converged: bool
    summary: dict[str, Any]

    @property
    def task_statistics(self) -> dict[str, Floats]:
        """`reliability` and `agreement` as named columns, with a row per task."""
        agreement = {f"staff_{name}": values for name, values in vars(self.agreement).items()}
        return {"reliability": self.reliability, **agreement}


def compute_marks(
    ratings: Ratings,
    *,
    staff: StaffMarks | Floats | None = None,
    exemplars: ExemplarRatings | None = None,
    boundaries: Sequence[float] = (),
    p: float = 2,
    q: float | None = None,
    r: float = 0,
    config: MarksConfig = DEFAULT_CONFIG,
) -> Marks:
    """Compute every report's marks.

    Parameters
    ----------
    ratings : Ratings
    staff : StaffMarks or ndarray of shape (report_count,), optional
        Staff marks by (task, author), or per report with NaN where there is none.
    exemplars : ExemplarRatings, optional
        They refine the severity that corrects each score. Flags, rings and `accuracy` do not depend on them.
    boundaries : sequence of float, optional
        The lowest score of each grade, in the tasks' units. They change only `check_priority`.
    p, q, r : float, optional
        The parameters of the printed adaptive average. They change nothing else.
    config : MarksConfig, optional

    Returns
    -------
    Marks

    Raises
    ------
    ValueError
        If a staff mark or a boundary is outside the scale, or a parameter is out of range.
    """
    staff_score = _align_staff_marks(ratings, staff)
    _check_boundaries(boundaries, ratings.scales)
    if not ratings.score.size:
        return _build_empty_marks(ratings)
    design = build_design(ratings)
    task, is_marked = ratings.report_task, ~np.isnan(staff_score)
    lowest, highest = ratings.scales[task].T
    to_scale = partial(convert_to_scale, low=lowest, high=highest)
    staff_fraction = (staff_score - lowest) / (highest - lowest)
    # The bottom score for work that peers rate well is a penalty, and no evidence about other reports.
    relevance = is_marked * np.where(staff_fraction > 0, 1, np.maximum(1 - 2 * design.mean_score, 0))
    staff_arguments: dict[str, Any] = {"staff_score": staff_fraction, "staff_relevance": relevance}

    fit = partial(
        fit_rater_model, design, build_score_tables(design, config), config=config, **staff_arguments
    )
    # The adaptive average is independent of the rater model, and the compiled loops of both release the GIL.
    with ThreadPoolExecutor(1) as executor:
        adaptive_future = executor.submit(compute_adaptive_average, ratings, p=p, q=q, r=r, design=design)
        model = fit(honest_probability=np.ones(design.score.size))
        collusion = detect_collusion(ratings, design, model, config)
        if np.any(collusion.honest_probability < 1):
            model = fit(honest_probability=collusion.honest_probability)
    adaptive = adaptive_future.result()
    peers = aggregate_ratings(design, apply_exemplars(design, model, exemplars), config)
    calibration = calibrate_marks(design, peers, config=config, **staff_arguments)

    corrected = design.restore_input_order(
        convert_to_scale(peers.corrected, low=lowest[design.report], high=highest[design.report])
    )
    weight = design.restore_input_order(peers.weight)
    half_width = Z90 * calibration.sd
    mark, low, high = (to_scale(calibration.mark + side * half_width) for side in (0, -1, 1))
    if len(boundaries):
        sd = calibration.sd * (highest - lowest)
        priority = compute_crossing_probability(
            mark=mark, sd=sd, low=lowest, high=highest, boundaries=np.array(boundaries, dtype=float)
        )
    else:
        priority = compute_check_priority(design, peers)

    widest = np.argmax(highest - lowest)
    span = float(highest[widest] - lowest[widest])
    rater_span = np.where(design.given_count > 0, span, np.nan)
    accuracy = compute_accuracy(design, model, config)
    has_overlap = design.sum_by_task(design.received_count - 1) > 0
    reliability = np.where(has_overlap, peers.reliability, np.nan)
    overall = compute_staff_agreement(
        group=np.zeros_like(task), group_count=1, staff_score=staff_fraction, peer_mark=peers.mark
    )
    group_count = int(count_connected_components(design).max())
    return Marks(
        mean=to_scale(design.mean_score),
        median=_compute_median(ratings, design),
        adaptive=adaptive.mark,
        mark=np.where(is_marked, staff_score, mark),
        low=np.where(is_marked, staff_score, low),
        high=np.where(is_marked, staff_score, high),
        calibration=mark - sum_by_group(ratings.report, weight * corrected, task.size),
        check_priority=np.where(is_marked, 0, priority),
        corrected=corrected,
        weight=weight,
        severity=peers.severity * rater_span,
        severity_se=peers.severity_se * rater_span,
        consistency_adjustment=compute_consistency_adjustment(
            design, model, accuracy=accuracy, config=config
        ),
        accuracy=accuracy,
        variance=adaptive.variance,
        signed_variance=adaptive.signed_variance,
        flags=flag_raters(design, model, rings=collusion.rings),
        rings=collusion.rings,
        reliability=reliability,
        agreement=compute_staff_agreement(
            group=task,
            group_count=ratings.task_count,
            staff_score=staff_score,
            peer_mark=to_scale(peers.mark),
        ),
        calibration_inputs=CalibrationInputs(design, peers, staff_fraction, relevance, config),
        quality_sd=span * float(np.sqrt(model.quality_variance[task].mean())),
        converged=model.converged,
        adaptive_converged=adaptive.converged,
        summary={
            "passes": model.iteration_count,
            "noise": float(np.sqrt(model.noise_variance[task].mean())),
            "severity_spread": model.severity_sd,
            "severity_scale": [float(lowest[widest]), float(highest[widest])],
            "components": dict(zip(COMPONENTS, model.proportions.tolist(), strict=True)),
            "reliability": float(np.nanmean(reliability[task])) if has_overlap.any() else None,
            "staff": {
                "marks": int(is_marked.sum()),
                "shift": calibration.shift,
                "stretch": calibration.slope,
                **{
                    name: None if np.isnan(value := getattr(overall, name)[0]) else float(value)
                    for name in ("mean_difference", "rmse", "correlation")
                },
            },
            "boundaries": sorted(map(float, boundaries)),
            "adaptive": {"p": p, "q": adaptive.q, "r": r},
            "unlinked_groups": group_count if group_count > 1 else 0,
            "notices": _list_notices(
                group_count=group_count,
                single_review_count=int(np.sum(~is_marked & (design.received_count == 1))),
                converged=model.converged,
                adaptive_converged=adaptive.converged,
            ),
        },
    )


def _align_staff_marks(ratings: Ratings, staff: StaffMarks | Floats | None) -> Floats:
    task = ratings.report_task
    if staff is None:
        return np.full(task.size, np.nan)
    if isinstance(staff, StaffMarks):
        return staff.align_to_reports(ratings)
    if staff.shape != task.shape:
        raise ValueError(f"staff has shape {staff.shape}, but there are {task.size} reports")
    filled = np.where(np.isnan(staff), ratings.scales[task, 0], staff)
    check_scores("staff", filled, task=task, scales=ratings.scales)
    return staff


def _check_boundaries(boundaries: Sequence[float], scales: Floats) -> None:
    for boundary in boundaries:
        if not np.any((scales[:, 0] < boundary) & (boundary <= scales[:, 1])):
            raise ValueError(
                f"The boundary {boundary:g} divides no task's scale: it must be above the lowest score "
                f"({scales.min(initial=np.inf):g}) and at most the highest ({scales.max(initial=-np.inf):g})."
            )


def _compute_median(ratings: Ratings, design: Design) -> Floats:
    count = design.received_count
    ordered, first = ratings.score[design.input_row[design.report_order]], np.cumsum(count) - count
    return (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2


def _build_empty_marks(ratings: Ratings) -> Marks:
    empty, unknown = np.zeros(0), np.full(ratings.person_count, np.nan)
    per_person = "severity", "severity_se", "accuracy", "variance", "signed_variance"
    values: dict[str, Any] = {field.name: empty for field in fields(Marks)} | dict.fromkeys(
        per_person, unknown
    )
    values |= {
        "flags": {name: np.zeros(ratings.person_count, dtype=bool) for name in FLAGS},
        "rings": (),
        "consistency_adjustment": ConsistencyAdjustment(1.0, unknown),
        "reliability": np.full(ratings.task_count, np.nan),
        "agreement": compute_staff_agreement(
            group=ratings.report_task, group_count=ratings.task_count, staff_score=empty, peer_mark=empty
        ),
        "calibration_inputs": None,
        "quality_sd": np.nan,
        "converged": True,
        "adaptive_converged": True,
        "summary": {"notices": []},
    }
    return Marks(**values)


def _list_notices(
    *, group_count: int, single_review_count: int, converged: bool, adaptive_converged: bool
) -> list[str]:
    candidates = [
        (
            group_count > 1,
            notices.DISCONNECTED_GROUPS(count=group_count),
        ),
        (single_review_count > 0, notices.SINGLE_REVIEWS(count=single_review_count)),
        (not converged, notices.MARKS_NOT_CONVERGED()),
        (not adaptive_converged, notices.ADAPTIVE_NOT_CONVERGED()),
    ]
    return [text for applies, text in candidates if applies]
