"""Opens a local page in Chromium, for tests of what a reader would see."""

import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=_QUIET) as browser,
    ):
        yield browser


@contextmanager
def open_page(path, width=1280, height=900, browser=None):
    """`with open_page(file) as page`. Fails if the page raises an error, opens a dialog or asks for the network."""
    problems = []

    def refuse(route):
        problems.append(f"request for {route.request.url}")
        route.abort()

    def dismiss(dialog):
        problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    with (
        nullcontext(browser) if browser else chromium() as running,
        running.new_page(viewport={"width": width, "height": height}) as page,
    ):
        page.route(lambda url: url.startswith("http"), refuse)
        page.on("pageerror", lambda error: problems.append(f"script error: {error}"))
        page.on("dialog", dismiss)
        page.goto(Path(path).resolve().as_uri())
        yield page
    assert not problems


def overflowing(page):
    """The visible elements that reach past the right edge of the window."""
    return page.evaluate(
        """[...document.querySelectorAll("body *")]
        .filter((each) => each.checkVisibility() && !each.closest("svg"))
        .filter((each) => each.getBoundingClientRect().right > innerWidth + 1)
        .map((each) => each.outerHTML.slice(0, 80))"""
    )
