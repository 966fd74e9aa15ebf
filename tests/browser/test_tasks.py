from django.urls import reverse
from playwright.sync_api import expect

from assessment.models import Task
from assessment.selectors.rubrics import get_criteria
from assessment.services.accommodations import set_extension
from assessment.services.reports import submit_report
from assessment.services.reviews import decline_review
from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.allocations import (
    complete_review,
    get_active_reviews,
    get_group_number,
    make_analysis_run,
    make_proposed_task,
    make_reviewing_task,
)
from tests.support.factories import make_learners, make_member, make_task, run_jobs


def test_an_instructor_sets_a_task_and_publishes_its_groups(course, instructor, open_page_as):
    make_learners(course, 12)
    page = open_page_as(instructor)
    page.goto(reverse("course", args=[course.pk]))
    click_and_navigate(page, "Set a task")
    check_page(page)
    page.get_by_label("Marked by staff alone").check()
    expect(page.get_by_label("Reviews due", exact=True)).to_be_hidden()
    page.get_by_label("Graded peer review").check()
    page.get_by_text("Groups and raters").click()
    page.get_by_label("Outside raters per report").fill("1")
    page.get_by_label("Title").fill("First essay")
    expect(page.get_by_text("about 4 reviews: 3 in their group and 1 outside it")).to_be_visible()
    click_and_navigate(page, "Create the task")

    click_and_navigate(page, "Edit the rubric")
    page.get_by_role("button", name="Add a criterion").click()
    expect(page.get_by_role("textbox", name="Criterion 2", exact=True)).to_be_focused()
    page.keyboard.type("Use of sources")
    page.get_by_role("button", name="Remove level 1").first.click()
    expect(page.get_by_label("Name of level 1").first).to_be_focused()
    page.get_by_label("Description of level 1").first.fill("Hard to follow")
    check_page(page)
    with page.expect_navigation():
        page.get_by_role("textbox", name="Criterion 1", exact=True).press("Enter")
    task = Task.objects.get()
    first, second = get_criteria(task.rubrics.latest())
    assert (len(first.levels), first.levels[0].description, second.title) == (
        4,
        "Hard to follow",
        "Use of sources",
    )

    click_and_navigate(page, "Open the task")
    check_page(page)
    click_and_navigate(page, "Form groups")
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_jobs()
    click_and_navigate(page, "Swap two learners")
    first_member, second_member = (
        task.group_memberships.filter(group=number).first().member for number in (1, 2)
    )
    page.get_by_label("One learner").fill(first_member.name)
    expect(page.locator("#id_first_options option")).to_have_attribute(
        "value", f"{first_member.name} ({first_member.email})"
    )
    page.get_by_label("The other learner").fill(second_member.email)
    check_page(page)
    click_and_navigate(page, "Swap")
    run_jobs()
    page.wait_for_selector(".job", state="detached")
    click_and_navigate(page, "Publish")
    click_and_navigate(page, "Start reviewing now")
    task.refresh_from_db()
    assert (task.state, get_group_number(task, first_member)) == ("reviewing", 2)
    assert page.errors == []


def test_the_staff_pages_of_a_running_course(course, instructor, open_page_as, settings):
    settings.MAIL_ENABLED = True
    learners = make_learners(course, 16)
    imported_task = Task.objects.create(course=course, title="Last year", state="closed", is_imported=True)
    task = make_reviewing_task(course, non_submitters=learners[:2], title="Lab report", max_outside=2)
    for review in get_active_reviews(task)[:9]:
        complete_review(review)
    make_analysis_run(course, learners)
    upcoming = make_proposed_task(course, title="Final essay", outside=3, max_outside=2)
    make_task(course, "draft", title="Spare", submit_by=None, review_by=None)
    course.blocked_pairs.create(first=learners[0], second=learners[1])
    page = open_page_as(instructor)
    pages = [
        ("course", course),
        ("blocked-pairs", course),
        ("task", imported_task),
        ("task-progress", task),
        ("arrangement", task, learners[3]),
        ("pairs", task),
        ("allocation", upcoming),
        ("allocation", course.tasks.last()),
    ]
    for name, *objects in pages:
        check_page(page, reverse(name, args=[instance.pk for instance in objects]))
    check_page(page, reverse("task-edit", args=[task.pk]) + "?raters")


def test_staff_see_violations_and_a_rater_sees_a_replaced_report(course, instructor, open_page_as):
    learners = [make_member(course, section=name) for name in ["Lab A"] * 8 + ["Lab B"] * 4 + ["Lab C"]]
    task = make_reviewing_task(course, title="Lab report", within_section=True, outside=1)
    declined = get_active_reviews(task).filter(rater=learners[8]).first()
    decline_review(review=declined, reason="conflict")
    rated = get_active_reviews(task).filter(rater=learners[8]).first()
    complete_review(rated)
    set_extension(task=task, member=rated.report.author, submit_by=task.review_by, review_by=None, actor=None)
    submit_report(task=task, author=rated.report.author, text="The right essay.")
    upcoming = make_proposed_task(course, title="Final essay", within_section=True, outside=1)
    page = open_page_as(instructor)
    check_page(page, reverse("allocation", args=[upcoming.pk]))
    expect(page.get_by_text(f"Nobody rates {learners[-1]}.")).to_be_visible()
    check_page(page, reverse("task-progress", args=[task.pk]))

    page = open_page_as(learners[8])
    check_page(page, reverse("my-task", args=[task.pk]))
    check_page(page, reverse("home"))
    click_and_navigate(page, "Open the review")
    expect(page.get_by_text("The right essay.")).to_be_visible()
    check_page(page)
    click_and_navigate(page, "Submit for the new version")
    rated.refresh_from_db()
    assert rated.version.number == 2
