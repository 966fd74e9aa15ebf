"""The complete analysis of a course's ratings: marks, the item response model and its diagnostics."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from optimizer import notices
from optimizer.arrays import Floats, ProgressCallback, ignore_progress
from optimizer.data import ExemplarRatings, Ratings, StaffMarks
from optimizer.estimation import IRTResult, ModelName, fit_model
from optimizer.estimation.diagnostics import Diagnostic, compute_diagnostics
from optimizer.grm import TYPICAL_TASK, TaskParameters, compute_category_probabilities
from optimizer.marks import Marks, compute_marks
from optimizer.marks.exemplars import estimate_exemplar_severity


@dataclass(frozen=True)
class RaterEstimates:
    """The estimates that staff see and allocation uses. They are NaN for a person who gave no rating.

    Attributes
    ----------
    severity, severity_se : ndarray of shape (person_count,)
        `Marks.severity`, in standard deviations of ability.
    consistency, consistency_se : ndarray of shape (person_count,)
        How well the rater discriminates between reports, about 1 on average. The error is on the log scale.
    """

    severity: Floats
    severity_se: Floats
    consistency: Floats
    consistency_se: Floats


@dataclass(frozen=True)
class AnalysisResult:
    marks: Marks
    fit: IRTResult
    raters: RaterEstimates
    diagnostics: tuple[Diagnostic, ...]

    @property
    def converged(self) -> bool:
        return self.marks.converged and self.fit.converged

    def build_summary(self) -> dict[str, Any]:
        """Return the JSON that is stored with an analysis and written to summary.json."""
        fit = self.fit
        return {
            "converged": self.converged,
            "model": {
                "name": fit.model,
                "method": "expectation propagation",
                "converged": fit.converged,
                "iterations": fit.iteration_count,
                "report_spread": fit.report_spread,
                "severity_spread": fit.severity_spread,
                "consistency_spread": fit.consistency_spread,
            },
            "marks": {
                "converged": bool(self.marks.converged),
                "adaptive_converged": bool(self.marks.adaptive_converged),
                **self.marks.summary,
            },
            "diagnostics": [asdict(diagnostic) for diagnostic in self.diagnostics],
        }


def analyse_ratings(
    ratings: Ratings,
    *,
    staff: StaffMarks | Floats | None = None,
    exemplars: ExemplarRatings | None = None,
    boundaries: Sequence[float] = (),
    known_tasks: Mapping[int, TaskParameters] | None = None,
    model: ModelName = "learned",
    p: float = 2,
    q: float | None = None,
    r: float = 0,
    progress: ProgressCallback = ignore_progress,
) -> AnalysisResult:
    """Compute marks, abilities, rater estimates and diagnostics.

    Parameters
    ----------
    ratings, staff, exemplars, boundaries, p, q, r
        As for `compute_marks`. Staff marks and exemplars do not affect abilities.
    known_tasks, model
        As for `fit_model`.
    progress : callable, optional
        Receives the completed fraction and the label of the current step.

    Returns
    -------
    AnalysisResult
    """
    progress(0.0, notices.ESTIMATING())
    # The two models are independent, and their compiled loops release the GIL.
    with ThreadPoolExecutor(1) as executor:
        marks_future = executor.submit(
            compute_marks, ratings, staff=staff, exemplars=exemplars, boundaries=boundaries, p=p, q=q, r=r
        )
        fit = fit_model(
            ratings,
            known_tasks=known_tasks,
            model=model,
            progress=lambda fraction, label: progress(0.6 * fraction, label),
        )
        progress(0.6, notices.CHECKING_ASSUMPTIONS())
        diagnostics = compute_diagnostics(ratings, fit)
        progress(0.7, notices.COMPUTING_MARKS())
        marks = marks_future.result()
    return AnalysisResult(marks=marks, fit=fit, raters=estimate_raters(marks, fit), diagnostics=diagnostics)


def estimate_raters(marks: Marks, fit: IRTResult) -> RaterEstimates:
    """Combine the two models' estimates of raters.

    Parameters
    ----------
    marks : Marks
    fit : IRTResult
        From the same ratings. If its model is "paper", its own estimates are returned unchanged.

    Returns
    -------
    RaterEstimates
    """
    if fit.model == "paper" or not marks.mark.size:
        return RaterEstimates(fit.severity, fit.severity_se, fit.consistency, fit.consistency_se)
    ability_sd = marks.quality_sd / np.hypot(1, fit.report_spread)
    adjustment = marks.consistency_adjustment
    consistency = fit.consistency**adjustment.exponent * adjustment.factor
    # Preserve the arithmetic mean of γ. Its geometric mean would inflate the others if many raters are flat.
    consistency *= np.nanmean(fit.consistency) / np.nanmean(consistency)
    return RaterEstimates(
        severity=marks.severity / ability_sd,
        severity_se=marks.severity_se / ability_sd,
        consistency=consistency,
        consistency_se=fit.consistency_se,
    )


def estimate_raters_from_exemplars(exemplars: ExemplarRatings) -> RaterEstimates:
    """Estimate severity before any report has been rated, for a first task's allocation.

    Parameters
    ----------
    exemplars : ExemplarRatings

    Returns
    -------
    RaterEstimates
        NaN for a person whose attempts give no evidence. Consistency is always NaN: a few attempts, which
        may be copied, cannot establish it.
    """
    practice = estimate_exemplar_severity(exemplars)
    # The class's spread is unknown, so one standard deviation of ability takes its width on a typical task.
    lower, upper = compute_category_probabilities(TYPICAL_TASK, ability=[-1, 1], severity=0, consistency=1)
    ability_sd = (upper - lower) @ np.linspace(0, 1, lower.size) / 2
    unit = np.where(practice.explained_variance > 0, ability_sd, np.nan)
    unknown = np.full(exemplars.person_count, np.nan)
    return RaterEstimates(
        severity=practice.mean / unit,
        severity_se=np.sqrt(practice.prior_variance - practice.explained_variance) / unit,
        consistency=unknown,
        consistency_se=unknown,
    )
