"""A version with two files. No form uploads that many yet, so the rows are stored directly."""

import io
import json
import zipfile

import pytest

from assessment.models import ReportFile
from assessment.selectors.anonymized import get_report_for_rater
from assessment.services.report_files import ReportUpload, prepare_report_file, store_report_files
from assessment.services.reports import submit_report
from peerassess.backups.layout import iter_upload_names
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.api import ApiTestClient
from tests.support.factories import make_assigned_review
from tests.support.pages import build_url, create_signed_in_client


@pytest.fixture
def review(course, learners, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    review = make_assigned_review(course, *learners[:2])
    review.task.accommodations.create(member=learners[0], submit_by=review.task.review_by)
    return review


@pytest.fixture
def version(review):
    author = review.report.author
    version = submit_report(task=review.task, author=author, upload=ReportUpload("essay.txt", b"First"))
    file, contents_by_name = prepare_report_file(ReportUpload("data.txt", b"Second"), author)
    with store_report_files(contents_by_name, version=version):
        file.version, file.position = version, 2
        file.save()
    return version


def test_rater_gets_each_file_under_a_neutral_name(review, version):
    client, files = create_signed_in_client(review.rater), get_report_for_rater(review).files
    assert [(file.name, client.get(file.url).getvalue()) for file in files] == [
        ("report.txt", b"First"),
        ("report-2.txt", b"Second"),
    ]
    page = client.get(build_url("review", review.token)).text
    assert "report-2.txt" in page and "data.txt" not in page
    for position in "3", "0", "x", "9" * 30:
        assert client.get(files[0].url, {"position": position}).status_code == 404


def test_author_sees_each_file_and_keeps_them_all(review, version):
    author = review.report.author
    page = create_signed_in_client(author).get(build_url("my-report", review.task_id)).text
    assert "Keep essay.txt, data.txt unless" in page and "original=1&amp;position=2" in page
    next_version = submit_report(task=review.task, author=author, text="More", keep_file=True)
    assert list(next_version.files.values_list("position", "cleaned")) == list(
        version.files.values_list("position", "cleaned")
    )


def test_api_lists_the_files_and_repeats_the_first(review, version):
    api = ApiTestClient(review.report.author)
    data = api("GET", f"tasks/{review.task_id}/mine/report/")["version"]
    first, second = data["files"]
    assert (data["original_name"], data["file_url"]) == ("essay.txt", first["file_url"])
    assert data["cleaning_notes"][0].startswith("A name that shows")
    assert api("GET", second["original_url"]) == b"Second"
    rater_api = ApiTestClient(review.rater)
    report = rater_api("GET", f"mine/reviews/{review.token}/")["report"]
    assert report["file"] == report["files"][0]
    assert rater_api("GET", report["files"][1]["url"]) == b"Second"


def test_backup_export_and_erasure_cover_each_file(review, version, instructor, tmp_path):
    assert len(set(iter_upload_names([ReportFile]))) == 4
    subject, output_file = DataSubject.from_member(review.report.author), io.BytesIO()
    export_personal_data(subject, output_file=output_file, actor=instructor.user)
    with zipfile.ZipFile(output_file) as archive:
        files = json.loads(archive.read("data.json"))["courses"][0]["tasks"][0]["report_versions"][-1][
            "files"
        ]
        assert [archive.read(file["file"]) for file in files] == [b"First", b"Second"]
    erase_personal_data(subject, actor=instructor.user)
    assert not ReportFile.objects.exists() and not list(tmp_path.rglob("*.txt"))
