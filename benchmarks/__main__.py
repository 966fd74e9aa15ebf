"""Runs the named benchmarks, or all of them, and rewrites their tables in docs/benchmarks.md."""

import re
import subprocess
import sys
from pathlib import Path

import click

DOCUMENT_PATH = Path(__file__).parents[1] / "docs/benchmarks.md"
BENCHMARK_NAMES = (
    "marks",
    "exemplars",
    "sensitivity",
    "fit",
    "half_reviewing",
    "allocation",
    "application",
    "write_locks",
    "commands",
    "load",
    "imports",
)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARK_NAMES))
@click.option(
    "--shared",
    required=True,
    type=click.Path(exists=True, file_okay=False),
    help="The directory that holds ratings/ and allocation/.",
)
def main(names: tuple[str, ...], shared: str) -> None:
    for name in names or BENCHMARK_NAMES:
        click.echo(f"Running {name}", err=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", "--shared", shared]
        tables = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout.strip()
        before, _, after = re.split(f"(?s)<!-- {name} -->(.*?)<!-- end -->", DOCUMENT_PATH.read_text("utf-8"))
        DOCUMENT_PATH.write_text(f"{before}<!-- {name} -->\n{tables}\n<!-- end -->{after}", "utf-8")


if __name__ == "__main__":
    main()
