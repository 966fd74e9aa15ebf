"""A report is replaced under an extension after its reviews began."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from assessment.anonymization.tokens import compute_report_label
from assessment.selectors.reviews import get_ratings_of_replaced_versions
from assessment.services.accommodations import set_extension
from assessment.services.moderation import reopen_review
from assessment.services.report_files import ReportUpload
from assessment.services.reports import submit_report
from assessment.services.reviews import save_review_draft, submit_review
from assessment.services.task_states import close_task
from courses.models import Mail
from tests.support.factories import make_review, make_task
from tests.support.pages import create_signed_in_client, load_form, parse_form


@pytest.fixture
def review(course, learners, settings):
    settings.MAIL_ENABLED = True
    task, author = make_task(course, "reviewing"), learners[0]
    submit_by = timezone.now() + timedelta(days=1)
    set_extension(task=task, member=author, submit_by=submit_by, review_by=None, actor=None)
    submit_report(task=task, author=author, upload=ReportUpload("notes.txt", b"Shopping list"))
    return make_review(task, author=author, rater=learners[1])


def replace_report(review):
    submit_report(
        task=review.task, author=review.report.author, upload=ReportUpload("essay.txt", b"The real essay")
    )


def load_page(review):
    return create_signed_in_client(review.rater).get(reverse("review", args=[review.token]))


def download_shown_file(review):
    return (
        create_signed_in_client(review.rater).get(load_page(review).context["report"].files[0].url).getvalue()
    )


@pytest.mark.parametrize("write", [save_review_draft, submit_review])
def test_the_rater_is_asked_to_review_the_new_version(review, write):
    write(review=review, levels=[1], comment="This is a shopping list.")
    replace_report(review)
    client, label = create_signed_in_client(review.rater), compute_report_label(review.token)
    assert f"Report {label} was replaced: review the new version" in client.get(reverse("home")).text
    mail = Mail.objects.get(subject__contains="was replaced")
    assert mail.member == review.rater
    assert label in mail.body
    assert review.report.author.name not in mail.body
    assert download_shown_file(review) == b"The real essay"
    form = load_form(client, reverse("review", args=[review.token]), containing="Submit for the new version")
    assert form.fields["comment"][0].strip() == "This is a shopping list."
    form.submit(client, **{"level-0": 5})
    review.refresh_from_db()
    assert (review.score, review.version.number) == (5, 2)
    assert "was replaced" not in client.get(reverse("home")).text


def test_a_rating_stays_on_its_version_until_it_is_submitted_for_the_new_one(review):
    submit_review(review=review, levels=[3], comment="Fair.")
    replace_report(review)
    save_review_draft(
        review=review, levels=[4], comment="Better.", report_key=load_page(review).context["report"].key
    )
    submit_review(review=review, levels=[3], comment="Fair.")
    assert list(get_ratings_of_replaced_versions(review.task)) == [review]
    client = create_signed_in_client(review.rater)
    form = load_form(client, reverse("review", args=[review.token]), containing="new version")
    for _ in range(2):
        form.submit(client, comment="Fair.", **{"level-0": 3})
    assert not get_ratings_of_replaced_versions(review.task)
    assert review.revisions.count() == 2


def test_a_form_opened_before_the_replacement_is_stored_for_the_old_version(review):
    client = create_signed_in_client(review.rater)
    form = load_form(client, reverse("review", args=[review.token]), containing="Submit review")
    replace_report(review)
    receipt = form.submit(client, follow=True, comment="Wrong file.", **{"level-0": 1})
    assert "your review is of the earlier version" in receipt.text
    assert [
        (rating.comment, rating.version.number) for rating in get_ratings_of_replaced_versions(review.task)
    ] == [("Wrong file.", 1)]


def test_a_refused_form_shows_the_new_version_and_keeps_the_text(review):
    client = create_signed_in_client(review.rater)
    form = load_form(client, reverse("review", args=[review.token]), containing="Submit review")
    replace_report(review)
    response = form.submit(client, comment="No stars yet.")
    assert "The author has replaced this report" in response.text
    assert parse_form(response, containing="new version").fields["comment"][0].strip() == "No stars yet."


def test_a_closed_review_shows_the_rated_file_and_a_reopened_one_the_new_file(review, instructor):
    submit_review(review=review, levels=[1])
    replace_report(review)
    close_task(task=review.task, actor=None)
    assert download_shown_file(review) == b"Shopping list"
    assert "was replaced" not in create_signed_in_client(review.rater).get(reverse("home")).text
    reopen_review(review, until=timezone.now() + timedelta(days=1), actor=instructor.user)
    assert download_shown_file(review) == b"The real essay"
