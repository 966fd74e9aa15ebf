"""Times the longest transaction of each large action and job, during which a submission would wait."""

import logging
import tempfile
from pathlib import Path

import click
from django.test import override_settings

from benchmarks.tables import print_table
from peerassess.cli.installation import set_up_django
from peerassess.server.schema_migrations import apply_migrations


@click.command(help=__doc__)
@click.option("--shared", expose_value=False, help="Not needed: the courses are simulated.")
@click.option("--quick", is_flag=True)
def main(quick: bool) -> None:
    sizes = [30] if quick else [300, 10_000]
    with tempfile.TemporaryDirectory() as data_directory:
        # The modules that use models can be imported only after this.
        set_up_django(Path(data_directory))
        from benchmarks.write_lock_steps import measure_term

        apply_migrations()
        logging.disable(logging.WARNING)
        with override_settings(MAIL_ENABLED=True):
            measure_term(30)  # Loads the compiled code, as a server does when it starts.
            results = [measure_term(size) for size in sizes]
    rows = [[title, *(f"{result[title]:.2f}" for result in results)] for title in results[0]]
    note = "Seconds of the longest transaction of each action and the jobs after it, on SQLite, with mail on."
    print_table("Write locks", ["Learners", *(f"{size:,}" for size in sizes)], rows, note=note)


if __name__ == "__main__":
    main()
