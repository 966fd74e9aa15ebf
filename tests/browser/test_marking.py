from django.urls import reverse

from assessment.models import Review
from assessment.services.staff_reviews import claim_report
from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.factories import make_rated_task, run_jobs
from tests.support.results import recompute_task_marks


def test_marking_a_suggested_report(open_page_as, course, instructor, assistant, learners):
    task = make_rated_task(course, learners, title="Argument essay")
    recompute_task_marks(task)
    page = open_page_as(instructor)
    check_page(page, reverse("marks", args=[task.pk]))
    click_and_navigate(page, "Mark reports")
    click_and_navigate(page, "Start marking")
    page.get_by_label("Excellent").check()
    with page.expect_response("**/draft/"):
        page.get_by_label("Comment", exact=True).fill("A clear argument.")
    assert Review.objects.get(rater=instructor).draft["comment"] == "A clear argument."
    click_and_navigate(page, "Save")
    run_jobs()
    page.reload()
    page.get_by_text("It shifted the class’s average by").wait_for()
    check_page(page)

    click_and_navigate(page, "Mark the next report")
    claim_report(task.reports.get(marking_claim__marker=instructor), marker=assistant, take_over=True)
    page.reload()
    check_page(page)
    click_and_navigate(page, "Skip")
    page.get_by_text("3 of 5").wait_for()
    check_page(page, reverse("marking", args=[task.pk]))
