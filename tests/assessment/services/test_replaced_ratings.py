"""Ratings that were made on a report version that its author has since replaced."""

import pytest
from django.urls import reverse

from assessment.selectors.marks import get_released_mark
from assessment.selectors.moderation import get_undecided_ratings
from assessment.services.moderation import keep_rating, void_review
from courses.exceptions import ActionError
from tests.support.api import ApiTestClient
from tests.support.pages import create_signed_in_client, load_form
from tests.support.results import release_all_marks


@pytest.fixture
def report(task, learners):
    return task.reports.get(authors=learners[0])


@pytest.fixture
def replaced_ratings(task, report):
    """Two of the report's three ratings are of version 1."""
    first_version, reviews = (
        report.versions.get(),
        task.reviews.filter(report__authors=report.author).order_by("pk"),
    )
    reviews.update(version=report.versions.create(number=2, text="The right file."))
    reviews.exclude(pk=reviews.last().pk).update(version=first_version)
    return list(reviews[:2])


def test_a_release_waits_until_each_rating_is_kept_or_voided(task, report, replaced_ratings, instructor):
    kept, voided = replaced_ratings
    client, review_url = create_signed_in_client(instructor), reverse("staff-review", args=[kept.pk])
    page = client.get(reverse("marks", args=[task.pk])).text
    assert review_url in page and "Release marks" not in page
    with pytest.raises(ActionError, match="2 ratings are of report versions that were replaced"):
        release_all_marks(instructor)
    load_form(client, review_url, containing="Keep the rating").submit(client)
    with pytest.raises(ActionError, match="1 rating is of a report version"):
        release_all_marks(instructor)
    void_review(voided, reason="Wrong file", actor=instructor.user)
    release_all_marks(instructor)
    review_ids = {rating[0] for rating in get_released_mark(task, report.author).report_mark.ratings}
    assert kept.pk in review_ids and voided.pk not in review_ids


def test_staff_see_the_version_that_each_rating_was_made_on(task, report, replaced_ratings, assistant):
    client = create_signed_in_client(assistant)
    page = client.get(reverse("report", args=[task.pk, report.author.pk])).text
    assert "The right file." in page and page.count("1, replaced") == 2
    page = client.get(reverse("staff-review", args=[replaced_ratings[0].pk])).text
    assert "A report." in page and "The right file." not in page


def test_a_further_replacement_needs_a_new_decision(task, report, replaced_ratings, instructor):
    for review in replaced_ratings:
        keep_rating(review, actor=instructor.user)
    assert not get_undecided_ratings(task).exists()
    report.versions.create(number=3, text="Another file.")
    assert get_undecided_ratings(task).count() == 3


def test_the_api_lists_and_keeps_undecided_ratings(task, replaced_ratings, assistant):
    api, path = ApiTestClient(assistant), f"tasks/{task.pk}/reviews/"
    first_id, second_id = (row["id"] for row in api.get_results(path, undecided=True))
    assert api("POST", f"reviews/{first_id}/keep/")["report_version"]["text"] == "A report."
    assert [row["id"] for row in api.get_results(path, undecided=True)] == [second_id]
