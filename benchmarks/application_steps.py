"""The last week of a task, step by step, through the pages or through the API."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver, reverse

from assessment.models import Task
from assessment.selectors.marks import get_latest_marksheet
from benchmarks.term import COMMENT, BenchmarkTerm, build_term
from courses.models import Member
from peerassess.api.tokens import create_token
from tests.support.factories import run_jobs
from tests.support.pages import create_signed_in_client


def measure_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@dataclass(frozen=True)
class StepRequest:
    route: str
    ids: list[Any]
    data: dict[str, Any] = field(default_factory=dict)
    method: str = "post"


class PageDriver:
    def __init__(self, member: Member) -> None:
        self.client = create_signed_in_client(member)

    def is_own_response(self, url: str, content_type: str) -> bool:
        return content_type.startswith("text/html")

    def send(self, page: StepRequest, api: StepRequest) -> None:
        response = getattr(self.client, page.method)(reverse(page.route, args=page.ids), page.data)
        assert response.status_code == 302 or response.has_header("Content-Disposition"), (page, response)


class ApiDriver:
    def __init__(self, member: Member) -> None:
        token = create_token(member.user, name=f"Benchmark {time.time_ns()}")
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def is_own_response(self, url: str, content_type: str) -> bool:
        return url.startswith("/api/") and content_type.startswith("application/json")

    def send(self, page: StepRequest, api: StepRequest) -> None:
        url = reverse(f"api-{api.route}", args=api.ids)
        response = getattr(self.client, api.method)(url, api.data, content_type="application/json")
        assert response.status_code < 300, (api, response.content)


def list_routes(patterns: list, arguments: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    for entry in patterns:
        names = (*arguments, *entry.pattern.regex.groupindex)
        if hasattr(entry, "url_patterns"):
            yield from list_routes(entry.url_patterns, names)
        elif entry.name:
            yield entry.name, names


@dataclass
class TermRun:
    term: BenchmarkTerm
    interface: type[PageDriver | ApiDriver]
    steps: dict[str, float] = field(default_factory=dict)
    # For each route, its slowest median in milliseconds, and its number of queries.
    reads: dict[str, tuple[float, int]] = field(default_factory=dict)

    def measure_step(
        self, title: str, page: StepRequest, api: StepRequest, *, member: Member | None = None
    ) -> None:
        driver = self.interface(member or self.term.instructor)
        self.steps[title] = measure_seconds(partial(driver.send, page, api)) + measure_seconds(run_jobs)

    def measure_reads(self, task: Task) -> None:
        """Time every GET route that returns 200 to the instructor or to a learner."""
        course = self.term.course
        review = task.reviews.filter(status__in=["assigned", "submitted"]).order_by("pk").first()
        route_arguments = {
            "course_id": course.pk,
            "task_id": task.pk,
            "number": 1,
            "member_id": review.rater_id,
        }
        route_arguments |= {"review_id": review.pk, "token": review.token, "job_id": course.jobs.last().pk}
        for driver in map(self.interface, (self.term.instructor, review.rater)):
            for name, arguments in list_routes(get_resolver().url_patterns):
                if set(arguments) <= set(route_arguments) and "export-" not in name and name != "api-schema":
                    self._measure_read(
                        driver, name, reverse(name, kwargs={key: route_arguments[key] for key in arguments})
                    )

    def _measure_read(self, driver: PageDriver | ApiDriver, name: str, url: str) -> None:
        with CaptureQueriesContext(connection) as queries:
            response = driver.client.get(url)
        query_count = len(queries)
        if response.status_code == 200 and driver.is_own_response(url, response["Content-Type"]):
            seconds = statistics.median(measure_seconds(partial(driver.client.get, url)) for _ in range(3))
            self.reads[name] = max(self.reads.get(name, (0, 0)), (1000 * seconds, query_count))


def run_term(learner_count: int, interface: type[PageDriver | ApiDriver]) -> TermRun:
    run = TermRun(build_term(learner_count, seed=time.time_ns() % 2**32), interface)
    run.measure_reads(run.term.in_review)
    _measure_review_phase(run)
    _measure_marking(run)
    _measure_exports(run)
    for task in run.term.in_review, run.term.upcoming:
        run.measure_reads(task)
    _measure_next_task(run)
    return run


def _measure_review_phase(run: TermRun) -> None:
    first, second, third = run.term.in_review.reviews.filter(status="assigned").order_by("pk")[:3]
    rating = {"comment": COMMENT, "rubric_version": 1}
    run.measure_step(
        "Hand in a review",
        StepRequest("review", [first.token], rating | {"level-0": 4}),
        StepRequest("my-review", [first.token], rating | {"levels": [4]}, "put"),
        member=first.rater,
    )
    reason = {"reason": "conflict"}
    run.measure_step(
        "Decline a review, and mend the allocation",
        StepRequest("review-decline", [second.token], reason),
        StepRequest("my-review-decline", [second.token], reason),
        member=second.rater,
    )
    withdrawal = StepRequest("member-place", [third.report.author.pk], {"do": "withdraw"})
    run.measure_step("Withdraw a learner, and mend the allocation", withdrawal, withdrawal)


def _measure_marking(run: TermRun) -> None:
    task, course = run.term.in_review, run.term.course
    close_request = StepRequest("task-close", [task.pk])
    run.measure_step("Close a task: marks and the next proposal", close_request, close_request)
    assert run.term.upcoming.allocation.is_optimised
    mark = [task.pk, course.members.learners().last().pk], {"score": 3}
    run.measure_step(
        "Give a staff mark, and mark the class again",
        StepRequest("staff-mark", *mark),
        StepRequest("staff-mark", *mark, "put"),
    )
    run.measure_reads(task)
    marksheet = get_latest_marksheet(task).pk
    run.measure_step(
        "Release marks",
        StepRequest("release-marks", [course.pk], {"marksheet": marksheet, "without_staff_marks": "on"}),
        StepRequest("releases", [course.pk], {"marksheets": [marksheet]}),
    )


def _measure_exports(run: TermRun) -> None:
    release = [run.term.course.pk, 2]
    for file_format in "csv", "xlsx":
        run.measure_step(
            f"Export the ranking as {file_format.upper()}",
            StepRequest("export-ranking", [*release, file_format], method="get"),
            StepRequest("export-ranking", release, {"format": file_format}, "get"),
        )
    gradebook = {"lms": "canvas", "with_tasks": "true"}
    run.measure_step(
        "Export a gradebook",
        StepRequest("exports", release, gradebook | {"download": 1}, "get"),
        StepRequest("export-gradebook", release, gradebook | {"accept_notices": "true"}, "get"),
    )
    ratings = StepRequest("export-ratings", release, method="get")
    run.measure_step("Export the ratings", ratings, ratings)


def _measure_next_task(run: TermRun) -> None:
    task = run.term.upcoming
    members = [task.group_memberships.filter(group=group).first().member for group in (1, 2)]
    run.measure_step(
        "Swap two learners",
        StepRequest("allocation-swap", [task.pk], {"first": members[0].email, "second": members[1].email}),
        StepRequest("allocation-swap", [task.pk], {"first": members[0].pk, "second": members[1].pk}),
    )
    publish_request = StepRequest("allocation-publish", [task.pk])
    run.measure_step("Publish the groups", publish_request, publish_request)
    report = {"text": COMMENT * 20, "replaces": 1}
    run.measure_step(
        "Hand in a report",
        StepRequest("my-report", [task.pk], report),
        StepRequest("my-report", [task.pk], report, "put"),
        member=members[0],
    )
    start_request = StepRequest("task-start-reviewing", [task.pk])
    run.measure_step("Start reviewing", start_request, start_request)
