from django.urls import reverse
from playwright.sync_api import expect

from assessment.models import Review
from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.factories import add_rubric, make_task


def test_staff_add_an_exemplar_and_a_learner_compares(open_page_as, course, instructor, learners):
    task = make_task(course, requires_exemplars=True)
    add_rubric(task)
    staff_page = open_page_as(instructor)
    staff_page.goto(reverse("exemplar-create", args=[task.pk]))
    staff_page.get_by_label("Title").fill("Sample A")
    staff_page.get_by_label("Text", exact=True).fill(
        "Cities should price their roads, because space is scarce."
    )
    for level in "Sound", "Absent":
        staff_page.get_by_role("radio", name=level).check()
    staff_page.get_by_label("Your reason: Argument").fill("The claim is clear, but no objection is answered.")
    check_page(staff_page)
    click_and_navigate(staff_page, "Save")

    page = open_page_as(learners[0])
    check_page(page, reverse("my-task", args=[task.pk]))
    click_and_navigate(page, "Sample A")
    with page.expect_response(lambda response: response.url.endswith("/draft/") and response.ok):
        for level in "Strong", "Absent":
            page.get_by_role("radio", name=level).check()
    click_and_navigate(page, "Submit and compare")
    expect(page.get_by_text("no objection is answered")).to_be_visible()
    check_page(page)
    assert Review.objects.get().revision == 1
    check_page(staff_page, reverse("exemplars", args=[task.pk]))
    expect(staff_page.get_by_text("1 first attempt")).to_be_visible()
