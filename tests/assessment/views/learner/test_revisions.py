"""Revising a draft, and comparing the two versions."""

import io
import json
from zipfile import ZipFile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml.html import fromstring

from assessment.models import Allocation, ReportVersion, Task
from assessment.selectors.anonymized import get_report_for_rater
from assessment.services.report_files import ReportUpload
from assessment.services.reports import MAX_CHANGE_NOTE_LENGTH, submit_report
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.api import ApiTestClient
from tests.support.factories import make_learners, make_report, make_review, make_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form
from tests.support.results import mark_and_release

DRAFT_TEXT, FINAL_TEXT = "Cities should ban cars.", "Cities should tax cars. <b>Now</b>"


@pytest.fixture
def author(learners):
    return learners[0]


@pytest.fixture
def draft(course, learners, author):
    task = make_task(course, Task.State.CLOSED, is_graded=False)
    make_report(task, author, DRAFT_TEXT)
    make_review(task, author=author, rater=learners[2], score=2, comment="A ban is too blunt.")
    return task


@pytest.fixture
def final(course, draft):
    return make_task(course, revises=draft)


def start_review(task, author, rater):
    Task.objects.filter(pk=task.pk).update(state=Task.State.REVIEWING)
    # Replace any proposal that the marking of the draft has queued.
    task.reviews.all().delete()
    Allocation.objects.update_or_create(
        task=task, defaults={"is_optimised": False, "published_at": timezone.now()}
    )
    review = make_review(task, author=author, rater=rater)
    return review, get_report_for_rater(review).key


def load_report_form(client, task):
    return load_form(client, build_url("my-report", task.pk), containing='name="text"')


def test_author_starts_from_the_draft_and_sees_feedback_only_once_released(instructor, author, draft, final):
    client, url = create_signed_in_client(author), build_url("my-report", final.pk)
    assert load_report_form(client, final).fields["text"][0].strip() == DRAFT_TEXT
    assert "too blunt" not in get_response_text(client.get(url))

    mark_and_release(instructor, draft)

    assert "A ban is too blunt." in get_response_text(client.get(url))


def test_note_is_stored_with_each_version(author, final):
    client = create_signed_in_client(author)
    for note in "Tax, not ban.", "Tax, not ban.", "A tax is less blunt.":
        load_report_form(client, final).submit(client, text=FINAL_TEXT, change_note=note)

    versions = ReportVersion.objects.filter(report__task=final).order_by("number")
    assert [version.change_note for version in versions] == ["Tax, not ban.", "A tax is less blunt."]
    fields = load_report_form(client, final).fields
    assert (fields["text"][0].strip(), fields["change_note"][0].strip()) == (
        FINAL_TEXT,
        "A tax is less blunt.",
    )


def test_refused_submission_keeps_the_note(author, final):
    client, note = create_signed_in_client(author), "x" * (MAX_CHANGE_NOTE_LENGTH + 1)

    response = load_report_form(client, final).submit(client, change_note=note)

    assert "Please shorten it" in response.text and not final.reports.submitted().exists()
    assert parse_form(response, containing='name="text"').fields["change_note"][0].strip() == note


def test_name_in_the_note_is_reported_and_delays_a_late_report(course, author, draft, final):
    api, note = ApiTestClient(author), f"Changed by {author.name}"
    body = api("PUT", f"tasks/{final.pk}/mine/report/", text=FINAL_TEXT, change_note=note)
    assert (body["giveaways"], body["version"]["change_note"]) == ([author.name], note)

    late_task, client = (
        make_task(course, Task.State.REVIEWING, revises=draft),
        create_signed_in_client(author),
    )
    values = {"text": FINAL_TEXT, "change_note": note}
    assert (
        author.name in api.expect_error(409, "PUT", f"tasks/{late_task.pk}/mine/report/", **values)["message"]
    )
    assert client.post(build_url("my-report-check", late_task.pk), values).json()["state"] == "warning"


def test_note_is_ignored_in_an_ordinary_task(course, author):
    assert (
        submit_report(task=make_task(course), author=author, text="Text", change_note="Note").change_note
        == ""
    )


def test_learner_without_a_draft_submits_and_is_reviewed(learners, final):
    client = create_signed_in_client(learners[3])
    assert "no draft to revise" in get_response_text(client.get(build_url("my-report", final.pk)))
    load_report_form(client, final).submit(client, text="From scratch.")

    review, key = start_review(final, learners[3], learners[1])

    response = create_signed_in_client(learners[1]).get(build_url("review-comparison", review.token, key))
    assert "no draft to compare" in get_response_text(response)


