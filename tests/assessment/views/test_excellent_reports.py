import io
import json
import zipfile

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from assessment.models import DisplayConsent, ExcellentReport
from assessment.selectors.excellent_reports import get_candidate_marks, get_excellent_reports_for_learner
from assessment.services import excellent_reports
from assessment.services.excellent_reports import (
    decline_consent,
    give_consent,
    invite_report,
    remove_excellent_report,
)
from assessment.services.moderation import override_points
from assessment.services.report_files import ReportUpload, prepare_report_file, store_report_files
from courses.exceptions import ActionError
from courses.models import Course, Mail
from courses.services.members import reinstate_member, withdraw_member
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.api import ApiTestClient
from tests.support.factories import make_learners, make_member, make_rated_task
from tests.support.files import make_pdf
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import mark_and_release


@pytest.fixture
def task(course, instructor, learners):
    task = make_rated_task(course, learners)
    mark_and_release(instructor, task)
    return task


@pytest.fixture
def author(learners):
    return learners[0]


@pytest.fixture
def reader(learners):
    return learners[1]


@pytest.fixture
def invitation(task, author, instructor):
    return invite_author(task, author, instructor)


def invite_author(task, author, instructor):
    return invite_report(task, report_id=task.reports.get(authors=author).pk, actor=instructor.user)


def get_page(person, route, *args):
    return create_signed_in_client(person).get(build_url(route, *args))


def test_invitation_to_withdrawal_through_the_pages(task, assistant, author, reader, settings):
    settings.MAIL_ENABLED = True
    assert build_url("excellent-reports", task.pk) in get_page(assistant, "marks", task.pk).text
    marks = [row.mark for row in get_page(assistant, "excellent-reports", task.pk).context["listing"].page]
    assert len(marks) == 8 and marks == sorted(marks, reverse=True)
    for _ in range(2):
        create_signed_in_client(assistant).post(
            build_url("excellent-report-invite", task.pk), {"report": task.reports.get(authors=author).pk}
        )
    token = ExcellentReport.objects.get().token
    url = build_url("excellent-report", token)
    assert task.course.audit_entries.get(message__code="excellent_report.invited").member == author
    assert url in Mail.objects.get(key__startswith="excellent", member=author).body
    author_client, reader_client = create_signed_in_client(author), create_signed_in_client(reader)
    task_url = build_url("my-task", task.pk)
    for path in build_url("home"), build_url("my-course", task.course_id), task_url:
        assert url in author_client.get(path).text and url not in reader_client.get(path).text
    assert reader_client.get(url).status_code == 404

    author_client.post(build_url("excellent-report-consent", token))
    assert url not in author_client.get(build_url("home")).text
    assert url in reader_client.get(task_url).text
    assert "A report." in reader_client.get(url).text
    assert all(author.name not in reader_client.get(path).text for path in (url, task_url))

    author_client.post(build_url("excellent-report-consent", token), {"show_name": "on"})
    assert all(f"Report by {author.name}" in reader_client.get(path).text for path in (url, task_url))

    Course.objects.update(archived_at=timezone.now())
    for _ in range(2):
        author_client.post(build_url("excellent-report-decline", token))
    assert reader_client.get(url).status_code == 404 and url not in reader_client.get(task_url).text


