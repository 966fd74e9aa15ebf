"""The actions of a term that write a row or more per learner."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from assessment.selectors.marks import get_latest_marksheet
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.moderation import override_points
from assessment.services.notifications import remind_learners
from assessment.services.releases import release_marks
from assessment.services.reviews import decline_review
from assessment.services.task_states import close_task, open_task, start_reviewing
from assessment.services.tasks import create_task
from benchmarks.term import BenchmarkTerm, build_term
from courses.formats.rosters import read_roster
from courses.models import Role
from courses.services.members import withdraw_member
from courses.services.rosters import import_roster
from peerassess.lti.claims import parse_roster_user
from peerassess.lti.models import CourseLink, Platform
from peerassess.lti.services.rosters import store_roster
from tests.support.factories import make_course, make_member, run_jobs


class TransactionTimer:
    def __init__(self) -> None:
        self.longest_seconds: dict[str, float] = {}

    @contextmanager
    def measure(self, title: str) -> Iterator[None]:
        start_times: list[float] = []
        end_times: list[float] = []

        def record_start(execute: Callable[..., Any], *arguments: Any) -> Any:
            if connection.in_atomic_block and len(start_times) == len(end_times):
                start_times.append(time.perf_counter())
                transaction.on_commit(lambda: end_times.append(time.perf_counter()))
            return execute(*arguments)

        with connection.execute_wrapper(record_start):
            yield
            run_jobs()
        durations = (end - start for start, end in zip(start_times, end_times, strict=True))
        self.longest_seconds[title] = max(durations)


def measure_term(learner_count: int) -> dict[str, float]:
    timer, term = TransactionTimer(), build_term(learner_count, seed=0)
    _measure_roster_imports(timer, learner_count)
    _measure_lms_roster(timer, learner_count)
    _measure_review_phase(timer, term)
    _measure_next_task(timer, term)
    return timer.longest_seconds


def _measure_roster_imports(timer: TransactionTimer, learner_count: int) -> None:
    course = make_course()
    actor = make_member(course, Role.INSTRUCTOR).user
    for title, first_id, domain in [
        ("Import a roster", 0, "example.edu"),
        ("Import it with every address changed", 0, "example.org"),
        ("Import it with every learner replaced", learner_count, "example.org"),
    ]:
        ids = range(first_id, first_id + learner_count)
        rows = (f"Learner {pk},{pk:07},learner{pk}@{domain},Lab {pk % 12}" for pk in ids)
        roster = read_roster("\n".join(["Name,Student ID,Email,Section", *rows]), name="roster.csv")
        with timer.measure(title):
            import_roster(course, roster, actor=actor, withdraw_absent=True)


def _measure_lms_roster(timer: TransactionTimer, learner_count: int) -> None:
    platform = Platform.objects.create(client_id=str(Platform.objects.count()))
    link = CourseLink.objects.create(platform=platform, course=make_course())
    for title, domain in (
        ("Store an LMS's roster", "example.edu"),
        ("Store it with every address changed", "example.org"),
    ):
        members = (
            {"user_id": pk, "name": f"Learner {pk}", "email": f"learner{pk}@{domain}", "roles": ["Learner"]}
            for pk in range(learner_count)
        )
        people = {person.subject: person for person in map(parse_roster_user, members)}
        with timer.measure(title):
            store_roster(
                link, people, atomic=transaction.atomic, withdrawable_ids=set(), withdraw_absent=False
            )


def _measure_review_phase(timer: TransactionTimer, term: BenchmarkTerm) -> None:
    course, task, actor = term.course, term.in_review, term.instructor.user
    first_review, second_review = task.reviews.filter(status="assigned").order_by("pk")[:2]
    with timer.measure("Decline a review, and repair"):
        decline_review(review=first_review, reason="conflict")
    with timer.measure("Withdraw a learner, and repair"):
        withdraw_member(second_review.report.author, actor=actor)
    with timer.measure("Close a task, mark it and propose the next groups"):
        close_task(task=task, actor=actor)
    with timer.measure("Release"):
        release_marks(course, marksheet_ids=[get_latest_marksheet(task).pk], actor=actor)
    with timer.measure("Override a mark, and release it"):
        override_points(
            task, author=course.members.learners().last(), points=99, reason="Appeal", actor=actor
        )
        run_jobs()
        release_marks(course, marksheet_ids=[get_latest_marksheet(task).pk], actor=actor)


def _measure_next_task(timer: TransactionTimer, term: BenchmarkTerm) -> None:
    task, actor = term.upcoming, term.instructor.user
    with timer.measure("Form the groups again"):
        request_allocation(task=task, actor=actor)
    with timer.measure("Publish the groups"):
        publish_allocation(task=task, actor=actor)
    with timer.measure("Start reviewing"):
        start_reviewing(task=task, actor=actor)
    with timer.measure("Remind everyone"):
        remind_learners(task=task, actor=actor)
    due = timezone.now() + timedelta(days=30)
    draft = create_task(
        course=term.course, title="New", actor=actor, submit_by=due, review_by=due + timedelta(7)
    )
    with timer.measure("Open a task"):
        open_task(task=draft, actor=actor)
