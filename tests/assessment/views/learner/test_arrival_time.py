"""Requests that reach the application after waiting in the server's queue."""

from datetime import timedelta

import pytest
from django.utils import timezone

from assessment.jobs.scheduler import process_task_deadlines
from assessment.models import Job, Report, Review, Task
from assessment.services.task_states import close_task
from courses.utils.request_context import QUEUE_SECONDS_KEY
from tests.support.factories import get_time_in_hours, make_assigned_review, make_task, run_jobs
from tests.support.pages import build_url, create_signed_in_client


def post_queued(member, path, fields, *, queue_seconds):
    return create_signed_in_client(member).post(path, fields, **{QUEUE_SECONDS_KEY: queue_seconds})


@pytest.mark.parametrize("is_closed", [False, True])
@pytest.mark.parametrize(("queue_seconds", "is_accepted"), [(600, True), (0, False)])
def test_a_review_is_judged_by_its_arrival(course, learners, is_closed, queue_seconds, is_accepted):
    deadline = timezone.now() - timedelta(seconds=3)
    review = make_assigned_review(course, learners[0], learners[1], review_by=deadline)
    if is_closed:
        process_task_deadlines()
        run_jobs()
        assert Task.objects.get().state == Task.State.CLOSED
    post_queued(review.rater, build_url("review", review.token), {"level-0": 4}, queue_seconds=queue_seconds)
    review.refresh_from_db()
    assert (review.status == Review.Status.SUBMITTED) == is_accepted
    if is_accepted:
        assert review.submitted_at < deadline
    assert Job.objects.filter(kind="mark", status="queued").exists() == (is_accepted and is_closed)


def test_an_extension_does_not_admit_a_review_that_arrives_after_closing(course, learners, instructor):
    review = make_assigned_review(course, learners[0], learners[1])
    review.task.accommodations.create(member=review.rater, review_by=get_time_in_hours(500))
    close_task(task=review.task, actor=instructor.user)
    post_queued(review.rater, build_url("review", review.token), {"level-0": 4}, queue_seconds=0)
    assert Review.objects.get().status == Review.Status.ASSIGNED


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_report_that_arrived_in_time_is_accepted_and_not_late(course, learners, is_closed):
    task = make_task(course, submit_by=timezone.now() - timedelta(seconds=3), accepts_late=False)
    if is_closed:
        close_task(task=task, actor=None)
    post_queued(learners[0], build_url("my-report", task.pk), {"text": "In time"}, queue_seconds=600)
    post_queued(learners[1], build_url("my-report", task.pk), {"text": "Late"}, queue_seconds=0)
    report = Report.objects.get()
    assert report.author == learners[0] and report.submitted_at < task.submit_by
