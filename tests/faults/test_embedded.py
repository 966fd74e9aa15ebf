import resource
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from assessment.models import Job, ReportVersion, Task
from assessment.services.task_states import close_task
from tests.support.live_course import LiveCourse, make_named_file, run_background_submissions, try_submit_form


def test_kill_9_during_writes_loses_nothing_that_was_acknowledged(embedded_server):
    live_course = LiveCourse(embedded_server.port)
    task = live_course.make_reviewing_task()
    with run_background_submissions(
        live_course, task, upload_directory=embedded_server.data / "uploads"
    ) as traffic:
        # Closed, so that the server alone recovers the write-ahead log.
        connection.close()
        for _ in range(2):
            embedded_server.kill()
            embedded_server.start()
            traffic.wait_for_more_reviews()
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_missed_deadline_and_an_interrupted_job_are_processed_at_the_next_start(embedded_server):
    overdue_course, interrupted_course = LiveCourse(embedded_server.port), LiveCourse(embedded_server.port)
    overdue_task, closed_task = overdue_course.make_reviewing_task(), interrupted_course.make_reviewing_task()
    next_task = overdue_course.make_open_task()
    embedded_server.kill()
    Task.objects.filter(pk=overdue_task.pk).update(review_by=timezone.now() - timedelta(hours=1))
    close_task(task=closed_task, actor=None)
    interrupted_course.course.jobs.update(
        status=Job.Status.RUNNING, attempt_count=1, due_at=timezone.now() + timedelta(hours=1)
    )
    embedded_server.start()
    interrupted_course.assert_marked_once(closed_task)
    overdue_course.assert_marked_once(overdue_task)
    overdue_course.assert_allocated_once(next_task)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can limit another process's files")
def test_an_upload_to_a_full_disk_fails_atomically_and_can_be_retried(embedded_server):
    live_course = LiveCourse(embedded_server.port)
    client, path = (
        live_course.create_client(live_course.learners[0]),
        reverse("my-report", args=[live_course.make_open_task().pk]),
    )

    def build_report_fields(kilobytes):
        return {"text": "My essay.", "file": make_named_file("essay.txt", b"Some words. " * (kilobytes * 85))}

    def list_stored_files():
        return {file for file in (embedded_server.data / "uploads").rglob("*") if file.is_file()}

    assert try_submit_form(client, path, build_report_fields(1))
    initial_files = list_stored_files()
    # As on a full disk, the kernel fails the server's writes part of the way through.
    original_limits = resource.prlimit(embedded_server.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(embedded_server.popen.pid, resource.RLIMIT_FSIZE, (100_000, original_limits[1]))
    # Too large to store, and too large even to receive.
    error_page = client.post(path, {**build_report_fields(300), "replaces": 1}).text
    assert "was not handed in" in error_page and "My essay." in error_page
    assert not try_submit_form(client, path, build_report_fields(3000))
    # Small enough to store, but then the database cannot grow.
    assert not try_submit_form(client, path, build_report_fields(2))
    assert (list_stored_files(), ReportVersion.objects.count()) == (initial_files, 1)

    resource.prlimit(embedded_server.popen.pid, resource.RLIMIT_FSIZE, original_limits)
    assert try_submit_form(client, path, build_report_fields(3000))
    assert ReportVersion.objects.count() == 2
