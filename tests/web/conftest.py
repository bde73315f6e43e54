"""Real Chromium. Whatever a page logs as an error, or asks of another host, fails the test.

Playwright's sync API holds this thread's event loop while the browser is up. So the browser lasts one module,
a module that uses it has no async test, and anything that calls `asyncio.run` goes through `in_thread`.
"""

from urllib.parse import urlsplit

import pytest

from tests.project import Project
from tests.web.browsing import in_thread


class ThreadedProject(Project):
    def __call__(self, *arguments):
        return in_thread(super().__call__, *arguments)


@pytest.fixture
def project(project):
    return ThreadedProject(project.folder)


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A laptop's window. An answer with a status of 4xx is no complaint: forms with errors give one."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, locale="en-GB", timezone_id="UTC")
    context.set_default_timeout(30_000)
    complaints = []

    def refuse(route):
        complaints.append(f"asked for {route.request.url}")
        route.abort()

    def heard(message):
        if message.type == "error" and "responded with a status of 4" not in message.text:
            complaints.append(message.text)

    context.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1", "localhost"), refuse)
    context.on("console", heard)  # Chromium logs every violation of the content security policy
    context.on("weberror", lambda error: complaints.append(str(error.error)))
    yield context.new_page()
    found = list(complaints)
    context.close()
    assert found == []
