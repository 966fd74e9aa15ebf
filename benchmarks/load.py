"""Deadline night on both stacks, on loopback, while a large course is fitted again and again.

The clients, the servers and the databases all share this machine. A full run takes about nine minutes.
"""

# ruff: noqa: E402 (the models can be imported only after django.setup)
import argparse
import gc
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import django
import numpy as np

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from assessment.jobs.warmup import warm_up_optimizer
from assessment.models import (
    Job,
    ReportVersion,
    ReviewRevision,
)
from assessment.services.jobs import enqueue_job
from benchmarks.load_courses import (
    make_course_to_fit,
    make_signed_in_learners,
    render_essay_pdf,
)
from benchmarks.load_generator import (
    LoadGenerator,
    SessionTarget,
    UserScript,
    upload_report,
    write_review,
)
from courses.models import Course
from tests.support.processes import wait_until
from tests.support.servers import EmbeddedServer
from tests.support.stack import (
    ProductionStack,
    use_database,
)

SATURATION_P95_MS = 500
WARM_UP_SESSION_COUNT = 30
# Submissions per second, searched upwards or downwards from the base rate for the saturation point.
ARRIVAL_RATES = (5, 10, 15, 20, 25, 30, 40, 50, 65, 80, 100, 125, 160)


@dataclass(frozen=True)
class LoadConfig:
    learner_count: int
    seconds: float
    fitted_learner_count: int = 10_000
    seconds_per_rate: float = 12


@contextmanager
def run_embedded_stack() -> Iterator[int]:
    with (
        tempfile.TemporaryDirectory() as data,
        EmbeddedServer(data, SECRET_KEY=settings.SECRET_KEY) as server,
        use_database(server.data),
    ):
        yield server.port


@contextmanager
def run_production_stack() -> Iterator[int]:
    with ProductionStack(durable=True) as stack, use_database(stack.database_url):
        yield stack.port


STACKS = {
    "embedded": ("Embedded", run_embedded_stack, LoadConfig(learner_count=300, seconds=20)),
    "production": ("PostgreSQL and Redis", run_production_stack, LoadConfig(learner_count=2000, seconds=60)),
}
QUICK_CONFIG = LoadConfig(learner_count=30, seconds=3, fitted_learner_count=300, seconds_per_rate=0.4)


@contextmanager
def run_background_fits(course: Course) -> Iterator[None]:
    """Keep one marking job running and one queued for `course`."""
    stop_event, jobs = threading.Event(), course.jobs

    def enqueue_jobs() -> None:
        while not stop_event.wait(0.5):
            if not jobs.filter(status=Job.Status.QUEUED).exists():
                jobs.filter(pk=enqueue_job("mark", course=course).pk).update(due_at=timezone.now())
        connection.close()

    thread = threading.Thread(target=enqueue_jobs)
    thread.start()
    try:
        wait_until(jobs.filter(status=Job.Status.RUNNING).exists, "the fit to start")
        yield
    finally:
        stop_event.set()
        thread.join()
    assert not jobs.filter(status=Job.Status.FAILED).exists(), "A fit failed, so the load was too light."


