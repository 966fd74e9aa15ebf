"""Severity in points, reliability, agreement and grade boundaries, on the pages and in the API."""

import pytest
from django.urls import reverse

from assessment.models import AnalysisRun, Estimate, Review
from assessment.services.moderation import set_staff_mark
from tests.support.api import ApiTestClient
from tests.support.pages import create_signed_in_client
from tests.support.results import get_marks_by_member


def test_the_severity_shown_is_the_correction_in_the_marks(course, task, instructor):
    raters = {
        row["member"]["id"]: row
        for row in ApiTestClient(instructor).get_results(f"courses/{course.pk}/raters/")
    }
    rater_id_by_review = dict(Review.objects.values_list("pk", "rater"))
    ratings = [
        rating
        for mark in get_marks_by_member(task).values()
        if 2 < mark.report_mark.mean < 4
        for rating in mark.report_mark.ratings
    ]
    assert ratings
    for review_id, score, corrected, _weight in ratings:
        rater = raters[rater_id_by_review[review_id]]
        assert rater["severity_scale"] == [1, 5]
        assert corrected == pytest.approx(min(max(score + rater["severity_points"], 1), 5), abs=1e-5)
    page = create_signed_in_client(instructor).get(reverse("rater", args=[rater["member"]["id"]]))
    assert f"Correction</dt><dd>{rater['severity_points']:z.2f}" in page.text


def test_a_collusion_ring_links_its_members(course, task, learners, instructor):
    AnalysisRun.objects.update(collusion_rings=[[learners[0].pk, learners[1].pk]])
    client = create_signed_in_client(instructor)
    assert client.get(reverse("raters", args=[course.pk])).context["rings"] == [learners[:2]]
    page = client.get(reverse("rater", args=[learners[0].pk])).text
    assert "May be colluding with" in page and reverse("rater", args=[learners[1].pk]) in page
    assert "May be colluding with" not in client.get(reverse("rater", args=[learners[2].pk])).text


def test_reliability_and_agreement_follow_the_staff_marks(task, learners, instructor):
    for learner, score in zip(learners, (1, 3, 5), strict=False):
        set_staff_mark(task, author=learner, score=score, actor=instructor.user)
    get_marks_by_member(task)
    statistics = ApiTestClient(instructor)("GET", f"tasks/{task.pk}/marksheet/")["statistics"]
    assert statistics["staff_count"] == 3 and 0 < statistics["reliability"] < 1
    for name in "marks", "moderation":
        text = create_signed_in_client(instructor).get(reverse(name, args=[task.pk])).text
        assert f"Reliability is <strong>{statistics['reliability']:.2f}" in text
        assert f"staff differ by <strong>{statistics['staff_mean_difference']:+.2f}" in text


def test_an_analysis_run_from_before_these_statistics_is_shown_without_them(course, task, instructor):
    AnalysisRun.objects.update(task_statistics={}, summary={"marks": {}})
    Estimate.objects.update(severity_points=None, severity_points_se=None)
    text = create_signed_in_client(instructor).get(reverse("raters", args=[course.pk])).text
    assert "from an earlier version" in text and "Correction" not in text
    assert ApiTestClient(instructor)("GET", f"tasks/{task.pk}/marksheet/")["statistics"] is None


def test_boundaries_order_the_queue_on_the_page_and_in_the_api(task, instructor):
    rows = ApiTestClient(instructor).get_results(f"tasks/{task.pk}/marks/?to_check=true&boundaries=3")
    probabilities = [row["crossing_probability"] for row in rows]
    assert probabilities == sorted(probabilities, reverse=True) and probabilities[0] > probabilities[-1]
    client, queue = create_signed_in_client(instructor), [row["member"]["id"] for row in rows]
    page = client.get(reverse("moderation", args=[task.pk]), {"boundaries": "3"})
    assert [mark.member_id for mark in page.context["listing"].page] == queue
    first_url = reverse("report", args=[task.pk, queue[0]], query={"boundaries": "3"})
    assert first_url in page.text
    expected_url = reverse("report", args=[task.pk, queue[1]], query={"boundaries": "3", "skipped": queue[0]})
    assert client.get(first_url).context["skip_url"] == expected_url


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("60", "must be above 1 and at most 5"),
        ("nan", "must be above 1"),
        ("2,5", "numbers separated by spaces"),
    ],
)
def test_invalid_boundaries_are_explained(task, instructor, text, message):
    page = create_signed_in_client(instructor).get(
        reverse("moderation", args=[task.pk]), {"boundaries": text}
    )
    assert message in page.text and page.context["boundaries"] == []
    assert message in str(
        ApiTestClient(instructor).expect_error(400, "GET", f"tasks/{task.pk}/marks/?boundaries={text}")
    )
