import io

import pytest
from django.contrib.sessions.models import Session
from PIL import Image
from playwright.sync_api import expect

from assessment.models import Review, ReviewRevision, Task
from assessment.services.moderation import override_points
from assessment.services.report_files import ReportUpload
from assessment.services.reports import submit_report
from assessment.services.reviews import save_review_draft
from courses.models import Member
from tests.browser.checks import PHONE_VIEWPORT, check_page
from tests.support.factories import (
    PASSWORD,
    add_rubric,
    get_time_in_hours,
    make_assigned_review,
    make_rated_task,
    make_report,
    make_review,
    make_task,
    make_user,
    unsubmit_report,
)
from tests.support.files import make_pdf
from tests.support.pages import build_url
from tests.support.processes import wait_until
from tests.support.results import mark_and_release

pytestmark = pytest.mark.django_db(transaction=True)
expect.set_options(timeout=30_000)

ESSAY_TEXT = (
    "# On tides\n\n" + "The Moon pulls harder on the near side of the Earth than on the far side. " * 8
)
INSTRUCTIONS = "Explain **one** natural phenomenon in 300 words.\n\n- Make a claim\n- Cite a source"


@pytest.fixture
def review(course, learners):
    review = make_assigned_review(
        course, learners[0], learners[1], ESSAY_TEXT, instructions=INSTRUCTIONS, title="Tides"
    )
    make_report(review.task, review.rater)
    return review


def open_form(page, path):
    page.goto(path)
    page.wait_for_selector("form[data-ready]", state="attached")
    if (review_tab := page.get_by_role("button", name="Review", exact=True)).is_visible():
        review_tab.click()
    return page


def build_draft(review, level, comment):
    return {
        "answers": {str(review.task.criteria.get().pk): {"level": level, "comment": ""}},
        "comment": comment,
    }


def get_local_storage_values(page):
    return page.evaluate("Object.values(localStorage)")


def sign_in(page, member):
    page.locator("[name=login]").fill(member.email)
    page.locator("[name=password]").fill(PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_home_and_the_method_page(open_page_as, instructor):
    check_page(open_page_as(make_user()), build_url("home"))
    check_page(open_page_as(instructor), build_url("home"))
    check_page(open_page_as(), build_url("how-marks-are-made"))


def test_submitting_a_report_on_a_phone(open_page_as, course, learners, review):
    task = make_task(course, title="Rainbows", instructions=INSTRUCTIONS)
    page = open_page_as(review.rater, PHONE_VIEWPORT)
    check_page(page, build_url("home"))
    check_page(page, build_url("my-task", task.pk))
    open_form(page, build_url("my-report", task.pk)).get_by_label("Text").fill(
        f"{ESSAY_TEXT}\n\nBy {review.rater.name}"
    )
    expect(page.get_by_text("Kept on this device")).to_be_visible()
    open_form(page, page.url)
    expect(page.get_by_text("restored from this device")).to_be_visible()
    image = io.BytesIO()
    Image.radial_gradient("L").save(image, "PNG")
    page.get_by_label("File").set_input_files(
        {"name": "me.png", "mimeType": "image/png", "buffer": image.getvalue()}
    )
    page.get_by_role("button", name="Hand in report").click()
    expect(page.get_by_text("may tell raters who you are")).to_be_visible()
    expect(page.locator(".report-image")).to_have_js_property("naturalWidth", 256)
    wait_until(lambda: get_local_storage_values(page) == [])
    check_page(page)


def test_reviewing_by_keyboard_alone(open_page_as, review, learners):
    make_report(review.task, learners[2])
    make_review(review.task, author=learners[2], rater=review.rater)
    page = open_form(open_page_as(review.rater), build_url("review", review.token))
    check_page(page)
    while not page.evaluate("document.activeElement.type === 'radio'"):
        page.keyboard.press("Tab")
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(page.get_by_role("radio", name="1 Good")).to_be_checked()
    page.keyboard.press("Tab")
    page.keyboard.type("Clear.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Next report")).to_be_visible()
    review.refresh_from_db()
    assert (review.score, review.comment, review.draft) == (4, "Clear.", None)
    check_page(page)
    page.get_by_role("link", name="Change your review").click()
    expect(page.get_by_label("Comment")).to_have_value("Clear.")
    page.evaluate("document.title = 'Handed in'")
    check_page(page)
    check_page(page, build_url("my-task", review.task_id))


def test_a_pdf_is_drawn_in_the_page_and_a_phone_gets_a_link(open_page_as, course, learners):
    review = make_assigned_review(
        course, learners[0], learners[1], submit_by=get_time_in_hours(1), title="PDF"
    )
    add_rubric(review.task)
    submit_report(task=review.task, author=review.report.author, upload=ReportUpload("mine.pdf", make_pdf()))
    page = open_form(open_page_as(review.rater), build_url("review", review.token))

    def is_pdf_rendered():
        image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        return image.getpixel((400, 600)) == (0, 255, 0)

    wait_until(is_pdf_rendered)
    page.get_by_text("I cannot review this report").click()
    check_page(page)
    page.set_viewport_size(PHONE_VIEWPORT)
    expect(page.locator("iframe")).to_be_hidden()
    link = page.get_by_role("link", name="Open report.pdf").get_attribute("href")
    assert page.request.get(link).body().startswith(b"%PDF")


