from django.urls import reverse

from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.processes import wait_until


def test_a_token_from_the_page_works_in_the_docs_until_it_is_revoked(open_page_as, live_server, instructor):
    page = open_page_as(instructor)
    page.goto(reverse("profile"))
    click_and_navigate(page, "API tokens")
    page.get_by_label("Name").fill("Nightly roster sync")
    click_and_navigate(page, "Make the token")
    secret = page.locator("#secret").inner_text()
    check_page(page)

    docs_page, requested_urls = open_page_as(), []
    docs_page.on("request", lambda request: requested_urls.append(request.url))
    docs_page.goto(reverse("api-docs"))
    docs_page.get_by_role("button", name="Authorize").first.click()
    docs_page.get_by_role("textbox").fill(secret)
    docs_page.get_by_role("button", name="Apply credentials").click()
    docs_page.get_by_text("Close", exact=True).click()
    docs_page.get_by_text("Whose token this is").click()
    docs_page.get_by_role("button", name="Try it out").click()
    docs_page.get_by_role("button", name="Execute").click()
    docs_page.get_by_text(instructor.email).wait_for()
    # Swagger UI renders only the operations near the viewport.
    operation = docs_page.get_by_text("Create a draft task")
    wait_until(lambda: operation.count() or docs_page.mouse.wheel(0, 200), "the operation", timeout=60)
    operation.click()
    docs_page.get_by_text("Request body").wait_for()
    check_page(docs_page)
    assert all(url.startswith((live_server.url, "data:")) for url in requested_urls)

    click_and_navigate(page, "Revoke Nightly roster sync")
    assert page.request.get("/api/me/", headers={"Authorization": f"Bearer {secret}"}).status == 401
