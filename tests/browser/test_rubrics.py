from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.factories import make_task
from tests.support.rubrics import get_criteria_without_ids

PASTED_TABLE = """Criterion\tExcellent (4)\tGood (3)\tFair (2)\tWeak (1)\tMissing (0)
Thesis\tA clear, arguable claim that the whole essay supports\tA clear claim\tA vague claim\tA topic\tNone
Sources\tAll claims are cited\tMost are cited\tSome are cited\tFew are cited\tNone
What would you change first?"""


def test_an_instructor_imports_a_rubric_and_edits_it_by_keyboard(course, instructor, open_page_as):
    task, page = make_task(course, title="First essay"), open_page_as(instructor)
    make_task(course, title="Lab report")
    check_page(page, reverse("rubric-sources", args=[task.pk]))
    check_page(page, reverse("rubric-import", args=[task.pk]))
    page.get_by_label("Or paste the table").fill(PASTED_TABLE)
    click_and_navigate(page, "Open in the editor")

    page.get_by_label("Weight").first.fill("3")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Worth 12 pts (75%)")).to_be_visible()
    page.get_by_role("button", name="Move criterion 1 down").press("Enter")
    expect(page.get_by_role("button", name="Move criterion 2 down")).to_be_focused()
    check_page(page)
    click_and_navigate(page, "Save the rubric")
    criteria = get_criteria_without_ids(task)
    assert [(row.title, row.weight) for row in criteria[:2]] == [("Sources", 1), ("Thesis", 3)]
    assert page.errors == []