def test_an_oversized_report_does_not_overflow_on_a_phone(open_page_as, course, learners):
    table = "\n".join("|" + f"{cell}|" * 30 for cell in ("Heading", "-", "1234.5"))
    text = f"{'W' * 300}\n\n{table}\n\n    {'code ' * 60}"
    review = make_assigned_review(course, learners[0], learners[1], text, title="Unwieldy")
    check_page(open_page_as(review.rater), build_url("review", review.token))


def test_a_draft_survives_a_dropped_connection(open_page_as, review):
    page = open_form(open_page_as(review.rater, PHONE_VIEWPORT), build_url("review", review.token))
    page.context.set_offline(True)
    page.get_by_role("radio", name="0 Fair").check()
    page.get_by_label("Comment").fill("Written in a tunnel")
    page.get_by_role("button", name="Submit review").click()
    expect(page.get_by_text("No connection")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("Draft saved")).to_be_visible()
    assert Review.objects.get().draft == build_draft(review, 3, "Written in a tunnel")
    assert get_local_storage_values(page) == []


def test_a_draft_survives_an_expired_sign_in_and_is_unreadable_meanwhile(open_page_as, review):
    page = open_form(open_page_as(review.rater), build_url("review", review.token))
    Session.objects.all().delete()
    page.get_by_role("radio", name="2 Excellent").check()
    page.get_by_label("Comment").fill("Private opinion")
    expect(page.get_by_text("You have been signed out")).to_be_visible()
    [stored_value] = get_local_storage_values(page)
    assert "Private" not in stored_value
    assert b"Private".hex() not in stored_value
    page.reload()
    sign_in(page, review.rater)
    expect(page.get_by_label("Comment")).to_have_value("Private opinion")
    expect(page.get_by_role("radio", name="2 Excellent")).to_be_checked()
    expect(page.get_by_text("Draft saved")).to_be_visible()


def test_signing_in_again_in_another_tab_allows_the_submission(open_page_as, review):
    page = open_form(open_page_as(review.rater), build_url("review", review.token))
    Session.objects.all().delete()
    page.get_by_role("radio", name="0 Fair").check()
    with page.context.expect_page() as page_info:
        page.get_by_role("link", name="Sign in again").click()
    sign_in(page_info.value, review.rater)
    page.get_by_role("button", name="Submit review").click()
    expect(page.get_by_text("Your review is submitted")).to_be_visible()


def test_an_old_copy_on_this_device_does_not_overwrite_a_newer_draft(open_page_as, review):
    page = open_form(open_page_as(review.rater), build_url("review", review.token))
    page.route("**/draft/", lambda route: route.abort())
    page.get_by_label("Comment").fill("From the phone")
    expect(page.get_by_text("No connection")).to_be_visible()
    save_review_draft(review=review, levels=[None], comment="From the laptop")
    open_form(page, page.url)
    expect(page.get_by_label("Comment")).to_have_value("From the laptop")
    page.get_by_role("button", name="Restore it").click()
    expect(page.get_by_label("Comment")).to_have_value("From the phone")


def test_a_review_cancelled_while_typing_keeps_its_text(open_page_as, review):
    page = open_form(open_page_as(review.rater, PHONE_VIEWPORT), build_url("review", review.token))
    Review.objects.update(status=Review.Status.CANCELLED)
    page.get_by_role("radio", name="0 Fair").check()
    page.get_by_label("Comment").fill("My effort")
    expect(page.get_by_text("no fault of yours")).to_be_visible()
    page.get_by_role("button", name="Submit review").click()
    expect(page.get_by_label("What you wrote")).to_have_value("My effort")
    # The browser logs the refused drafts as failed requests.
    page.errors[:] = [error for error in page.errors if "409" not in error]
    page.evaluate("document.title = 'Cancelled'")
    check_page(page)


def test_an_imported_result(open_page_as, course, learners, instructor):
    task = make_rated_task(course, learners, title="Imported", is_imported=True, scale_low=0, scale_high=20)
    task.reviews.update(scale_low=0, scale_high=20, comment="")
    ReviewRevision.objects.all().delete()
    task.rubrics.all().delete()
    mark_and_release(instructor, task)
    check_page(open_page_as(learners[5]), build_url("my-task", task.pk))


def test_reading_a_result_voting_and_appealing(open_page_as, course, learners, instructor, review):
    course.credit_weight = 10
    course.save()
    task = make_rated_task(course, learners, title="Result")
    override_points(task, author=learners[1], points=70, reason="Checked again.", actor=instructor.user)
    mark_and_release(instructor, task)
    task.overrides.all().delete()
    mark_and_release(instructor, task)
    page = open_page_as(learners[1], PHONE_VIEWPORT)
    check_page(page, build_url("my-course", course.pk))
    page.get_by_role("link", name="Result").click()
    page.get_by_role("button", name="Helpful", exact=True).first.click()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Helpful")
    page.get_by_text("Ask staff to look").click()
    page.get_by_label("What should they look at").fill("One rater missed my second page.")
    check_page(page)
    page.get_by_role("button", name="Send appeal").click()
    expect(page.get_by_text("waiting for an answer")).to_be_visible()


