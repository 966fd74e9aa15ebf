from django.urls import reverse
from playwright.sync_api import expect

from assessment.models import ReportMark
from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.criteria import add_submitted_review, make_criterion_task
from tests.support.results import mark_and_release


def test_results_by_criterion_for_staff_and_learners(open_page_as, course, learners, instructor):
    values = {
        (0, 1): [
            (3, "The second section answers the obvious objection well."),
            1,
            "Cut the opening.",
            "Clear.",
        ],
        (0, 2): [2, (2, "Give page numbers for the quotations.")],
        (0, 3): [3, 2],
    }
    values |= {(author, 0): [1, 2] for author in (1, 2, 3)} | {(author, 4): [3, 2] for author in (1, 2, 3)}
    task = make_criterion_task(course, learners, values, title="Argument essay")
    mark_and_release(instructor, task)
    author, answers = learners[0], [(2, "State the claim in the first paragraph."), 2, None]
    revision = add_submitted_review(
        task, author=author, rater=instructor, purpose="staff", score=3, answers=answers
    )
    ReportMark.objects.filter(report__authors=author).update(staff_revision=revision, staff_score=3)
    add_submitted_review(task, author=author, rater=author, purpose="self", score=5, answers=[3, 3, None])

    page = open_page_as(instructor)
    check_page(page, reverse("task-criteria", args=[task.pk]))
    page.goto(reverse("rater-note", args=[task.pk, author.pk]))
    page.get_by_label("Note", exact=True).fill("Say what would raise each level.")
    click_and_navigate(page, "Save note")
    check_page(page)

    page = open_page_as(author)
    page.goto(reverse("my-task", args=[task.pk]))
    expect(page.get_by_text("Say what would raise each level.")).to_be_visible()
    expect(page.get_by_text("Their average")).to_be_hidden()
    page.get_by_text("How was this calculated?").press("Enter")
    expect(page.get_by_text("Their average")).to_be_visible()
    check_page(page)
