"""A whole course through the browser alone, on each real stack with its own workers."""

import re
from pathlib import Path
from statistics import mean

import pytest
from playwright.sync_api import expect

from tests.browser.actions import click_and_navigate, download_rows, fill_account_form, wait_for_jobs
from tests.browser.checks import PHONE_VIEWPORT, check_page
from tests.support.factories import PASSWORD
from tests.support.servers import EmbeddedServer
from tests.support.stack import ProductionStack

expect.set_options(timeout=60_000)

ROSTER_PATH = Path(__file__).parents[1] / "courses/rosters/canvas-gradebook.csv"
PASTED_ROSTER = "name,email,student id\nIngrid Holm,iholm@example.edu,0007\nTomás Reis,treis@example.edu,0008"
TASK_TITLES = "Essay", "Lab report", "Proposal"
# Each learner's true score, and the stars that a rater subtracts from every score.
TRUE_SCORES = {
    "jgarcia": 5,
    "zmuller": 4,
    "soconnor": 4,
    "aokafor": 3,
    "pvanderberg": 3,
    "xwang": 3,
    "treis": 3,
    "iholm": 2,
}
RATER_SEVERITIES = {"xwang": 1}
LEVEL_LABELS = "−2 Bad", "−1 Poor", "0 Fair", "+1 Good", "+2 Excellent"


@pytest.fixture(params=["embedded", "production"])
def site(request, tmp_path):
    """The URL of a new site, and the link that creates its first admin."""
    if request.param == "embedded":
        with EmbeddedServer(tmp_path) as server:
            yield server.url, server.admin_link
    else:
        with ProductionStack() as stack:
            yield stack.url, re.search(r"http\S+/first-admin/\S+", stack.migration_output)[0]


def get_login(row):
    return row["email"].split("@")[0]


def set_up_course(instructor_page):
    click_and_navigate(instructor_page, "New course")
    instructor_page.get_by_label("Title").fill("Writing 101")
    click_and_navigate(instructor_page, "Create the course")
    for label, input_method in ("Or choose a file", "set_input_files"), ("Paste a list", "fill"):
        click_and_navigate(instructor_page, "People")
        click_and_navigate(instructor_page, "Add learners")
        getattr(instructor_page.get_by_label(label), input_method)(
            PASTED_ROSTER if input_method == "fill" else ROSTER_PATH
        )
        click_and_navigate(instructor_page, "Preview")
        click_and_navigate(instructor_page, "Import")
    return download_rows(instructor_page, "Download the links")


def accept_invitation(page, link):
    page.goto(link)
    page.get_by_label("Choose a password").fill(PASSWORD)
    click_and_navigate(page, "Create my account and join")
    return page


def open_task_tab(instructor_page, title, tab="Overview"):
    click_and_navigate(instructor_page, "Tasks")
    click_and_navigate(instructor_page, title)
    click_and_navigate(instructor_page, tab)
    wait_for_jobs(instructor_page)


def create_task(instructor_page, title):
    click_and_navigate(instructor_page, "Tasks")
    click_and_navigate(instructor_page, "New task")
    instructor_page.get_by_label("Title").fill(title)
    click_and_navigate(instructor_page, "Create the task")


def submit_reports(learner_pages, logins):
    for login in logins:
        page = learner_pages[login]
        page.goto("/")
        click_and_navigate(page, "Hand in")
        page.get_by_label("Text").fill(f"This work deserves {TRUE_SCORES[login]} stars.")
        click_and_navigate(page, "Hand in report")
        expect(page.get_by_text("Receipt")).to_be_visible()


def start_reviewing(instructor_page, title):
    open_task_tab(instructor_page, title, "Groups")
    click_and_navigate(instructor_page, "Publish")
    click_and_navigate(instructor_page, "Overview")
    click_and_navigate(instructor_page, "Start reviewing now")
    open_task_tab(instructor_page, title, "Groups")


