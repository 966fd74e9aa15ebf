"""`peerassess analyse`: marks, abilities and raters from a ratings file."""

import time
from pathlib import Path
from typing import Literal

import click

from peerassess.cli.offline.files import (
    INPUT_FILE,
    check_inputs_not_overwritten,
    encode_json,
    output_directory_option,
    write_output_files,
)
from peerassess.cli.offline.terminal import ProgressPrinter, handle_input_errors, print_notices

OUTPUT_FILE_NAMES = "marks.csv", "learners.csv", "tasks.csv", "summary.json", "report.html"
NOT_CONVERGED_EXIT_CODE = 3
LARGE_FILE_BYTES = 10_000_000


@click.command("analyse")
@click.argument("ratings", type=INPUT_FILE)
@output_directory_option
@click.option(
    "--scale",
    type=(float, float),
    metavar="LOW HIGH",
    help="The range of a score.  [default: the range seen]",
)
@click.option("--staff", type=INPUT_FILE, help="Staff marks, with the columns task, author, score.")
@click.option(
    "--exemplars",
    type=INPUT_FILE,
    help="First attempts at exemplars, with the columns task, exemplar, rater, score, staff_score.",
)
@click.option(
    "--tasks",
    type=INPUT_FILE,
    help="Scales and known parameters, with the columns task, low, high, discrimination, threshold_1, ...",
)
@click.option(
    "--boundary",
    "boundaries",
    type=float,
    multiple=True,
    metavar="SCORE",
    help="The lowest score of a grade; repeatable. check_priority is then the probability that a staff mark "
    "changes the grade.",
)
@click.option(
    "--model",
    type=click.Choice(["learned", "paper"]),
    default="learned",
    show_default=True,
    help="A quality per report and learned spreads, or Uto's model as printed.",
)
@click.option("--p", type=click.FloatRange(min=1), default=2, show_default=True, help="Adaptive average: p.")
@click.option("--q", type=click.FloatRange(min=1), help="Adaptive average: q.  [default: ratings per report]")
@click.option("--r", type=click.FloatRange(min=0), default=0, show_default=True, help="Adaptive average: r.")
@click.option("--seed", type=int, expose_value=False, help="Accepted for scripts; nothing here is random.")
def command(
    ratings: Path,
    out: Path,
    scale: tuple[float, float] | None,
    staff: Path | None,
    exemplars: Path | None,
    tasks: Path | None,
    boundaries: tuple[float, ...],
    model: Literal["learned", "paper"],
    p: float,
    q: float | None,
    r: float,
) -> None:
    """Compute marks, abilities and rater estimates from a file of ratings.

    RATINGS has the columns task, author, rater, score, and optionally criterion. Writes marks.csv,
    learners.csv, tasks.csv, summary.json and report.html.
    """
    started_at, progress = time.monotonic(), ProgressPrinter()
    # Imported here so that --help does not wait for the numerical libraries.
    from courses.tabular import write_csv
    from optimizer.analysis import analyse_ratings
    from peerassess.cli.offline.analysis_inputs import read_analysis_inputs, read_exemplars
    from peerassess.cli.offline.analysis_output import AnalysisOutput
    from peerassess.cli.offline.analysis_report import render_analysis_report

    with handle_input_errors():
        check_inputs_not_overwritten(
            [ratings, staff, exemplars, tasks], output_directory=out, names=OUTPUT_FILE_NAMES
        )
        if ratings.stat().st_size > LARGE_FILE_BYTES:
            click.echo(f"Reading {ratings}", err=True)
        source, known_tasks = read_analysis_inputs(ratings, scale=scale, staff=staff, tasks=tasks)
        analysis = analyse_ratings(
            source.ratings,
            staff=source.staff,
            exemplars=read_exemplars(exemplars, source) if exemplars else None,
            boundaries=boundaries,
            known_tasks=known_tasks,
            model=model,
            p=p,
            q=q,
            r=r,
            progress=progress,
        )
        progress(0.95, "Writing the results")
        results = AnalysisOutput(name=ratings.name, source=source, analysis=analysis)
        tables = results.marks, results.learners, results.tasks
        contents = [write_csv(table, plain=True, decimals=6) for table in tables]
        report = render_analysis_report(results)
        summary = encode_json({**results.build_summary(), "seconds": round(time.monotonic() - started_at, 3)})
        write_output_files(out, dict(zip(OUTPUT_FILE_NAMES, [*contents, summary, report], strict=True)))

    print_notices(results.notices)
    click.echo(f"{results.counts_text} {results.scale_text} Open {out / 'report.html'}.")
    if results.reliability_text:
        click.echo(results.reliability_text)
    if results.warning:
        click.echo(f"Warning: {results.warning}", err=True)
        raise SystemExit(NOT_CONVERGED_EXIT_CODE)
