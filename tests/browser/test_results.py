from django.urls import reverse

from assessment.models import TaskAccommodation
from assessment.services.appeals import create_appeal
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import set_staff_mark
from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.factories import make_learners, make_rated_task, run_jobs, unsubmit_report
from tests.support.results import recompute_task_marks, release_all_marks


def test_from_closed_task_to_second_release(open_page_as, course, instructor):
    learners = make_learners(course, 12)
    page = open_page_as(instructor)
    for name in "ranking", "raters", "appeals":
        check_page(page, reverse(name, args=[course.pk]))
    task = make_rated_task(course, learners, title="Argument essay")
    task.reviews.filter(report__authors__in=learners[:2]).update(status="assigned", score=None)
    unsubmit_report(task, learners[0])
    TaskAccommodation.objects.create(task=task, member=learners[2], excused=True)
    invalidate_marks(task)
    check_page(page, reverse("marks", args=[task.pk]))
    run_jobs()
    page.get_by_role("link", name="Mark reports").click()
    page.get_by_role("link", name="Moderation").click()
    check_page(page)

    page.get_by_role("link", name="Open the first report").click()
    page.get_by_text("Enter or remove a number").click()
    page.get_by_label("Staff mark").fill("3.5")
    page.get_by_role("button", name="Save and open the next").click()
    page.get_by_text("Saved for").wait_for()
    run_jobs()
    page.reload()
    check_page(page)
    page.get_by_role("link", name="Handed in").first.click()
    check_page(page)
    check_page(page, reverse("marks", args=[task.pk]))
    page.get_by_role("button", name="Release marks").click()
    page.get_by_text("Release 1 is out").wait_for()

    create_appeal(task=task, author=learners[5], text="One rating is far below the others.")
    check_page(page, reverse("appeals", args=[course.pk]))
    page.get_by_role("link", name=learners[5].name).click()
    check_page(page)
    page.get_by_role("link", name="Open the report").click()
    page.get_by_text("Override the points").click()
    page.get_by_label("Points out of 100").fill("77")
    page.get_by_label("Reason").fill("One rater misread the task.")
    page.get_by_role("button", name="Override").click()
    page.get_by_text("Saved for").wait_for()
    run_jobs()
    page.goto(reverse("marks", args=[task.pk]))
    page.get_by_role("link", name="Show every change").click()
    check_page(page)
    assert page.get_by_role("region", name="Changes by learner").get_by_role("link").count() == 1
    page.get_by_role("button", name="Release marks").click()
    page.get_by_text("Release 2 is out").wait_for()

    for name, *args in ("ranking",), ("release", 2), ("exports", 2), ("raters",):
        check_page(page, reverse(name, args=[course.pk, *args]))
    check_page(page, reverse("rater", args=[learners[4].pk]))
    assert page.evaluate("Object.keys(Chart.instances).length") == 2


def test_previews_with_a_replaced_report_and_a_second_task(open_page_as, course, instructor, learners):
    first_task = make_rated_task(course, learners, title="Argument essay")
    recompute_task_marks(first_task)
    release_all_marks(instructor)
    set_staff_mark(first_task, author=learners[0], score=5, actor=instructor.user)
    second_task = make_rated_task(course, learners[::-1], title="Lab report")
    report = second_task.reports.get(authors=learners[1])
    review = second_task.reviews.filter(report__authors=learners[1]).first()
    review.version = report.versions.get()
    review.save()
    report.versions.create(number=2, text="The right file.")
    recompute_task_marks(second_task)

    page = open_page_as(instructor)
    check_page(page, reverse("report", args=[second_task.pk, learners[1].pk]))
    check_page(page, reverse("marks", args=[second_task.pk]))
    page.get_by_role("link", name="to version 1 of the report").click()
    check_page(page)
    page.get_by_role("button", name="Keep the rating").click()
    page.get_by_role("button", name="Release marks").wait_for()
    check_page(page, reverse("ranking", args=[course.pk]))
    page.get_by_role("link", name="Preview all 2").click()
    check_page(page)
    page.get_by_label("Release without staff marks").check()
    page.get_by_role("button", name="Release marks").click()
    page.get_by_text("Release 2 is out").wait_for()
    page.get_by_role("link", name="Preview updated grades").click()
    page.get_by_text("Nothing has changed since release 2").wait_for()


def test_a_job_that_ends_does_not_cancel_a_link_just_followed(open_page_as, course, instructor, learners):
    task = make_rated_task(course, learners)
    recompute_task_marks(task)
    invalidate_marks(task)
    page = open_page_as(instructor)
    page.goto(reverse("marks", args=[task.pk]))

    def continue_after_job(route):
        with page.expect_response(lambda response: "hx-refresh" in response.headers):
            course.jobs.update(status="done")
        route.continue_()

    page.route(f"**{reverse('roster', args=[course.pk])}", continue_after_job)
    click_and_navigate(page, "People")
    assert page.title().startswith("People")


def test_uploads_with_columns_to_map(open_page_as, course, instructor):
    page = open_page_as(instructor)

    def upload_csv(route, text):
        check_page(page, reverse(route, args=[course.pk]))
        page.get_by_label("File").set_input_files({"name": "f.csv", "mimeType": "text/csv", "buffer": text})
        page.get_by_role("button", name="Preview").click()
        page.wait_for_load_state()
        check_page(page)

    upload_csv("ratings-upload", b"task;author;by;score\nt1;a;b;3\nt1;b;c;7,5\nt1;c;a;\nt1;c;b;9\n")
    page.get_by_label("Rater", exact=True).select_option("by")
    page.get_by_role("button", name="Read it again").click()
    page.get_by_label("Lowest possible score").fill("0")
    check_page(page)
    page.get_by_role("button", name="Import the ratings").click()
    page.get_by_text("Importing ratings").wait_for()
    run_jobs()
    page.get_by_text("Marks waiting for release").wait_for()
    upload_csv("staff-marks-upload", b"task,author,score\nt1,a,5\n")
    page.get_by_role("button", name="Import the staff marks").click()
    page.get_by_text("Staff marks imported: 1").wait_for()
