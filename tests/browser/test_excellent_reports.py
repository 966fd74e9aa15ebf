from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.checks import check_page
from tests.support.factories import make_rated_task
from tests.support.results import mark_and_release


def test_invited_report_reaches_the_class(open_page_as, course, instructor, learners):
    author, reader = learners[:2]
    task = make_rated_task(course, learners)
    mark_and_release(instructor, task)
    staff_page = open_page_as(instructor)
    staff_page.goto(reverse("excellent-reports", args=[task.pk]))
    staff_page.get_by_role("button", name=f"Invite {author.name}").click()
    expect(staff_page.get_by_text("No answer yet")).to_be_visible()
    check_page(staff_page)

    author_page = open_page_as(author)
    author_page.goto(reverse("home"))
    author_page.get_by_role("link", name="Read the invitation").click()
    author_page.get_by_label("Show my name").check()
    check_page(author_page)
    author_page.get_by_role("button", name="Share", exact=True).click()
    expect(author_page.get_by_role("button", name="Stop sharing")).to_be_visible()

    reader_page = open_page_as(reader)
    check_page(reader_page, reverse("my-task", args=[task.pk]))
    reader_page.get_by_role("link", name=f"Report by {author.name}").click()
    expect(reader_page.get_by_text("A report.")).to_be_visible()