def test_class_gets_only_the_cleaned_copy_of_the_invited_version(
    invitation, author, reader, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path
    version = invitation.version
    file, contents_by_name = prepare_report_file(ReportUpload("Quennell.pdf", make_pdf("Quennell")), author)
    with store_report_files(contents_by_name, version=version):
        file.version, file.position = version, 1
        file.save()
    invitation.report.versions.update(change_note="As one rater asked")
    give_consent(invitation, author=author, show_name=False)
    invitation.report.versions.create(number=2, text="Never consented to.")
    page = get_page(reader, "excellent-report", invitation.token).text
    assert "A report." in page
    assert not any(text in page for text in ("Never consented", "Quennell", "As one rater asked"))
    file_url = build_url("excellent-report-file", invitation.token)
    content = create_signed_in_client(reader).get(file_url, {"original": 1}).getvalue()
    assert content == contents_by_name[file.cleaned.name] and b"Quennell" not in content
    decline_consent(invitation, author=author)
    assert create_signed_in_client(reader).get(file_url).status_code == 404


def test_team_report_needs_every_author_and_names_all_or_none(task, invitation, author, reader):
    teammate = make_member(task.course)
    give_consent(invitation, author=author, show_name=True)
    invitation.report.authorships.create(task=task, member=teammate)

    def get_shown_names():
        return [row.author_names for row in get_excellent_reports_for_learner(task, reader)]

    assert get_shown_names() == []
    give_consent(invitation, author=teammate, show_name=False)
    assert get_shown_names() == [[]]
    give_consent(invitation, author=teammate, show_name=True)
    assert get_shown_names() == [sorted([author.name, teammate.name])]
    decline_consent(invitation, author=author)
    assert get_shown_names() == []


def test_report_is_hidden_while_its_author_is_withdrawn(task, invitation, author, reader, instructor):
    give_consent(invitation, author=author, show_name=True)
    withdraw_member(author, actor=instructor.user)
    assert get_excellent_reports_for_learner(task, reader) == []
    assert not get_candidate_marks(task).filter(report=invitation.report).exists()
    assert "Left the course" in get_page(instructor, "excellent-reports", task.pk).text
    reinstate_member(author, actor=instructor.user)
    assert len(get_excellent_reports_for_learner(task, reader)) == 1


def test_consent_does_not_survive_removal(task, invitation, author, reader, instructor):
    give_consent(invitation, author=author, show_name=False)
    for _ in range(2):
        remove_excellent_report(invitation, actor=instructor.user)
    assert task.course.audit_entries.filter(message__code="excellent_report.removed").count() == 1
    new_invitation = invite_author(task, author, instructor)
    with pytest.raises(ActionError, match="removed this invitation"):
        give_consent(invitation, author=author, show_name=False)
    with pytest.raises(ActionError, match="Only an author"):
        give_consent(new_invitation, author=reader, show_name=False)
    assert get_excellent_reports_for_learner(task, reader) == []
    decline_consent(new_invitation, author=author)
    with pytest.raises(IntegrityError), transaction.atomic():
        DisplayConsent.objects.update(show_name=True)


def test_refused_invitations(task, learners, instructor, monkeypatch):
    unreleased_task = make_rated_task(task.course, learners)
    with pytest.raises(ActionError, match="once this task's results are released"):
        invite_author(unreleased_task, learners[0], instructor)
    client, url = create_signed_in_client(instructor), build_url("excellent-report-invite", task.pk)
    for report_id in unreleased_task.reports.first().pk, "", "x", "9" * 30:
        assert client.post(url, {"report": report_id}).status_code == 302
    assert not ExcellentReport.objects.exists()
    monkeypatch.setattr(excellent_reports, "MAX_EXCELLENT_REPORT_COUNT", 1)
    invite_author(task, learners[0], instructor)
    with pytest.raises(ActionError, match="at most 1"):
        invite_author(task, learners[1], instructor)


def test_author_is_warned_of_their_name_in_the_report(invitation, author):
    invitation.report.versions.update(text=f"By {author.email}")
    assert "may tell readers who you are" in get_response_text(
        get_page(author, "excellent-report", invitation.token)
    )


def test_api(task, api, instructor, author, reader):
    override_points(task, author=author, points=0, reason="Copied", actor=instructor.user)
    mark_and_release(instructor, task)
    candidates = api.get_results(f"tasks/{task.pk}/excellent-reports/candidates/")
    (candidate,) = (row for row in candidates if row["is_overridden"])
    assert [row["id"] for row in candidate["authors"]] == [author.pk]
    token = api("POST", f"tasks/{task.pk}/excellent-reports/", report=candidate["report"])["token"]
    author_api, reader_api, path = (
        ApiTestClient(author),
        ApiTestClient(reader),
        f"mine/excellent-reports/{token}/",
    )
    list_path = f"tasks/{task.pk}/mine/excellent-reports/"
    assert [row["own_consent"] for row in author_api.get_results(list_path)] == ["pending"]
    assert reader_api.get_results(list_path) == []
    assert author_api("POST", f"{path}consent/")["own_consent"] == "anonymous"
    shown = reader_api("GET", path)
    assert shown == {
        "token": token,
        "label": shown["label"],
        "is_shown": True,
        "author_names": [],
        "own_consent": None,
        "text": "A report.",
        "files": [],
    }
    assert not author_api("POST", f"{path}decline/")["is_shown"]
    (row,) = api.get_results(f"tasks/{task.pk}/excellent-reports/")
    assert (row["is_shown"], row["consents"][0]["status"]) == (False, "declined")
    api("DELETE", f"excellent-reports/{token}/")
    author_api.expect_error(404, "POST", f"{path}consent/")


def test_consent_is_exported_and_erased(invitation, author, instructor):
    give_consent(invitation, author=author, show_name=True)
    subject, output_file = DataSubject.from_member(author), io.BytesIO()
    export_personal_data(subject, output_file=output_file, actor=instructor.user)
    (task_data,) = json.loads(zipfile.ZipFile(output_file).read("data.json"))["courses"][0]["tasks"]
    assert task_data["excellent_report"]["consent"]["show_name"] is True
    erase_personal_data(subject, actor=instructor.user)
    assert not ExcellentReport.objects.exists() and not DisplayConsent.objects.exists()


def test_query_counts_do_not_grow(course, instructor):
    def count_queries(learner_count, invitation_count):
        learners = make_learners(course, learner_count)
        task = make_rated_task(course, learners)
        mark_and_release(instructor, task)
        for author in learners[1 : 1 + invitation_count]:
            give_consent(invite_author(task, author, instructor), author=author, show_name=True)
        client = create_signed_in_client(instructor)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(build_url("excellent-reports", task.pk)).status_code == 200
            assert len(get_excellent_reports_for_learner(task, learners[0])) == invitation_count
        return len(queries)

    assert count_queries(5, 1) == count_queries(12, 4)
