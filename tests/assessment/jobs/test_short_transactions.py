"""Large jobs write in small transactions, yet no commit exposes half of their result."""

import threading
from collections import Counter
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import connection, transaction

from assessment.jobs.runner import run_job
from assessment.jobs.scheduler import expire_all_leases
from assessment.models import AnalysisRun, Job, Marksheet, Review
from assessment.selectors.marks import get_latest_analysis_run, get_latest_marksheet, is_marksheet_current
from assessment.services.courses import delete_course
from assessment.services.imports import request_import_undo
from assessment.services.jobs import enqueue_job, retry_job
from assessment.services.marks import invalidate_marks
from assessment.services.task_states import close_task
from assessment.services.tasks import delete_task
from courses.db import batches
from courses.models import Course, Member
from courses.services import audit
from courses.utils.stored_messages import TEXT
from tests.support.api import ApiTestClient
from tests.support.factories import make_learners, make_task, run_jobs
from tests.support.imports import build_rating_rows, get_stored_state, import_rows, queue_import

pytestmark = pytest.mark.django_db(transaction=True)

BATCH_SIZE = 10
FIRST_ROWS = build_rating_rows(tasks=["t1", "t2"], person_count=14)
# It corrects t1, adds ratings and people to it, and adds t3.
SECOND_ROWS = build_rating_rows(tasks=["t1", "t3"], person_count=26, shift=1)


class WorkerKilled(BaseException):
    """Like SIGKILL, it passes every exception handler."""


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SIZE", BATCH_SIZE)
    monkeypatch.setattr(batches, "PAUSE_SECONDS", 0)


@contextmanager
def call_after_commits(callback):
    def wrap_statement(execute, sql, params, many, context):
        is_registered = any(entry[1] is callback for entry in connection.run_on_commit)
        if connection.in_atomic_block and not is_registered:
            transaction.on_commit(callback)
        return execute(sql, params, many, context)

    with connection.execute_wrapper(wrap_statement):
        yield


def interrupt_when(condition, error):
    def raise_once():
        if not raised and condition():
            raised.append(error)
            raise error

    raised = []
    return call_after_commits(raise_once)


def dump_rows():
    models = [*apps.get_app_config("assessment").get_models(), Member]
    return {(model.__name__, row["id"]): row for model in models for row in model._base_manager.values()}


def get_visible_state(course):
    """A task with a pending import refuses to show its ratings, which counts as unchanged."""
    ratings = {
        task.title: sorted(task.reviews.values_list("report__authors__name", "rater__name", "score"))
        for task in course.tasks.filter(has_pending_import=False)
    }
    return set(course.members.values_list("name", "role")), set(course.tasks.values_list("title")), ratings


def is_partial_state(state, expected):
    return state[:2] == expected[:2] and state[2].items() <= expected[2].items()


def test_no_transaction_writes_more_than_a_batch_of_a_table(instructor, course):
    def count_changed_rows():
        nonlocal previous_rows, max_counts
        rows = dump_rows()
        changed_keys = (key for key in rows | previous_rows if rows.get(key) != previous_rows.get(key))
        # A member's row counts only when it is inserted or deleted: one statement flips all their flags.
        max_counts |= Counter(
            key[0] for key in changed_keys if key[0] != "Member" or (key in rows) != (key in previous_rows)
        )
        previous_rows = rows

    previous_rows, max_counts = dump_rows(), Counter()
    with call_after_commits(count_changed_rows):
        import_rows(instructor, FIRST_ROWS, add_next_task=True)
        import_rows(instructor, SECOND_ROWS)
        for ratings_import in course.ratings_imports.order_by("-pk"):
            request_import_undo(ratings_import, actor=instructor.user)
            run_jobs()
        delete_course(course)
    assert not dump_rows()
    for table in (
        "Review",
        "Report",
        "Authorship",
        "Member",
        "Mark",
        "ReportMark",
        "Estimate",
        "GroupMembership",
    ):
        assert max_counts[table] == BATCH_SIZE
    assert max(max_counts.values()) == BATCH_SIZE


@pytest.mark.parametrize("is_undo", [False, True])
def test_every_commit_shows_all_or_nothing_of_an_import(instructor, course, is_undo):
    import_rows(instructor, FIRST_ROWS)
    if is_undo:
        job = request_import_undo(import_rows(instructor, SECOND_ROWS), actor=instructor.user)
    else:
        job = queue_import(instructor, SECOND_ROWS)
    before, states = get_visible_state(course), []
    with call_after_commits(lambda: states.append(get_visible_state(course))):
        run_job(job.pk)
    after = get_visible_state(course)
    assert len(states) > 20 and before != after and set(after[2]) == {title for (title,) in after[1]}
    assert all(is_partial_state(state, before) or is_partial_state(state, after) for state in states)


def test_every_commit_shows_the_old_or_the_new_marks(instructor, course):
    def get_results():
        analysis_run, marksheets = (
            get_latest_analysis_run(course),
            map(get_latest_marksheet, course.tasks.all()),
        )
        return (analysis_run.pk, analysis_run.estimates.count()), *(
            (marksheet.pk, marksheet.marks.count()) for marksheet in marksheets
        )

    import_rows(instructor, FIRST_ROWS)
    before, seen_results = get_results(), set()
    invalidate_marks(course.tasks.first())
    with call_after_commits(lambda: seen_results.add(get_results())):
        run_jobs()
    assert seen_results == {before, get_results()} and len(seen_results) == 2
    assert (AnalysisRun.all_objects.count(), Marksheet.all_objects.count()) == (1, 2)


