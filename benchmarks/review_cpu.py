"""The embedded server's CPU time per review (read, autosave, submit, receipt), in this tree and in 0.1.0.

Both servers start on a copy of one database in release 0.1.0's schema, and serve alternate rounds, so that
changes in the machine's speed affect both. It needs Linux, whose /proc gives another process's CPU time.
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

import click
from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY, get_user_model
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.urls import reverse
from django.utils import timezone

from benchmarks.tables import print_table
from peerassess.cli.installation import set_up_django
from tests.support.http_client import HIDDEN_FIELD_PATTERN, HttpClient
from tests.support.processes import wait_until
from tests.support.servers import EmbeddedServer

ROOT_DIRECTORY = Path(__file__).parents[1]
RELEASE_MIGRATIONS = [(app_label, "0001_initial") for app_label in ("assessment", "courses", "sessions")]
REVIEWS_PER_LEARNER = 5
COMMENT = "The claim is clear and the evidence supports it, but the objection deserves a fuller answer. " * 3
# About 900 words.
REPORT_TEXT = f"{COMMENT}\n\n" * 18
MAX_IDLE_CPU_SHARE = 0.04

# A rater's session key, and the path of one of their reviews.
ReviewTarget = tuple[str, str]


def create_reviews(review_count: int, *, criterion_count: int) -> list[ReviewTarget]:
    """Migrate the database to release 0.1.0, and store a course with `review_count` open reviews."""
    executor = MigrationExecutor(connection)
    executor.migrate(RELEASE_MIGRATIONS)
    apps = executor.loader.project_state(RELEASE_MIGRATIONS).apps

    def create(model_label: str, **fields: object):
        return apps.get_model(model_label).objects.create(**fields)

    learner_count = max(review_count // REVIEWS_PER_LEARNER, REVIEWS_PER_LEARNER) + 1
    submit_by = timezone.now() - timedelta(days=1)
    levels = [{"label": f"{stars} stars", "description": ""} for stars in range(1, 6)]
    criteria = [
        {"title": f"Criterion {index}", "weight": 1, "levels": levels} for index in range(criterion_count)
    ]
    with transaction.atomic():
        course = create("courses.Course", title="Academic writing")
        deadlines = {"submit_by": submit_by, "review_by": submit_by + timedelta(days=7)}
        task = create("assessment.Task", course=course, title="Essay", state="reviewing", **deadlines)
        create("assessment.Rubric", task=task, version=1, criteria=criteria)
        create("assessment.Allocation", task=task, is_optimised=False, published_at=submit_by)
        learners, session_keys, targets = [], [], []
        for index in range(learner_count):
            email = f"learner{course.pk}-{index}@example.edu"
            user = create("courses.User", email=email, name=f"Learner {index}")
            learners.append(create("courses.Member", course=course, user=user, name=user.name))
            session_keys.append(create_session(user.pk))
            report = create("assessment.Report", task=task, author=learners[-1], handed_in_at=submit_by)
            create("assessment.ReportVersion", report=report, number=1, text=REPORT_TEXT)
        for offset in range(1, REVIEWS_PER_LEARNER + 1):
            for index, rater in enumerate(learners):
                author = learners[index - offset]
                review = create("assessment.Review", task=task, author=author, rater=rater, kind="outside")
                targets.append((session_keys[index], reverse("review", args=[review.token])))
    connection.close()
    return targets[:review_count]


def create_session(user_id: int) -> str:
    # It imports a model, so Django must be set up first.
    from django.contrib.sessions.backends.db import SessionStore

    session = SessionStore()
    session[SESSION_KEY] = str(user_id)
    session[BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
    session[HASH_SESSION_KEY] = get_user_model()().get_session_auth_hash()
    session.create()
    return session.session_key


def write_review(port: int, target: ReviewTarget) -> None:
    session_key, path = target
    client, comment_suffix = HttpClient(port, session=session_key), str(uuid4())
    page = client.get(path)
    # A browser posts one form's fields, and the page's other forms have an idempotency key.
    form_html = next((html for html in page.text.split("<form") if 'name="level-0"' in html), "")
    form = dict(HIDDEN_FIELD_PATTERN.findall(form_html)) | {"level-0": "4", "comment": COMMENT}
    for index in range(form_html.count('name="comment-')):
        form |= {f"level-{index}": "4", f"comment-{index}": COMMENT}
    autosave_status = client.post(f"{path}draft/", form).status
    submit_status = client.post(path, form | {"comment": COMMENT + comment_suffix}).status
    statuses = page.status, autosave_status, submit_status
    # Release 0.1.0 answers an autosave with 204.
    assert statuses in ((200, 200, 302), (200, 204, 302)), f"{path} returned {statuses}"
    assert comment_suffix in client.get(f"{path}receipt/").text, f"{path}: the receipt lacks the comment"


def get_cpu_seconds(server: EmbeddedServer) -> float:
    """Return the user and system time of the server's process group, which includes its worker."""
    tick_count = 0
    for stat_file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            # Fields 5 (pgrp), 14 (utime) and 15 (stime) of proc_pid_stat(5). Field 2 may contain spaces.
            fields = stat_file.read_text().rpartition(")")[2].split()
            if int(fields[2]) == server.popen.pid:
                tick_count += int(fields[11]) + int(fields[12])
    return tick_count / os.sysconf("SC_CLK_TCK")


