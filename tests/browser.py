"""Opens a local page in Chromium, for tests of what a reader would see."""

import shutil
from contextlib import contextmanager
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
def open_page(path, width=1280, height=900):
    """`with open_page(file) as page`. Fails if the page raises an error, opens a dialog or asks for the network."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    problems = []

    def refuse(route):
        problems.append(f"request for {route.request.url}")
        route.abort()

    def dismiss(dialog):
        problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=_QUIET) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.route(lambda url: url.startswith("http"), refuse)
        page.on("pageerror", lambda error: problems.append(f"script error: {error}"))
        page.on("dialog", dismiss)
        page.goto(Path(path).resolve().as_uri())
        yield page
    assert not problems