def test_marking_survives_the_deletion_of_a_task(instructor, course):
    def delete_empty_task():
        if Marksheet.all_objects.filter(task=empty_task.pk).exists():
            delete_task(task=course.tasks.get(pk=empty_task.pk), actor=None)

    import_rows(instructor, FIRST_ROWS)
    empty_task = make_task(course, "closed")
    invalidate_marks(course.tasks.first())
    with call_after_commits(delete_empty_task):
        run_jobs()
    assert [is_marksheet_current(get_latest_marksheet(task), task) for task in course.tasks.all()] == [
        True,
        True,
    ]


def has_half_imported():
    return Review.objects.filter(task__title="t3").count() == 2 * BATCH_SIZE


@pytest.mark.parametrize("error", [WorkerKilled(), ValueError("disk")], ids=["killed", "failed"])
def test_interrupted_import_leaves_nothing_and_takes_effect_once_when_repeated(instructor, course, error):
    import_rows(instructor, FIRST_ROWS)
    original_state, task = get_stored_state(course), course.tasks.get(title="t1")
    job = queue_import(instructor, SECOND_ROWS)
    if isinstance(error, WorkerKilled):
        with interrupt_when(has_half_imported, error), pytest.raises(WorkerKilled):
            run_job(job.pk)
        ApiTestClient(instructor).expect_error(409, "GET", f"tasks/{task.pk}/reviews/")
        # Marks are not computed from half-written ratings.
        run_job(enqueue_job("mark", course=course).pk)
        assert course.jobs.last().status == Job.Status.QUEUED
        expire_all_leases()
        run_job(job.pk)
    else:
        with interrupt_when(has_half_imported, error):
            run_job(job.pk)
        run_jobs()
        assert get_stored_state(course) == original_state
        retry_job(job)
    run_jobs()
    expected_ratings = {row[:3]: row[3] for row in [*FIRST_ROWS, *SECOND_ROWS]}
    assert get_stored_state(course)["ratings"] == sorted(
        (*key, score) for key, score in expected_ratings.items()
    )
    assert Member.all_objects.count() == course.members.count() == 27
    request_import_undo(course.ratings_imports.latest("pk"), actor=instructor.user)
    run_jobs()
    assert get_stored_state(course) == original_state


def test_interrupted_undo_is_completed(instructor, course):
    import_rows(instructor, FIRST_ROWS)
    original_state = get_stored_state(course)
    job = request_import_undo(import_rows(instructor, SECOND_ROWS), actor=instructor.user)
    reviews = Review.objects.filter(task__title="t1")
    review_count = reviews.count()
    with interrupt_when(lambda: reviews.count() < review_count, WorkerKilled()), pytest.raises(WorkerKilled):
        run_job(job.pk)
    expire_all_leases()
    run_job(job.pk)
    run_jobs()
    assert get_stored_state(course) == original_state
    assert course.audit_entries.filter(message__code="import.undone").count() == 1


def test_worker_that_lost_its_lease_stops_writing(instructor, course):
    def take_over_lease():
        if has_half_imported() and Job.objects.get(pk=job.pk).attempt_count == 1:
            expire_all_leases()
            run_job(job.pk)

    job = queue_import(instructor, SECOND_ROWS)
    with call_after_commits(take_over_lease):
        run_job(job.pk)
    assert Job.objects.get(pk=job.pk).attempt_count == 2
    assert get_stored_state(course)["ratings"] == sorted(SECOND_ROWS)


def test_import_is_refused_if_the_roster_gains_one_of_its_people_meanwhile(instructor, course):
    def add_person():
        if has_half_imported():
            course.members.create(name="Pat", student_id="p3")

    job = queue_import(instructor, SECOND_ROWS)
    with call_after_commits(add_person):
        run_job(job.pk)
    run_jobs()
    assert "nothing was imported" in Job.objects.get(pk=job.pk).error
    assert Member.all_objects.count() == 2 and not Review.objects.exists()


@pytest.mark.parametrize("is_closed", [False, True])
def test_half_stored_proposal_is_not_listed(instructor, course, is_closed):
    def list_task_rows():
        if task.reviews.count() == BATCH_SIZE and not listed_rows:
            paths = (f"tasks/{task.pk}/{path}/" for path in ("reviews", "allocation/seats"))
            listed_rows.extend(map(api.get_results, paths))
            if is_closed:
                close_task(task=course.tasks.get(), actor=None)

    make_learners(course, 8)
    api = ApiTestClient(instructor)
    task, listed_rows = make_task(course, allocation_method="random"), []
    enqueue_job("propose", course=course, task=task)
    with call_after_commits(list_task_rows):
        run_jobs()
    assert listed_rows == [[], []]
    assert (task.group_memberships.count(), task.reviews.count()) == ((0, 0) if is_closed else (8, 40))


def test_waiting_writer_runs_between_batches(course, monkeypatch):
    def write_entry():
        audit.record_audit_entry(course, TEXT(text="Written."), actor=None)
        connection.close()

    monkeypatch.undo()
    writer, batch_count = threading.Thread(target=write_entry), 0
    while not course.audit_entries.exists():
        with batches.throttle_writes(), transaction.atomic():
            Course.objects.update(title=f"Batch {batch_count}")
            if not batch_count:
                writer.start()
            # Long enough for SQLite's busy handler to reach its longest interval.
            writer.join(0.3)
        batch_count += 1
        assert batch_count < 20, "The writer was starved."
    writer.join()


def test_a_large_import_updates_the_planners_statistics(instructor):
    if connection.vendor != "postgresql":
        pytest.skip("Only PostgreSQL plans by statistics.")
    run_job(queue_import(instructor, FIRST_ROWS).pk)
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = %s", [Review._meta.db_table])
        assert cursor.fetchone()[0] == Review.objects.count()
