import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from assessment.models import Report, ReportVersion, Task
from assessment.services.report_files import ReportUpload
from assessment.services.reports import submit_report
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.api import ApiTestClient
from tests.support.factories import make_member, make_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form


@pytest.fixture
def author(course, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return make_member(course, name="Ada Lovelace", student_id="12")


def make_file():
    return SimpleUploadedFile("essay.txt", b"By Ada Lovelace")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"# ada_lovelace\nopen('/home/al99/a.csv')", ["ada_lovelace", "/home/al99"]),
        (b"As I, Lovelace, argue", ["Lovelace"]),
        (b"Chapter 12: adaptation", []),
    ],
)
def test_identifying_strings_are_stored_with_the_version(course, author, content, expected):
    version = submit_report(task=make_task(course), author=author, upload=ReportUpload("essay.txt", content))
    assert version.files.get().identifying_strings == expected


def test_receipt_warns_while_the_file_is_kept(course, author):
    task, client = make_task(course), create_signed_in_client(author)
    for values in {"file": make_file()}, {"text": "See the file."}:
        form = load_form(client, build_url("my-report", task.pk), containing="replaces")
        assert "Your file contains “Ada Lovelace”" in get_response_text(
            form.submit(client, follow=True, **values)
        )
    submit_report(task=task, author=author, upload=ReportUpload("essay.txt", b"Anonymous"))
    assert "Your file contains" not in get_response_text(client.get(build_url("my-report", task.pk)))


def test_late_report_is_warned_of_before_it_is_final(course, author):
    task, client = make_task(course, Task.State.REVIEWING), create_signed_in_client(author)
    page = load_form(client, build_url("my-report", task.pk), containing="replaces").submit(
        client, file=make_file()
    )
    assert "Not handed in yet: your file contains “Ada Lovelace”" in get_response_text(page)
    assert not Report.objects.exists()
    parse_form(page, containing="replaces").submit(client, file=make_file())
    assert ReportVersion.objects.get().files.get().original_name == "essay.txt"


def test_api_warns_of_a_late_file(course, author):
    api, path = ApiTestClient(author), f"tasks/{make_task(course, Task.State.REVIEWING).pk}/mine/report/"
    assert "set “warned”" in api.expect_error(409, "PUT", path, file=make_file())["message"]
    assert api("PUT", path, file=make_file(), warned=True)["giveaways"] == ["Ada Lovelace"]


def test_erasure_removes_identifying_strings(course, author, instructor):
    submit_report(task=make_task(course), author=author, upload=ReportUpload("essay.txt", b"By Ada Lovelace"))
    files_with_names = ReportVersion.objects.get().files.exclude(identifying_strings=[])
    assert files_with_names.exists()
    erase_personal_data(DataSubject.from_member(author), actor=instructor.user)
    assert not files_with_names.exists()
