from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from assessment.models import Report, Task
from assessment.services.appeals import answer_appeal, create_appeal
from assessment.services.moderation import reopen_review
from assessment.services.reports import submit_report
from assessment.services.reviews import save_review_draft, submit_review
from tests.support.factories import (
    get_time_in_hours,
    make_assigned_review,
    make_rated_task,
    make_report,
    make_task,
)
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form
from tests.support.results import mark_and_release


@pytest.fixture
def review(course, learners):
    review = make_assigned_review(course, learners[0], learners[1])
    make_report(review.task, review.rater)
    return review


def load_review_form(client, review):
    return load_form(client, build_url("review", review.token), containing="data-autosave")


def post_draft(client, form, comment, **values):
    return replace(form, action=f"{form.action}draft/").submit(client, comment=comment, **values)


def test_an_old_tab_cannot_erase_a_newer_draft(review):
    client = create_signed_in_client(review.rater)
    phone_form, laptop_form = load_review_form(client, review), load_review_form(client, review)
    assert post_draft(client, laptop_form, "Long text <from> the laptop").status_code == 200
    response = post_draft(client, phone_form, "Short")
    assert response.status_code == 409 and "Long text &lt;from&gt; the laptop" in response.json()["html"]

    response = phone_form.submit(client, comment="Short", **{"level-0": 3})
    assert "Long text &lt;from&gt; the laptop" in response.text and "Short" in response.text
    review.refresh_from_db()
    assert (review.revision, review.draft["comment"]) == (0, "Long text <from> the laptop")

    parse_form(response, containing="data-autosave").submit(client)
    review.refresh_from_db()
    assert (review.revision, review.comment) == (1, "Short")


def test_a_form_whose_autosave_response_was_lost_can_still_save_and_submit(review):
    client = create_signed_in_client(review.rater)
    form = load_review_form(client, review)
    assert [post_draft(client, form, text).status_code for text in ("One", "One two")] == [200, 200]
    assert form.submit(client, comment="One two three", **{"level-0": 3}).status_code == 302


def test_a_refusal_for_another_cause_does_not_rebase_a_stale_review(review):
    client = create_signed_in_client(review.rater)
    form = load_review_form(client, review)
    save_review_draft(review=review, levels=[2], comment="Newer")
    form = parse_form(form.submit(client, comment="x" * 10_001), containing="data-autosave")
    assert "another window" in form.submit(client, comment="Older", **{"level-0": 3}).text


def test_resubmitting_an_unchanged_review_from_an_old_tab_keeps_the_newer_draft(review):
    submit_review(review=review, levels=[3], comment="First")
    client = create_signed_in_client(review.rater)
    form = load_review_form(client, review)
    save_review_draft(review=review, levels=[4], comment="Second thoughts")
    assert "Second thoughts" in form.submit(client).text
    review.refresh_from_db()
    assert review.draft["comment"] == "Second thoughts"


def test_a_refusal_for_another_cause_does_not_rebase_a_stale_report(course, learners):
    task, client = make_task(course), create_signed_in_client(learners[0])
    form = load_form(client, build_url("my-report", task.pk), containing="replaces")
    submit_report(task=task, author=learners[0], text="Newer")
    form = parse_form(form.submit(client, text=""), containing="replaces")
    response = form.submit(client, text="Older")
    assert "another window" in response.text and "Newer" in response.text and "Older" in response.text
    assert parse_form(response, containing="replaces").submit(client).status_code == 302


@pytest.mark.parametrize("keeps_file", [True, False])
def test_a_late_report_is_not_submitted_without_its_file_by_accident(course, learners, keeps_file):
    task, client = make_task(course, Task.State.REVIEWING), create_signed_in_client(learners[0])
    form = load_form(client, build_url("my-report", task.pk), containing="replaces")
    response = form.submit(client, text=f"By {learners[0].name}", file=SimpleUploadedFile("a.txt", b"Data"))
    response = parse_form(response, containing="replaces").submit(client)
    assert "the file is missing" in response.text and not Report.objects.exists()
    choice = {"file": SimpleUploadedFile("a.txt", b"Data")} if keeps_file else {"without_file": "on"}
    parse_form(response, containing="replaces").submit(client, **choice)
    assert Report.objects.get().versions.get().files.exists() == keeps_file


def test_the_same_appeal_after_an_answer_is_stored_and_the_answer_is_announced(course, learners, instructor):
    task = make_rated_task(course, learners)
    mark_and_release(instructor, task)
    appeal = create_appeal(task=task, author=learners[0], text="Look again.")
    assert create_appeal(task=task, author=learners[0], text="Look again.") == appeal
    answer_appeal(appeal, answer="It stands.", actor=instructor.user)
    assert create_appeal(task=task, author=learners[0], text="Look again.") != appeal

    client = create_signed_in_client(learners[0])
    for path in build_url("home"), build_url("my-course", course.pk):
        assert "Staff answered your appeal" in get_response_text(client.get(path))
    assert "Staff answered" not in get_response_text(
        create_signed_in_client(learners[1]).get(build_url("home"))
    )
    appeal.report.appeals.filter(pk=appeal.pk).update(answered_at=timezone.now().replace(year=2020))
    assert "You are up to date" in get_response_text(client.get(build_url("home")))


def test_home_lists_unsubmitted_changes_and_a_reopened_review_until_they_are_submitted(review, instructor):
    def get_home_text():
        return get_response_text(create_signed_in_client(review.rater).get(build_url("home")))

    submit_review(review=review, levels=[3], comment="First")
    assert "You are up to date" in get_home_text()
    save_review_draft(review=review, levels=[4], comment="First")
    assert "Submit your changes" in get_home_text() and "up to date" not in get_home_text()
    submit_review(review=review, levels=[4], comment="First")
    assert "You are up to date" in get_home_text()
    reopen_review(review, until=get_time_in_hours(3), actor=instructor.user)
    assert "Staff reopened your review" in get_home_text()
    submit_review(review=review, levels=[4], comment="First", revision=review.revision)
    assert "You are up to date" in get_home_text()