def submit_all_reviews(learner_pages, logins):
    """Submit every assigned review. Return (login, HTML) for each review page."""
    review_pages = []
    for login in logins:
        page = learner_pages[login]
        page.goto("/")
        click_and_navigate(page, "Start reviewing")
        while True:
            review_pages.append((login, page.content()))
            true_score = int(re.search(r"deserves (\d) stars", review_pages[-1][1])[1])
            page.get_by_role("button", name="Review", exact=True).click()
            page.get_by_role(
                "radio", name=LEVEL_LABELS[true_score - RATER_SEVERITIES.get(login, 0) - 1]
            ).check()
            page.get_by_label("Comment").fill("The argument is easy to follow.")
            click_and_navigate(page, "Submit review")
            if not page.get_by_role("link", name="Next report").count():
                break
            click_and_navigate(page, "Next report")
    return review_pages


def close_task(instructor_page, title):
    open_task_tab(instructor_page, title)
    click_and_navigate(instructor_page, "Close now")


def release_marks(instructor_page, title, *, is_first=True):
    open_task_tab(instructor_page, title, "Marks")
    if is_first:
        instructor_page.get_by_label("Release without staff marks").check()
    click_and_navigate(instructor_page, "Release marks")


def open_result_page(page, title):
    page.goto("/")
    click_and_navigate(page, "Writing 101")
    click_and_navigate(page, title)


