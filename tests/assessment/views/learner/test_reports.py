import errno
from datetime import timedelta

import pytest
import time_machine
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.test import Client

from assessment.anonymization.text import find_identifying_strings
from assessment.anonymization.uploads import MAX_UPLOAD_BYTES
from assessment.models import Job, Report, ReportVersion, Task, TaskAccommodation
from assessment.services.report_files import ReportUpload
from assessment.services.reports import (
    MAX_REPORT_LENGTH,
    MAX_REPORT_VERSION_COUNT,
    submit_report,
)
from courses.exceptions import ActionError
from courses.models import Member
from tests.support.factories import get_time_in_hours, make_member, make_report, make_task
from tests.support.files import make_pdf
from tests.support.pages import build_url, create_signed_in_client, get_hidden_fields, get_response_text


@pytest.fixture
def task(course):
    return make_task(course)


@pytest.fixture
def author(course):
    return make_member(course, name="Ada Lovelace")


@pytest.fixture(autouse=True)
def get_stored_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: [path for path in tmp_path.rglob("*") if path.is_file()]


def post_report(author, task, file=None, **data):
    if file is not None:
        data["file"] = SimpleUploadedFile("Ada's essay.pdf", file)
    return create_signed_in_client(author).post(build_url("my-report", task.pk), data, follow=True)


def test_submitting_gives_a_receipt_and_a_preview(task, author):
    response = post_report(
        author, task, make_pdf(), text="# Title\r\n\r\nSome **bold** words <script>x</script>"
    )
    version = ReportVersion.objects.get()
    assert version.text == "# Title\n\nSome **bold** words <script>x</script>"
    assert f"Fingerprint{version.sha256[:16]}" in get_response_text(response)
    assert "<strong>bold</strong> words &lt;script&gt;" in response.text
    assert "title page" in get_response_text(response)
    assert f'src="{build_url("report-file", version.pk)}' in response.text


def test_a_repeated_post_changes_nothing_even_after_the_deadline(task, author, get_stored_files):
    post_report(author, task, make_pdf(), text="Mine", replaces=0)
    with time_machine.travel(task.submit_by + timedelta(seconds=1)):
        assert "Version 1 of your report is handed in" in get_response_text(
            post_report(author, task, make_pdf(), text="Mine", replaces=0)
        )
    assert (ReportVersion.objects.count(), len(get_stored_files())) == (1, 2)


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        ({"text": " \r\n\0"}, "Write your report or choose a file"),
        ({"text": "x" * (MAX_REPORT_LENGTH + 1)}, "the most allowed is 100,000"),
        ({"text": "A report.", "file": b""}, "It is empty"),
        ({"text": "Typed", "file": b"%PDF-1.7 cut off"}, "damaged"),
        ({"text": "Typed", "replaces": 0}, "another window"),
    ],
)
def test_a_bad_post_changes_nothing_and_keeps_the_text(
    task, author, get_stored_files, data, expected_message
):
    make_report(task, author)
    page = get_response_text(post_report(author, task, **{"replaces": 1, **data}))
    assert expected_message in page
    assert data["text"].strip("\r\n\0") in page
    assert (ReportVersion.objects.count(), get_stored_files()) == (1, [])


def test_an_oversized_file_is_refused_and_the_text_kept(task, author):
    page = get_response_text(
        post_report(author, task, b"x" * (MAX_UPLOAD_BYTES + 100_000), text="Typed at length")
    )
    assert "larger than the limit" in page
    assert "Typed at length" in page
    assert not Report.objects.exists()


def test_a_post_needs_its_csrf_token(task, author):
    client = Client(enforce_csrf_checks=True)
    client.force_login(author.user)
    assert client.post(build_url("my-report", task.pk), {"text": "Forged"}).status_code == 403


def test_replacing_the_text_can_keep_or_drop_the_file(task, author):
    first = submit_report(task=task, author=author, text="One", upload=ReportUpload("a.pdf", make_pdf()))
    assert submit_report(task=task, author=author, text="One", keep_file=True) == first
    second = submit_report(task=task, author=author, text="Two", keep_file=True)
    third = submit_report(task=task, author=author, text="Two")
    first_file, kept_file = first.files.get(), second.files.get()
    assert (second.number, kept_file.cleaned, kept_file.original_name) == (2, first_file.cleaned, "a.pdf")
    assert (third.number, third.files.count()) == (3, 0)


