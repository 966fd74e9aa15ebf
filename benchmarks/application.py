"""Times the pages, the API and the jobs behind them, on a new SQLite site.

Requests go through Django's whole stack in this process, without a network. Jobs run as a worker runs them.
"""

import logging
import statistics
import tempfile
from pathlib import Path

import click
from django.test import override_settings

from benchmarks.tables import print_table
from peerassess.cli.installation import set_up_django
from peerassess.server.schema_migrations import apply_migrations

LEARNER_COUNTS = 30, 300, 1_000, 10_000


def print_read_timings(sizes: tuple[int, ...], reads: dict[str, list[dict]], *, list_routes: bool) -> None:
    rows = []
    for kind, timings_by_size in reads.items():
        slowest = [max(timings.items(), key=lambda item: item[1]) for timings in timings_by_size]
        medians = [statistics.median(ms for ms, _ in timings.values()) for timings in timings_by_size]
        rows += [
            [f"{kind}: median of {len(timings_by_size[0])} routes", *(f"{ms:.0f}" for ms in medians)],
            [f"{kind}: slowest", *(f"{ms:.0f} ({route})" for route, (ms, _) in slowest)],
            [
                f"{kind}: most queries",
                *(max(queries for _, queries in timings.values()) for timings in timings_by_size),
            ],
        ]
        for route in timings_by_size[-1] if list_routes else ():
            cells = ("{:.0f}, {} queries".format(*timings.get(route, (0, 0))) for timings in timings_by_size)
            rows.append([route, *cells])
    note = "Milliseconds to read a page or an API list."
    print_table("Reading", ["Learners", *(f"{size:,}" for size in sizes)], rows, note=note)


def time_terms(sizes: tuple[int, ...], *, list_routes: bool) -> None:
    from benchmarks.application_steps import ApiDriver, PageDriver, run_term

    run_term(30, PageDriver)  # Loads the compiled code, as a server does when it starts.
    pages, api = ([run_term(size, interface) for size in sizes] for interface in (PageDriver, ApiDriver))
    print_read_timings(
        sizes,
        {"Pages": [run.reads for run in pages], "API": [run.reads for run in api]},
        list_routes=list_routes,
    )
    rows = [
        [
            step,
            *(
                f"{page_run.steps[step]:.2f} / {api_run.steps[step]:.2f}"
                for page_run, api_run in zip(pages, api, strict=True)
            ),
        ]
        for step in pages[0].steps
    ]
    note = "Seconds through a page / through the API, until every job that follows is done."
    print_table("Changing and exporting", ["Learners", *(f"{size:,}" for size in sizes)], rows, note=note)


def time_imports(*, quick: bool) -> None:
    from benchmarks.application_imports import time_ratings_import, time_roster_import

    with override_settings(MAIL_ENABLED=True):
        sizes = [30] if quick else [30, 1_000, 10_000, 40_000]
        rows = [[f"{size:,}", *(f"{seconds:.2f}" for seconds in time_roster_import(size))] for size in sizes]
    header = ["Learners", "First import", "The same again", "Every row changed", "First import, API"]
    note = "Seconds from the upload, through its preview, to the People page."
    print_table("Importing a roster", header, rows, note=note)

    sizes = [900] if quick else [900, 30_000, 300_000]
    rows = [[f"{size:,}", *(f"{seconds:.1f}" for seconds in time_ratings_import(size))] for size in sizes]
    note = "Seconds from the upload, through its preview."
    print_table("Importing ratings", ["Ratings", "Stored", "Marked"], rows, note=note)


@click.command(help=__doc__)
@click.option("--shared", expose_value=False, help="Not needed: the courses are simulated.")
@click.option("--quick", is_flag=True)
@click.option(
    "--size", "sizes", type=int, multiple=True, default=LEARNER_COUNTS, help="A class size; may be repeated."
)
@click.option("--each", "list_routes", is_flag=True, help="List every route.")
def main(quick: bool, sizes: tuple[int, ...], list_routes: bool) -> None:
    with tempfile.TemporaryDirectory() as data_directory:
        # The modules that use models can be imported only after this.
        set_up_django(Path(data_directory))
        apply_migrations()
        logging.disable(logging.WARNING)
        with override_settings(ALLOWED_HOSTS=["testserver"]):
            time_terms((30,) if quick else sizes, list_routes=list_routes)
            time_imports(quick=quick)


if __name__ == "__main__":
    main()
