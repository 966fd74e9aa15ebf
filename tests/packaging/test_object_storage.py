from django.conf import settings
from django.urls import reverse

from assessment.models import ReportVersion
from tests.support.live_course import LiveCourse, make_named_file, try_submit_form
from tests.support.processes import wait_until
from tests.support.servers import EmbeddedServer, get_http_status
from tests.support.stack import use_database


def test_uploads_go_to_the_bucket_and_fail_atomically_without_it(bucket, tmp_path, django_db_blocker):
    s3_bucket, variables = bucket
    server = EmbeddedServer(tmp_path, SECRET_KEY=settings.SECRET_KEY, **variables)
    with server, django_db_blocker.unblock(), use_database(tmp_path):
        wait_until(lambda: get_http_status(server.port, "/readyz") == 200)
        live_course = LiveCourse(server.port)
        author, other_learner = map(live_course.create_client, live_course.learners[:2])
        path = reverse("my-report", args=[live_course.make_open_task().pk])
        assert try_submit_form(author, path, {"file": make_named_file("essay.txt", b"My essay.")})

        version = ReportVersion.objects.get()
        assert {s3_object.key for s3_object in s3_bucket.objects.all()} == {
            version.files.get().original.name,
            version.files.get().cleaned.name,
        }
        assert not (tmp_path / "uploads").exists()
        download_path = reverse("report-file", args=[version.pk])
        assert (author.get(download_path).body, other_learner.get(download_path).status) == (
            b"My essay.",
            404,
        )

        s3_bucket.objects.delete()
        s3_bucket.delete()
        assert (
            "was not handed in"
            in other_learner.post(path, {"file": make_named_file("essay.txt", b"Mine.")}).text
        )
        assert ReportVersion.objects.count() == 1
        wait_until(lambda: get_http_status(server.port, "/readyz") == 503)