def test_rater_gets_the_note_and_the_difference_but_no_feedback(instructor, learners, author, draft, final):
    mark_and_release(instructor, draft)
    submit_report(task=final, author=author, text=FINAL_TEXT, change_note="Tax, not <i>ban</i>.")
    review, key = start_review(final, author, learners[1])
    client, url = create_signed_in_client(learners[1]), build_url("review-comparison", review.token, key)

    review_page, comparison_page = client.get(build_url("review", review.token)), client.get(url)
    body = ApiTestClient(learners[1])("GET", f"mine/reviews/{review.token}/comparison/{key}/")

    assert url in review_page.text and "Tax, not &lt;i&gt;ban" in review_page.text
    (diff,) = fromstring(comparison_page.text).find_class("text-diff")
    assert diff.xpath("del/text()") == ["ban"] and "".join(diff.xpath("ins/text()")) == "tax <b>Now</b>"
    assert {"change": "deleted", "text": "ban"} in body["text_diff"]["segments"]
    assert body["draft"] == {"text": DRAFT_TEXT, "files": []}
    for text in review_page.text, comparison_page.text, json.dumps(body):
        assert "too blunt" not in text and author.name not in text and "report-versions" not in text
    assert client.get(build_url("review-comparison", review.token, "other")).status_code == 404


def test_rater_gets_the_cleaned_draft_file(course, learners, author):
    draft = make_task(course)
    final = make_task(course, revises=draft)
    for task, data in (draft, b"Old words"), (final, b"New words"):
        submit_report(task=task, author=author, upload=ReportUpload(name=f"{author.name}.txt", data=data))
    review, key = start_review(final, author, learners[1])
    client = create_signed_in_client(learners[1])

    page = client.get(build_url("review-comparison", review.token, key))

    responses = [client.get(url) for url in fromstring(page.text).xpath("//iframe/@src")]
    assert [response.getvalue() for response in responses] == [b"Old words", b"New words"]
    assert author.name not in page.text + responses[0]["Content-Disposition"]


@pytest.mark.parametrize("is_in_file", [False, True])
def test_draft_that_names_its_author_is_withheld_from_raters(
    course, instructor, learners, author, is_in_file
):
    draft, signed_text = make_task(course), f"By {author.name}"
    final = make_task(course, revises=draft)
    upload = ReportUpload(name="draft.txt", data=signed_text.encode() if is_in_file else b"Words")
    submit_report(task=draft, author=author, text="Words" if is_in_file else signed_text, upload=upload)
    version = submit_report(task=final, author=author, text=FINAL_TEXT)
    author_page = create_signed_in_client(author).get(build_url("my-report", final.pk))
    review, key = start_review(final, author, learners[1])
    client, api = create_signed_in_client(learners[1]), ApiTestClient(learners[1])

    assert "without the draft" in get_response_text(author_page)
    assert author.name not in get_response_text(client.get(build_url("review-comparison", review.token, key)))
    assert api("GET", f"mine/reviews/{review.token}/comparison/{key}/")["draft"] is None
    assert client.get(build_url("review-earlier-file", review.token, key)).status_code == 404
    api.expect_error(404, "GET", f"mine/reviews/{review.token}/comparison/{key}/file/")
    assert ApiTestClient(instructor)("GET", f"report-versions/{version.pk}/comparison/")["draft"]["files"]


def test_staff_compare_on_a_page_that_does_not_name_the_author(assistant, author, final):
    version = submit_report(task=final, author=author, text=FINAL_TEXT, change_note="Tax, not ban.")
    client, url = create_signed_in_client(assistant), build_url("report-comparison", version.pk)

    assert url in client.get(build_url("report", final.pk, author.pk)).text
    page = client.get(url).text
    assert "<del>ban</del>" in page and "Tax, not ban." in page
    assert author.name not in page


def test_ordinary_task_has_no_comparison(course, instructor, learners, author):
    task = make_task(course)
    version = submit_report(task=task, author=author, text="Text")
    review, key = start_review(task, author, learners[1])
    client = create_signed_in_client(learners[1])

    assert "comparison" not in client.get(build_url("review", review.token)).text
    assert client.get(build_url("review-comparison", review.token, key)).status_code == 404
    ApiTestClient(instructor).expect_error(404, "GET", f"report-versions/{version.pk}/comparison/")


def test_query_counts_do_not_grow_with_the_class(course, instructor, learners, author, draft, final):
    submit_report(task=final, author=author, text=FINAL_TEXT)
    review, key = start_review(final, author, learners[1])
    requests = [
        (create_signed_in_client(author), build_url("my-report", final.pk)),
        (create_signed_in_client(learners[1]), build_url("review-comparison", review.token, key)),
    ]

    def count_queries():
        mark_and_release(instructor, draft)
        with CaptureQueriesContext(connection) as queries:
            assert all(client.get(url).status_code == 200 for client, url in requests)
        return len(queries)

    query_count = count_queries()
    for learner in make_learners(course, 5):
        make_report(draft, learner)
        make_review(draft, author=author, rater=learner, score=3, comment="More.")
    assert count_queries() == query_count


def test_note_is_exported_and_erased(instructor, author, final):
    version = submit_report(task=final, author=author, text=FINAL_TEXT, change_note="Tax, not ban.")
    subject, archive = DataSubject.from_member(author), io.BytesIO()

    export_personal_data(subject, output_file=archive, actor=instructor.user)
    erase_personal_data(subject, actor=instructor.user)

    assert b"Tax, not ban." in ZipFile(archive).read("data.json")
    assert ReportVersion.objects.get(pk=version.pk).change_note == ""
    page = create_signed_in_client(instructor).get(build_url("report-comparison", version.pk))
    assert "no draft to compare" in get_response_text(page)
