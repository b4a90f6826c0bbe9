"""Headless Chromium, noting whatever a page gets wrong."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def open_page(origin, width=1280, height=900):
    """Yields the page, and the list of its errors, failed requests and requests to elsewhere."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs Chromium")
    faults = []

    def filter_request(route):
        if route.request.url.startswith(origin):
            route.continue_()
        else:
            faults.append(f"outside request: {route.request.url}")
            route.abort()

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": width, "height": height})
        page.route("**/*", filter_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield page, faults
        browser.close()
