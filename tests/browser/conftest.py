import pytest
from django.conf import settings
from playwright.sync_api import sync_playwright

from tests.browser.checks import DESKTOP_VIEWPORT
from tests.support.pages import create_signed_in_client
from tests.support.processes import find_chromium

# Chromium would render its own toolbar in another process for every page.
TOOLBAR_FEATURES = (
    "InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,"
    "WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton"
)
# Playwright disables these, but Chromium reads only the last --disable-features.
PLAYWRIGHT_DISABLED_FEATURES = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)
CHROMIUM_ARGUMENTS = [
    "--disable-quic",
    f"--disable-features={TOOLBAR_FEATURES},{PLAYWRIGHT_DISABLED_FEATURES}",
]


@pytest.fixture(scope="module")
def browser():
    chromium = find_chromium()
    # Playwright runs an event loop in this thread, which Django would detect as an async context.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def new_page(browser):
    """A factory of pages with separate cookies. `page.errors` collects their console errors."""
    contexts = []

    def open_page(base_url, viewport=DESKTOP_VIEWPORT):
        contexts.append(browser.new_context(base_url=base_url, viewport=viewport))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def open_page_as(live_server, new_page):
    """A factory of pages on the live server, signed in as a user or member, or anonymous."""

    def open_page(person=None, viewport=DESKTOP_VIEWPORT):
        page = new_page(live_server.url, viewport)
        if person:
            name = settings.SESSION_COOKIE_NAME
            session = create_signed_in_client(person).cookies[name].value
            page.context.add_cookies([{"name": name, "value": session, "url": live_server.url}])
        return page

    return open_page