def ignore_4xx_errors(page):
    page.errors[:] = [error for error in page.errors if "status of 40" not in error]


def test_a_phone_that_reconnects_shows_the_newer_draft_instead_of_erasing_it(open_page_as, review):
    phone, laptop = (
        open_form(open_page_as(review.rater, PHONE_VIEWPORT), build_url("review", review.token))
        for _ in range(2)
    )
    laptop.get_by_label("Comment").fill("A long text from the laptop")
    expect(laptop.get_by_text("Draft saved")).to_be_visible()
    phone.get_by_role("radio", name="0 Fair").check()
    phone.get_by_role("button", name="Submit review").click()
    expect(phone.get_by_text("A long text from the laptop")).to_be_visible()
    assert Review.objects.get().draft["comment"] == "A long text from the laptop"
    ignore_4xx_errors(phone)
    phone.evaluate("document.title = 'Conflict'")
    check_page(phone)
    phone.get_by_role("button", name="Replace it with this one").click()
    expect(phone.get_by_text("Draft saved")).to_be_visible()
    assert Review.objects.get().draft == build_draft(review, 3, "")


def test_a_report_is_not_sent_under_the_account_that_signed_in_meanwhile(open_page_as, course, learners):
    task = make_task(course)
    page = open_form(open_page_as(learners[0]), build_url("my-report", task.pk))
    page.get_by_label("Text").fill("The first learner's text")
    other_tab = page.context.new_page()
    other_tab.goto(build_url("home"))
    other_tab.get_by_role("button", name="Sign out").click()
    sign_in(other_tab, learners[1])
    page.get_by_role("button", name="Hand in report").click()
    expect(page.get_by_text("Someone else has signed in")).to_be_visible()
    page.evaluate("document.querySelector('form[data-storage-name]').submit()")
    expect(page.get_by_label("What you wrote")).to_have_value("The first learner's text")
    assert not task.reports.exists()
    ignore_4xx_errors(page)
    check_page(page)


def test_the_name_warning_on_a_late_report_keeps_the_chosen_file(open_page_as, review, learners):
    page = open_form(open_page_as(learners[2], PHONE_VIEWPORT), build_url("my-report", review.task_id))
    page.get_by_label("Text").fill(f"By {learners[2].name}")
    page.get_by_label("File").set_input_files(
        {"name": "data.txt", "mimeType": "text/plain", "buffer": b"1 2"}
    )
    page.get_by_role("button", name="Hand in report").click()
    expect(page.get_by_text("Not handed in yet")).to_be_visible()
    page.get_by_role("button", name="Hand in report").click()
    expect(page.get_by_role("link", name="data.txt")).to_be_visible()
    wait_until(lambda: get_local_storage_values(page) == [])
    expect(page.get_by_text("Text that was never sent")).to_be_hidden()


def test_unsent_text_can_be_copied_after_the_deadline(open_page_as, review):
    unsubmit_report(review.task, review.rater)
    page = open_form(open_page_as(review.rater, PHONE_VIEWPORT), build_url("my-report", review.task_id))
    page.get_by_label("Text").fill("Unsent report")
    expect(page.get_by_text("Kept on this device")).to_be_visible()
    open_form(page, build_url("review", review.token)).route("**/draft/", lambda route: route.abort())
    page.get_by_label("Comment").fill("Unsent review")
    expect(page.get_by_text("No connection")).to_be_visible()
    Task.objects.update(review_by=get_time_in_hours(-1))
    for path, expected_text in [
        (build_url("review", review.token), "Unsent review"),
        (build_url("my-report", review.task_id), "Unsent report"),
        (build_url("my-task", review.task_id), "Unsent report"),
    ]:
        page.goto(path)
        expect(page.get_by_role("textbox", name="Text that was never sent")).to_have_value(expected_text)
    page.errors.clear()
    page.evaluate("document.title = 'Unsent'")
    check_page(page)


def test_a_withdrawn_rater_is_not_told_that_the_connection_failed(open_page_as, review):
    page = open_form(open_page_as(review.rater), build_url("review", review.token))
    Member.objects.filter(pk=review.rater_id).update(withdrawn_at=get_time_in_hours(0))
    page.get_by_label("Comment").fill("My effort")
    expect(page.get_by_text("no longer open to you")).to_be_visible()


def test_a_vote_with_an_expired_session_is_cast_after_signing_in(open_page_as, course, learners, instructor):
    task = make_rated_task(course, learners)
    mark_and_release(instructor, task)
    page = open_page_as(learners[1])
    page.goto(build_url("my-task", task.pk))
    Session.objects.all().delete()
    page.get_by_role("button", name="Helpful", exact=True).first.click()
    expect(page.get_by_text("Sign in to finish it")).to_be_visible()
    sign_in(page, learners[1])
    expect(page.get_by_role("button", pressed=True)).to_have_text("Helpful")
