from playwright.sync_api import expect

from assessment.models import Task
from tests.browser.checks import check_page
from tests.support.factories import make_report, make_review, make_task
from tests.support.pages import build_url
from tests.support.results import mark_and_release

DRAFT_TEXT = "Cities should ban cars from their centres, because traffic is bad.\n\n私は猫が好きです。"
FINAL_TEXT = (
    "Cities should charge cars to enter their centres, because traffic harms health.\n\n私は犬が好きです。"
)


def test_author_revises_a_draft_and_compares_the_versions(open_page_as, course, instructor, learners):
    draft = make_task(course, Task.State.CLOSED, title="First draft", is_graded=False)
    make_report(draft, learners[0], DRAFT_TEXT)
    make_review(draft, author=learners[0], rater=learners[1], score=2, comment="A ban is too blunt.")
    make_review(draft, author=learners[0], rater=learners[2], score=4, comment="Say why traffic is bad.")
    mark_and_release(instructor, draft)
    final = make_task(course, title="Final essay", revises=draft)
    page = open_page_as(learners[0])

    check_page(page, build_url("my-report", final.pk))
    expect(page.get_by_text("A ban is too blunt.")).to_be_visible()
    page.wait_for_selector("form[data-ready]")
    page.get_by_label("Text", exact=True).fill(FINAL_TEXT)
    page.get_by_label("What did you change?").fill("A charge instead of a ban.")
    page.wait_for_selector("[data-state=stored-locally]")
    page.reload()
    expect(page.get_by_label("What did you change?")).to_have_value("A charge instead of a ban.")
    page.locator("form[data-ready] button.btn-primary").click()

    check_page(page, page.get_by_role("link", name="Compare with the draft").get_attribute("href"))
    expect(page.locator(".text-diff ins").last).to_have_text("犬")
    expect(page.get_by_text("A charge instead of a ban.")).to_be_visible()
