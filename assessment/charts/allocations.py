"""Charts of an allocation's workloads and expected error."""

from collections import Counter
from typing import Any

from django.utils.translation import gettext as _

from assessment.charts.base import Chart, ChartSeries
from assessment.models import Allocation
from optimizer.allocation.config import MIN_SIGNIFICANT_GAIN

# One series per margin: how many outside reviews above the average one rater may be assigned.
PLANNER_WORKLOAD_MARGINS = (0, 1, 3)


def build_workload_chart(rater_counts: Counter[int]) -> Chart | None:
    if not rater_counts:
        return None
    min_workload, max_workload = min(rater_counts), max(rater_counts)
    if min_workload == max_workload:
        summary = _("Every rater has the same number of reviews: %(max)d.")
    else:
        summary = _("Raters have from %(min)d to %(max)d reviews each.")
    rows = sorted(rater_counts.items())
    return Chart(
        title=_("Workloads"),
        summary=summary % {"min": min_workload, "max": max_workload},
        x_label=_("Reviews to do"),
        y_label=_("Raters"),
        series=[
            ChartSeries(
                _("Raters"),
                [
                    (workload, rater_counts[workload])
                    for workload in range(max(min_workload - 1, 0), max_workload + 2)
                ],
                "bars",
            )
        ],
        header=[_("Reviews to do"), _("Raters")],
        rows=rows,
    )


def build_planner_chart(allocation: Allocation) -> Chart | None:
    if not (options := allocation.plan.get("options")):
        return None
    random_errors = {option["outside"]: option["random"]["mark"] for option in reversed(options)}
    series = [
        ChartSeries(
            _("At random"), sorted(random_errors.items()), "dashed" if allocation.is_optimised else "line"
        )
    ]
    if allocation.is_optimised:
        series += filter(
            None, (_build_optimised_series(options, margin) for margin in PLANNER_WORKLOAD_MARGINS)
        )
    else:
        options = [option for option in options if option["max_outside"] == option["outside"]]
    proposed = (allocation.settings["outside"], allocation.plan["proposed"]["mark"])
    return Chart(
        title=_("What more reviewing would buy"),
        summary=_describe_forecast(allocation),
        x_label=_("Outside raters per report"),
        y_label=_("Expected error (stars)"),
        series=[ChartSeries(_("This allocation"), [proposed]), *series],
        header=[
            _("Outside raters"),
            _("Most outside reviews"),
            _("Most reviews by one rater"),
            _("Expected error"),
            _("At random"),
        ],
        rows=[
            [
                option["outside"],
                option["max_outside"],
                option["optimised"]["most_reviews"],
                option["optimised"]["mark"],
                option["random"]["mark"],
            ]
            for option in options
        ],
    )


def _build_optimised_series(options: list[dict[str, Any]], margin: int) -> ChartSeries | None:
    points = [
        (option["outside"], option["optimised"]["mark"])
        for option in options
        if option["max_outside"] - option["outside"] == margin
    ]
    label = _("Some do %(more)d more") % {"more": margin} if margin else _("Equal workloads")
    return ChartSeries(label, points, "line") if points else None


def _describe_forecast(allocation: Allocation) -> str:
    plan = allocation.plan
    parameters = {
        "error": plan["proposed"]["mark"],
        "random": plan["random"]["mark"],
        "ability": 100 * plan["ability_gain"],
    }
    forecast = _("If every review is done, a mark should be off by about %(error).2f stars.")
    if not allocation.is_optimised:
        comparison = _("More raters lower that.")
    elif not plan["worthwhile"]:
        comparison = _(
            "Random raters would give %(random).2f, so optimising gains next to nothing here. "
            "The chart shows whether more raters or a higher limit would help."
        )
    elif plan["mark_gain"] >= MIN_SIGNIFICANT_GAIN:
        comparison = _("With random raters it would be %(random).2f.")
    else:
        comparison = _(
            "Random raters would give %(random).2f, so marks gain next to nothing, "
            "but abilities are measured with %(ability).0f%% less error."
        )
    return f"{forecast} {comparison}" % parameters
