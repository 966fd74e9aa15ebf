from datetime import timedelta

import pytest
from django.db import OperationalError
from django.urls import reverse
from django.utils import timezone

from assessment.jobs import runner, scheduler
from assessment.jobs.runner import MAX_ATTEMPT_COUNT, run_job
from assessment.models import Job
from assessment.selectors.jobs import get_unfinished_job
from assessment.services import jobs as job_services
from assessment.services.jobs import enqueue_job
from assessment.utils import job_kinds
from courses.exceptions import ActionError
from courses.services import audit
from courses.utils.stored_messages import TEXT
from peerassess.server.supervisor import ForwardingApp
from tests.support.pages import create_signed_in_client


class SimulatedWorkerCrash(BaseException):
    """Like kill -9, it passes every handler."""


@pytest.fixture
def before_commit(monkeypatch):
    """Adds a kind of job that writes one log entry. Each attempt first takes a step off this list."""
    steps = []

    def handler(context):
        if steps:
            steps.pop(0)()
        with context.commit():
            audit.record_audit_entry(context.job.course, TEXT(text="Done."), actor=None)

    monkeypatch.setitem(
        job_kinds.JOB_KINDS, "note", job_kinds.JobKind("Taking a note", "", job_kinds.QUICK_QUEUE)
    )
    monkeypatch.setattr(runner, "import_string", lambda path: handler)
    return steps


@pytest.fixture
def job(course, before_commit):
    return enqueue_job("note", course=course)


@pytest.fixture
def dispatched_jobs(monkeypatch):
    jobs = []
    for module in runner, scheduler:
        monkeypatch.setattr(module, "dispatch_job", jobs.append)
    return jobs


def make_failing_step(error):
    def step():
        raise error

    return step


def get_job_state(job):
    job.refresh_from_db()
    return job.status, job.course.audit_entries.count()


def test_asking_twice_and_delivering_twice_take_effect_once(job):
    assert enqueue_job("note", course=job.course) == job
    run_job(job.pk)
    run_job(job.pk)
    assert get_job_state(job) == ("done", 1)


def test_a_job_queued_while_it_runs_is_dispatched_afterwards(job, before_commit, dispatched_jobs):
    before_commit.append(lambda: run_job(enqueue_job("note", course=job.course).pk))
    run_job(job.pk)
    assert get_job_state(job) == ("done", 1)
    assert dispatched_jobs == [Job.objects.get(status="queued")]


def test_a_worker_that_lost_its_lease_writes_nothing(job, before_commit):
    before_commit.append(lambda: (scheduler.expire_all_leases(), run_job(job.pk)))
    run_job(job.pk)
    assert get_job_state(job) == ("done", 1) and job.attempt_count == 2


def test_the_tick_resends_only_what_is_overdue(job, dispatched_jobs):
    scheduler.run_scheduler_tick()
    assert dispatched_jobs == []
    scheduler.expire_all_leases()
    scheduler.run_scheduler_tick()
    scheduler.run_scheduler_tick()
    assert dispatched_jobs == [job]


def test_a_transient_database_error_is_tried_again(job, before_commit):
    before_commit.append(make_failing_step(OperationalError("deadlock detected")))
    run_job(job.pk)
    assert get_job_state(job) == ("running", 0)
    scheduler.expire_all_leases()
    run_job(job.pk)
    assert get_job_state(job) == ("done", 1)


def test_a_persistent_database_error_fails_with_its_cause(job, before_commit):
    before_commit += [make_failing_step(OperationalError("disk is full"))] * MAX_ATTEMPT_COUNT
    for _ in range(MAX_ATTEMPT_COUNT):
        scheduler.expire_all_leases()
        run_job(job.pk)
    assert get_job_state(job) == ("failed", 0) and "disk is full" in job.error


def test_a_job_that_keeps_killing_its_worker_is_given_up(job, before_commit):
    before_commit += [make_failing_step(SimulatedWorkerCrash())] * (MAX_ATTEMPT_COUNT + 1)
    for _ in range(MAX_ATTEMPT_COUNT):
        with pytest.raises(SimulatedWorkerCrash):
            run_job(job.pk)
        scheduler.expire_all_leases()
    run_job(job.pk)
    assert get_job_state(job) == ("failed", 0) and "worker stopped 5 times" in job.error


@pytest.mark.parametrize("error", [ActionError("Too few learners."), ValueError("Too few learners.")])
def test_staff_see_why_a_job_failed_and_can_try_it_again(job, before_commit, assistant, learners, error):
    before_commit.append(make_failing_step(error))
    run_job(job.pk)
    assert "Too few learners." in get_unfinished_job("note", course=job.course).error

    retry_url = reverse("job-retry", args=[job.pk])
    assert create_signed_in_client(learners[0]).post(retry_url).status_code == 404
    for _ in range(2):
        create_signed_in_client(assistant).post(retry_url)
    run_job(Job.objects.get(status="queued").pk)
    # From a page that was left open.
    create_signed_in_client(assistant).post(retry_url)
    assert get_unfinished_job("note", course=job.course) is None
    assert job.course.audit_entries.count() == 1


def test_only_long_finished_jobs_are_pruned(job):
    run_job(job.pk)
    Job.objects.update(finished_at=timezone.now() - scheduler.FINISHED_JOB_RETENTION - timedelta(days=1))
    queued_job = enqueue_job("note", course=job.course)
    scheduler.delete_expired_data()
    assert list(Job.objects.all()) == [queued_job]


def test_a_job_is_dispatched_to_the_queue_of_its_kind(job, monkeypatch):
    app = ForwardingApp()
    monkeypatch.setattr(job_services, "current_app", app)
    job_services.dispatch_job(job)
    name, options = app.outbox.get_nowait()
    assert (name, options["args"], options["queue"]) == ("run_job", [job.pk], job_kinds.QUICK_QUEUE)