def test_versions_are_limited(task, author):
    for number in range(MAX_REPORT_VERSION_COUNT):
        submit_report(task=task, author=author, text=f"Try {number}")
    with pytest.raises(ActionError, match="the most allowed"):
        submit_report(task=task, author=author, text="One more")


def test_a_late_first_report_is_taken_once_and_queues_a_repair(course, author):
    task = make_task(course, Task.State.REVIEWING)
    assert "Handed in late" in get_response_text(post_report(author, task, text="Late"))
    assert Job.objects.get().kind == "repair"
    page = get_response_text(post_report(author, task, text="Later still", replaces=1))
    assert "could be replaced until" in page
    assert "Later still" in page
    assert ReportVersion.objects.get().text == "Late"


def test_an_extension_allows_what_the_deadline_refuses(course, author):
    task = make_task(course, Task.State.REVIEWING, accepts_late=False)
    with pytest.raises(ActionError, match="Reports were due"):
        submit_report(task=task, author=author, text="Late")
    TaskAccommodation.objects.create(task=task, member=author, submit_by=get_time_in_hours(1))
    submit_report(task=task, author=author, text="In time")
    assert submit_report(task=task, author=author, text="Better").number == 2


def test_a_task_that_closed_meanwhile_takes_no_report_and_keeps_no_file(task, author, get_stored_files):
    Task.objects.update(state=Task.State.CLOSED)
    with pytest.raises(ActionError, match="not taking reports"):
        submit_report(task=task, author=author, upload=ReportUpload("a.pdf", make_pdf()))
    assert get_stored_files() == []


def test_excused_learners_and_staff_cannot_submit(task, author, instructor):
    TaskAccommodation.objects.create(task=task, member=author, excused=True)
    for member, expected_message in (author, "excused"), (instructor, "not a learner"):
        with pytest.raises(ActionError, match=expected_message):
            submit_report(task=task, author=member, text="Mine")


def test_a_full_disk_keeps_the_text_and_leaves_nothing(task, author, get_stored_files, monkeypatch):
    save = FileSystemStorage._save

    def fail_on_second_file(storage, name, content):
        name = save(storage, name, content)
        if len(get_stored_files()) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return name

    monkeypatch.setattr(FileSystemStorage, "_save", fail_on_second_file)
    page = get_response_text(post_report(author, task, make_pdf(), text="An evening’s work"))
    assert "storage is full" in page
    assert "An evening’s work" in page
    assert (Report.objects.count(), get_stored_files()) == (0, [])


def test_a_full_database_leaves_no_file(task, author, get_stored_files, monkeypatch):
    def raise_disk_full(version):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(ReportVersion, "save", raise_disk_full)
    assert "storage is full" in get_response_text(post_report(author, task, make_pdf()))
    assert (Report.objects.count(), get_stored_files()) == (0, [])


def test_storage_without_paths_works(task, author, settings):
    remote = {"BACKEND": "tests.support.files.StorageWithoutPaths"}
    settings.STORAGES = {**settings.STORAGES, "default": remote}
    version = submit_report(task=task, author=author, upload=ReportUpload("notes.txt", b"Notes"))
    assert create_signed_in_client(author).get(build_url("report-file", version.pk)).getvalue() == b"Notes"


def test_the_author_is_warned_of_their_own_name(task, author):
    assert "contains “Ada Lovelace”" in get_response_text(post_report(author, task, text="By ADA LOVELACE"))


def test_a_late_report_gets_the_warning_before_it_is_final(course, author):
    task = make_task(course, Task.State.REVIEWING)
    warning_page = post_report(author, task, text="By Ada")
    assert "Not handed in yet: your text contains “Ada”" in get_response_text(warning_page)
    assert not Report.objects.exists()
    post_report(author, task, text="By Ada", **get_hidden_fields(warning_page))
    assert ReportVersion.objects.get().text == "By Ada"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Will Park", "We will not park here, Willow.", []),
        ("Will Park", "As I, Park, argue", ["Park"]),
        ("Will Park", "Write to WP@example.edu (s123)", ["wp@example.edu", "s123"]),
        ("山田太郎", "私は山田太郎です", ["山田太郎"]),
        ("İpek Işık", "by ipek IŞIK", ["İpek Işık"]),
        ("", "Anything", []),
    ],
)
def test_identifying_strings_are_found(name, text, expected):
    assert (
        find_identifying_strings(text, Member(name=name, email="wp@example.edu", student_id="s123"))
        == expected
    )