def is_idle(server: EmbeddedServer, seconds: float = 2) -> bool:
    cpu_seconds = get_cpu_seconds(server)
    time.sleep(seconds)
    return get_cpu_seconds(server) - cpu_seconds < MAX_IDLE_CPU_SHARE * seconds


def measure_round(server: EmbeddedServer, targets: list[ReviewTarget], *, client_count: int) -> float:
    """Return the server's CPU milliseconds per review."""
    cpu_seconds = get_cpu_seconds(server)
    with ThreadPoolExecutor(client_count) as executor:
        list(executor.map(partial(write_review, server.port), targets))
    return 1000 * (get_cpu_seconds(server) - cpu_seconds) / len(targets)


def create_server(checkout: Path, data_directory: Path) -> EmbeddedServer:
    python = checkout / ".venv/bin/python"
    program = [python if python.exists() else sys.executable, "-m", "peerassess"]
    shutil.copytree(settings.DATA_DIR, data_directory)
    return EmbeddedServer(data_directory, program=program, cwd=checkout)


@click.command(help=__doc__)
@click.argument("baseline", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--rounds", "round_count", type=click.IntRange(min=1), default=10, show_default=True)
@click.option("--reviews", "round_size", type=click.IntRange(min=1), default=50, help="Reviews per round.")
@click.option("--clients", "client_count", type=click.IntRange(min=1), default=1, help="Concurrent raters.")
def main(baseline: Path, round_count: int, round_size: int, client_count: int) -> None:
    for name in [name for name in os.environ if name.startswith("PEERASSESS_")]:
        del os.environ[name]
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        set_up_django(directory / "template")
        review_count = (round_count + 1) * round_size
        default_targets = create_reviews(review_count, criterion_count=1)
        rubric_targets = create_reviews(review_count, criterion_count=4)
        old_server = stack.enter_context(create_server(baseline, directory / "baseline"))
        new_server = stack.enter_context(create_server(ROOT_DIRECTORY, directory / "current"))
        cases = {
            "One rating and a comment, in 0.1.0": (old_server, default_targets),
            "One rating and a comment": (new_server, default_targets),
            "Four criteria and five comments": (new_server, rubric_targets),
        }
        for server, targets in cases.values():
            measure_round(server, targets[:round_size], client_count=client_count)
            wait_until(partial(is_idle, server), "the optimizer's warm-up to end")
        samples: dict[str, list[float]] = {title: [] for title in cases}
        for start in range(round_size, review_count, round_size):
            for title in sorted(cases, reverse=start // round_size % 2 == 0):
                server, targets = cases[title]
                round_targets = targets[start : start + round_size]
                samples[title].append(measure_round(server, round_targets, client_count=client_count))
    rows = []
    for title, milliseconds in samples.items():
        ratios = [new / old for old, new in zip(next(iter(samples.values())), milliseconds, strict=True)]
        ratio_cells = [f"{statistic(ratios):.2f}" for statistic in (median, min, max)]
        rows.append([title, f"{median(milliseconds):.1f}", *ratio_cells])
    print_table(
        "CPU time per review",
        ["Review", "Milliseconds", "Ratio to 0.1.0", "Lowest in a round", "Highest"],
        rows,
        "Time of all the embedded server's processes to read, autosave, submit and show the receipt. "
        f"Medians of {round_count} alternating rounds of {round_size} reviews. "
        f"Concurrent raters: {client_count}.",
    )


if __name__ == "__main__":
    main()
