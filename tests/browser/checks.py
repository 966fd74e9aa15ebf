import os
import re
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

DESKTOP_VIEWPORT = {"width": 1280, "height": 800}
PHONE_VIEWPORT = {"width": 375, "height": 740}
WCAG_22_AA = {
    "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
    # Otherwise axe also computes a selector for every node that passes.
    "resultTypes": ["violations"],
}


def check_page(page, url=None):
    """Assert that the page has no overflow, WCAG 2.2 AA violation or console error at either width.

    If SCREENSHOTS names a directory, also save a screenshot there at each width.
    """
    if url:
        assert page.goto(url).ok
    viewport = page.viewport_size
    for size in PHONE_VIEWPORT, DESKTOP_VIEWPORT:
        page.set_viewport_size(size)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        if screenshot_directory := os.environ.get("SCREENSHOTS"):
            name = re.sub(r"\W+", "-", page.title().removesuffix(" · peerassess")).lower()
            page.screenshot(path=Path(screenshot_directory) / f"{name}-{size['width']}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
        results = Axe().run(page, options=WCAG_22_AA)
        assert not results.violations_count, f"{page.url}\n{results.generate_report()}"
    page.set_viewport_size(viewport)
    assert page.errors == [], page.url
