"""The charts on the results pages. Long series are downsampled at equal intervals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from django.utils.translation import gettext as _

from assessment.charts.base import Chart, ChartSeries
from assessment.models import AnalysisRun, Estimate, Mark, Marksheet, Release
from optimizer.estimation import Z90
from optimizer.grm import TaskParameters, compute_category_probabilities, compute_information

MAX_CHART_POINT_COUNT = 300
RowT = TypeVar("RowT")


def build_marks_chart(marksheet: Marksheet) -> Chart | None:
    marks = marksheet.marks.filter(status=Mark.Status.PEERS, member__withdrawn_at=None)
    rows: list = sorted(marks.values_list("report_mark__mean", "report_mark__mark", "member__name"))
    if not rows:
        return None
    task, sample = marksheet.task, _sample_rows(rows)
    differences = np.abs([row[1] - row[0] for row in rows])
    summary = _("Marks differ from the plain mean by %(average).2f on average and by %(maximum).2f at most.")
    return Chart(
        title=_("Mean against mark"),
        summary=summary % {"average": differences.mean(), "maximum": differences.max()}
        + _format_sample_note(len(sample), len(rows)),
        x_label=_("Mean of the ratings"),
        y_label=_("Mark"),
        series=[
            ChartSeries(_("Reports"), sample),
            ChartSeries(_("No adjustment"), [(task.scale_low,) * 2, (task.scale_high,) * 2], "dashed"),
        ],
        header=[_("Mean"), _("Mark"), _("Learner")],
        rows=sample,
    )


def build_rater_scatter_charts(analysis_run: AnalysisRun) -> list[Chart]:
    estimates = analysis_run.estimates.exclude(given_rating_count=0).order_by("severity")
    fields = "member__name", "flags", "severity", "consistency", "signed_variance", "variance"
    raters: list = list(estimates.values(*fields))
    flagged = _sample_rows([rater for rater in raters if rater["flags"]], MAX_CHART_POINT_COUNT // 2)
    unflagged = _sample_rows(
        [rater for rater in raters if not rater["flags"]], MAX_CHART_POINT_COUNT - len(flagged)
    )
    groups = {_("No flag"): unflagged, _("Flagged"): flagged}
    sample_note = _format_sample_note(len(flagged) + len(unflagged), len(raters))
    model_chart = _build_scatter_chart(
        _("Severity against consistency"),
        _("Raters to the right are harsher. Raters higher up tell good work from weak work better.")
        + sample_note,
        groups,
        axis_labels={"severity": _("Severity"), "consistency": _("Consistency")},
    )
    variance_chart = _build_scatter_chart(
        _("Distance from the marks"),
        _("High on the left is harsh, high on the right is generous, and high in the middle is erratic.")
        + sample_note,
        groups,
        axis_labels={"signed_variance": _("Signed variance (sv)"), "variance": _("Variance (v)")},
    )
    return [chart for chart in (replace(model_chart, y_range=(0.5, 1.5)), variance_chart) if chart.rows]


def build_rater_curve_charts(estimate: Estimate, *, task: TaskParameters) -> list[Chart]:
    """Plot a rater's response and information curves, as in Figure 2 of Uto, Nguyen and Ueno (2019)."""
    if estimate.severity is None or estimate.consistency is None:
        return []
    ability = np.linspace(-3, 3, 25)
    rater: dict[str, Any] = {
        "ability": ability,
        "severity": estimate.severity,
        "consistency": estimate.consistency,
    }
    probabilities = compute_category_probabilities(task, **rater)
    level_count = probabilities.shape[1]
    modal_level = probabilities[ability.size // 2].argmax() + 1
    rater_information = compute_information(task, **rater)
    average_information = compute_information(task, ability=ability, severity=0, consistency=1)
    density = np.exp(-(ability**2) / 2)
    return [
        _build_curve_chart(
            _("How this rater responds"),
            _("For average work they most likely choose level %(level)d of %(levels)d.")
            % {"level": modal_level, "levels": level_count},
            {_("Level %d") % (index + 1): probabilities[:, index] for index in range(level_count)},
            ability=ability,
            y_label=_("Chance"),
        ),
        _build_curve_chart(
            _("How much their rating tells"),
            _("Across the class, one of their ratings is worth %.1f of an average rater's.")
            % (rater_information @ density / (average_information @ density)),
            {_("This rater"): rater_information, _("An average rater"): average_information},
            ability=ability,
            y_label=_("Information"),
        ),
    ]


def build_ranking_chart(release: Release) -> Chart | None:
    fields = "rank", "ability", "se", "member__name"
    rows: list = list(
        release.course_grades.exclude(rank=None).exclude(ability=None).order_by("rank").values_list(*fields)
    )
    if not rows:
        return None
    sample = [
        (rank, ability, ability - Z90 * se, ability + Z90 * se, name)
        for rank, ability, se, name in _sample_rows(rows, MAX_CHART_POINT_COUNT // 2)
    ]
    summary = _(
        "Where two learners' intervals overlap much, the ratings cannot tell which of them is stronger."
    )
    return Chart(
        title=_("The ranking with its uncertainty"),
        summary=summary + _format_sample_note(len(sample), len(rows)),
        x_label=_("Rank by grade"),
        y_label=_("Ability"),
        series=[
            ChartSeries(_("Ability"), [(rank, ability, name) for rank, ability, *_ends, name in sample]),
            ChartSeries(
                _("90% interval"), [(row[0], end) for row in sample for end in row[2:4]], "intervals"
            ),
        ],
        header=[_("Rank"), _("Ability"), _("From"), _("To"), _("Learner")],
        rows=sample,
    )


def _build_scatter_chart(
    title: str, summary: str, groups: dict[str, list[dict[str, Any]]], *, axis_labels: dict[str, str]
) -> Chart:
    """Plot one series per group of raters. `axis_labels` maps the x and y fields to their labels."""
    (x_field, x_label), (y_field, y_label) = axis_labels.items()
    series, rows = [], []
    for label, raters in groups.items():
        points = [
            (rater[x_field], rater[y_field], rater["member__name"])
            for rater in raters
            if rater[x_field] is not None
        ]
        if points:
            series.append(ChartSeries(label, points))
            rows += points
    return Chart(title, summary, x_label, y_label, series, header=[x_label, y_label, _("Rater")], rows=rows)


def _build_curve_chart(
    title: str, summary: str, curves: dict[str, np.ndarray], *, ability: np.ndarray, y_label: str
) -> Chart:
    series = [
        ChartSeries(label, list(zip(ability.tolist(), curve.round(4).tolist(), strict=True)), "line")
        for label, curve in curves.items()
    ]
    rows = np.column_stack([ability, *curves.values()]).tolist()
    return Chart(title, summary, _("Ability"), y_label, series, header=[_("Ability"), *curves], rows=rows)


def _sample_rows(rows: Sequence[RowT], max_count: int = MAX_CHART_POINT_COUNT) -> list[RowT]:
    indices = np.linspace(0, len(rows) - 1, min(max_count, len(rows))).round().astype(int)
    return [rows[index] for index in indices]


def _format_sample_note(sample_count: int, total_count: int) -> str:
    if sample_count == total_count:
        return ""
    return " " + _("Showing %(shown)d of %(total)d.") % {"shown": sample_count, "total": total_count}