def test_three_tasks_from_a_roster_to_a_gradebook(site, new_page):
    url, admin_link = site
    instructor_page = new_page(url)
    instructor_page.goto(admin_link)
    fill_account_form(instructor_page, "Ada Byron", "ada@example.edu")
    click_and_navigate(instructor_page, "Create the account")
    invitation_rows = set_up_course(instructor_page)
    names = {get_login(row): row["name"] for row in invitation_rows}
    learner_pages = {
        get_login(row): accept_invitation(new_page(url, PHONE_VIEWPORT), row["link"])
        for row in invitation_rows
    }
    assert set(learner_pages) == set(TRUE_SCORES)
    first, second, third = TASK_TITLES
    for title in TASK_TITLES:
        create_task(instructor_page, title)

    # The first task is allocated at random, and everyone does their part.
    open_task_tab(instructor_page, first)
    click_and_navigate(instructor_page, "Open the task")
    click_and_navigate(instructor_page, "Form groups")
    wait_for_jobs(instructor_page)
    expect(instructor_page.get_by_text("best possible")).to_have_count(0)
    submit_reports(learner_pages, TRUE_SCORES)
    start_reviewing(instructor_page, first)
    review_pages = submit_all_reviews(learner_pages, TRUE_SCORES)
    assert len(review_pages) == len(TRUE_SCORES) * (3 + 2)
    for rater, html in review_pages:
        assert not [peer for peer in TRUE_SCORES if peer != rater and (peer in html or names[peer] in html)]
    close_task(instructor_page, first)
    open_task_tab(instructor_page, first, "Marks")
    check_page(instructor_page)
    open_result_page(learner_pages["jgarcia"], first)
    expect(learner_pages["jgarcia"].get_by_text("Your result will appear here")).to_be_visible()
    release_marks(instructor_page, first)
    learner_pages["jgarcia"].reload()
    expect(learner_pages["jgarcia"].get_by_text("easy to follow")).to_have_count(5)
    check_page(learner_pages["jgarcia"])
    click_and_navigate(instructor_page, "Raters")
    check_page(instructor_page)
    click_and_navigate(instructor_page, "Severity")
    by_severity = (
        instructor_page.get_by_role("region", name="Raters").get_by_role("rowheader").all_inner_texts()
    )
    assert names["xwang"] in (by_severity[0], by_severity[-1])

    # The second is allocated automatically. One learner is late, one skips reviews, one withdraws.
    open_task_tab(instructor_page, second, "Groups")
    expect(instructor_page.get_by_text("best possible")).to_be_visible()
    check_page(instructor_page)
    click_and_navigate(instructor_page, "Overview")
    click_and_navigate(instructor_page, "Open the task")
    submit_reports(learner_pages, TRUE_SCORES.keys() - {"iholm"})
    start_reviewing(instructor_page, second)
    click_and_navigate(instructor_page, "People")
    click_and_navigate(instructor_page, names["treis"])
    click_and_navigate(instructor_page, "Withdraw")
    remaining_logins = TRUE_SCORES.keys() - {"treis"}
    submit_reports(learner_pages, ["iholm"])
    open_task_tab(instructor_page, second, "Groups")
    submit_all_reviews(learner_pages, remaining_logins - {"pvanderberg"})
    click_and_navigate(instructor_page, "Progress")
    check_page(instructor_page)
    close_task(instructor_page, second)
    release_marks(instructor_page, second)

    # An appeal changes one mark.
    appellant_page = learner_pages["iholm"]
    open_result_page(appellant_page, second)
    appellant_page.get_by_text("Ask staff to look at this result").click()
    appellant_page.get_by_label("What should they look at").fill("My raters missed the appendix.")
    click_and_navigate(appellant_page, "Send appeal")
    click_and_navigate(instructor_page, "Appeals")
    click_and_navigate(instructor_page, names["iholm"])
    instructor_page.get_by_role("textbox").fill("Agreed, and changed.")
    appeal_url = instructor_page.url
    click_and_navigate(instructor_page, "Send the answer")
    instructor_page.goto(appeal_url)
    click_and_navigate(instructor_page, "Open the report and its ratings")
    instructor_page.get_by_text("Override the points").click()
    instructor_page.get_by_label("Points out of 100").fill("55")
    instructor_page.get_by_label("Reason").fill("The appendix counts.")
    click_and_navigate(instructor_page, "Override")
    release_marks(instructor_page, second, is_first=False)
    appellant_page.reload()
    for text in "Agreed, and changed.", "The appendix counts.":
        expect(appellant_page.get_by_text(text)).to_be_visible()

    # In the third task, one report is missing.
    open_task_tab(instructor_page, third)
    click_and_navigate(instructor_page, "Open the task")
    submit_reports(learner_pages, remaining_logins - {"soconnor"})
    start_reviewing(instructor_page, third)
    submit_all_reviews(learner_pages, remaining_logins)
    close_task(instructor_page, third)
    release_marks(instructor_page, third)

    click_and_navigate(instructor_page, "Ranking")
    check_page(instructor_page)
    ranking = {get_login(row): row for row in download_rows(instructor_page, "Download CSV")}
    assert set(ranking) == remaining_logins
    expected = {
        (login, title): 20 * TRUE_SCORES[login] for login in remaining_logins for title in TASK_TITLES
    }
    expected |= {("iholm", second): 55, ("soconnor", third): 0}
    for login, row in ranking.items():
        points = [float(row[f"{title}: points"]) for title in TASK_TITLES]
        assert points == pytest.approx([expected[login, title] for title in TASK_TITLES], abs=10)
        assert float(row["grade"]) == pytest.approx(mean(points), abs=0.01)
    assert (ranking["jgarcia"]["rank"], ranking["iholm"]["rank"]) == ("1", "7")
    assert float(ranking["iholm"][f"{second}: points"]) == 55
    assert ranking["soconnor"][f"{third}: status"] == "missing"
    assert int(ranking["pvanderberg"]["reviews_done"]) < int(ranking["pvanderberg"]["reviews_owed"])

    click_and_navigate(instructor_page, "Other exports")
    instructor_page.get_by_label("Title of the grade's column").fill("Peer grade")
    _, *gradebook = download_rows(instructor_page, "Make the gradebook file")
    assert {row["SIS User ID"]: float(row["Peer grade"]) for row in gradebook} == {
        row["student_id"]: float(row["grade"]) for row in ranking.values()
    }
    assert "0012345" in {row["SIS User ID"] for row in gradebook}
    assert [page.errors for page in (instructor_page, *learner_pages.values()) if page.errors] == []