@dataclass(frozen=True)
class LoadScenario:
    """One kind of submission, with the query that returns its stored texts."""

    name: str
    script: UserScript
    targets: Iterator[SessionTarget]
    stored_texts: QuerySet

    def run(self, port: int, *, count: int, seconds: float) -> tuple[str, bool]:
        """Return the cells of a table row, and whether the stack sustained the rate."""
        generator = LoadGenerator(port)
        generator.run_users(self.script, list(islice(self.targets, count)), duration=seconds)
        lost_count = len(set(generator.acknowledged) - set(self.stored_texts.all()))
        for error in sorted(set(generator.errors)):
            print(f"{generator.errors.count(error)} × {error}", file=sys.stderr)
        is_sustained = (
            not generator.errors and not lost_count and generator.get_latency_ms(95) <= SATURATION_P95_MS
        )
        latencies = [
            *map(generator.get_latency_ms, (50, 95, 100)),
            generator.get_latency_ms(95, step="submit"),
        ]
        cells = [
            f"{count:,} {self.name} in {seconds:g} s",
            f"{count / seconds:.0f}",
            len(generator.errors),
            lost_count,
        ]
        cells += [f"{latency:,.0f}" for latency in latencies]
        return " | ".join(map(str, cells)), is_sustained

    def measure_rows(self, port: int, config: LoadConfig) -> Iterator[str]:
        """Yield a row for the base rate, and for the two rates between which the stack saturates."""
        cells, was_sustained = self.run(port, count=config.learner_count, seconds=config.seconds)
        yield cells
        base_rate, boundary_rows = config.learner_count / config.seconds, {}
        higher_rates, lower_rates = (
            [rate for rate in ARRIVAL_RATES if rate > base_rate],
            [rate for rate in ARRIVAL_RATES[::-1] if rate < base_rate],
        )
        for rate in higher_rates if was_sustained else lower_rates:
            count = round(rate * config.seconds_per_rate)
            cells, is_sustained = self.run(port, count=count, seconds=config.seconds_per_rate)
            boundary_rows[is_sustained] = cells
            if is_sustained != was_sustained:
                break
        yield from boundary_rows.values()


def measure_load(title: str, port: int, config: LoadConfig, *, pdf: bytes) -> Iterator[str]:
    rng = np.random.default_rng(0)
    large_course = make_course_to_fit(config.fitted_learner_count, rng)
    reviews, reports = map(cycle, make_signed_in_learners(config.learner_count, rng))
    comments = ReviewRevision.objects.values_list("comment", flat=True)
    texts = ReportVersion.objects.filter(files__position=1).values_list("text", flat=True)
    scenarios = [
        LoadScenario("reviews", write_review, reviews, comments),
        LoadScenario("reports", partial(upload_report, pdf=pdf), reports, texts),
    ]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # As autovacuum would have, had the rows come over a term.
            cursor.execute("VACUUM ANALYZE")
    for scenario in scenarios:
        # On a deadline night, each process has long since loaded its templates and connected.
        scenario.run(port, count=WARM_UP_SESSION_COUNT, seconds=2)
    with run_background_fits(large_course):
        for scenario in scenarios:
            yield from (f"| {title} | {cells} |" for cells in scenario.measure_rows(port, config))
    finished_count = large_course.jobs.filter(status=Job.Status.DONE).count()
    print(f"{title}: {finished_count} fits finished meanwhile.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", help="Not used: the courses are simulated.")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--stack", choices=STACKS, help="Only this one.")
    options = parser.parse_args()
    pdf = render_essay_pdf(np.random.default_rng(0))
    warm_up_optimizer()
    # Otherwise the load generator's own pauses would count as server latency.
    gc.freeze()

    size = (QUICK_CONFIG if options.quick else LoadConfig).fitted_learner_count
    print("### Deadline night\n")
    print("Each review is four requests: read, autosave, submit, receipt.")
    print(f"Each report is three: read, upload a PDF of {len(pdf) / 1e6:.1f} MB, receipt.")
    print(f"Meanwhile, five tasks of {size:,} learners are fitted and the last is marked, repeatedly.")
    print(f"The rate is varied until errors occur or p95 crosses {SATURATION_P95_MS} ms.")
    print(f"Cores: {os.cpu_count()}.\n")
    times = "p50 (ms) | p95 (ms) | Slowest (ms) | p95 of submitting (ms)"
    print(f"| Stack | Submitted | Per second | Errors | Lost | {times} |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|", flush=True)
    for name in [options.stack] if options.stack else STACKS:
        title, start_stack, config = STACKS[name]
        with start_stack() as port:
            for row in measure_load(title, port, QUICK_CONFIG if options.quick else config, pdf=pdf):
                print(row, flush=True)


if __name__ == "__main__":
    main()
