"""Every page keeps its layout when names have no spaces and are as long as they can be."""

from django.db.models import Value
from django.db.models.functions import Concat
from django.urls import reverse

from assessment.models import ReportFile
from assessment.services import reports
from assessment.services.report_files import ReportUpload
from courses.models import Member, TableUpload, User
from tests.browser.checks import DESKTOP_VIEWPORT, PHONE_VIEWPORT, check_page
from tests.support.access.client import build_rule_path
from tests.support.access.page_rules import PAGE_RULES
from tests.support.access.site import make_sample_site
from tests.support.pages import create_signed_in_client

LONG_NAME = "Wolfeschlegelsteinhausenbergerdorff" * 4
LONG_FILE_NAME = "final_report_version_2_" * 8 + ".txt"


def make_site_with_long_names():
    sample_site = make_sample_site()
    # Only the form of an open task offers to keep the file.
    file = ReportUpload(name="report.txt", data=b"Words")
    reports.submit_report(
        task=sample_site.own_course.published, author=sample_site.own_course.author, text="", upload=file
    )
    for model in Member, User:
        model.objects.update(name=LONG_NAME, email=Concat(Value(LONG_NAME.lower()), "email"))
    ReportFile.objects.update(original_name=LONG_FILE_NAME)
    TableUpload.objects.update(name=LONG_FILE_NAME)
    for user in filter(None, sample_site.users.values()):
        user.refresh_from_db()
    return sample_site


def test_no_page_is_wider_than_a_phone(open_page_as):
    sample_site = make_site_with_long_names()
    overflowing_pages, visited_routes = [], set()
    for role in "admin", "author", "rater":
        client, page = (
            create_signed_in_client(sample_site.users[role]),
            open_page_as(sample_site.users[role], PHONE_VIEWPORT),
        )
        for rule in PAGE_RULES:
            if rule.method != "GET" or role not in rule.allowed_users:
                continue
            path = build_rule_path(rule, sample_site.own_course)
            response = client.get(path)
            is_download = "Content-Disposition" in response
            if response.status_code == 200 and not is_download and b"<main" in response.getvalue():
                page.goto(path)
                page.locator("details").evaluate_all(
                    "elements => elements.forEach(element => element.open = true)"
                )
                visited_routes.add(rule.route)
                if page.evaluate("document.documentElement.scrollWidth") > PHONE_VIEWPORT["width"]:
                    overflowing_pages.append((role, path))
    assert {"home", "course", "member", "roster-preview", "report", "ranking"} <= visited_routes
    assert overflowing_pages == []


def test_the_columns_of_the_ranking_stay_in_view(open_page_as):
    sample_site = make_site_with_long_names()
    page = open_page_as(sample_site.own_course.instructor)
    check_page(page, reverse("ranking", args=[sample_site.own_course.course.pk]))
    table = page.get_by_role("table").filter(has_text="Rank by ability")
    for viewport, title in (DESKTOP_VIEWPORT, "Rank by ability"), (PHONE_VIEWPORT, "Grade"):
        page.set_viewport_size(viewport)
        box = table.get_by_role("columnheader", name=title).first.bounding_box()
        assert box["x"] + box["width"] <= viewport["width"]
