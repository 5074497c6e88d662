import os

import pytest
from playwright.sync_api import sync_playwright

from tests.web.support import launch_chromium


# By module, since Playwright keeps an event loop running that other tests must not inherit.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with sync_playwright() as playwright:
        yield launch_chromium(playwright, env={**os.environ, "HOME": str(tmp_path_factory.mktemp("browser"))})


@pytest.fixture
def page(browser):
    """Notes what it requests. An error in a script, or a breach of the security policy, fails the test."""
    page = browser.new_page(viewport={"width": 1300, "height": 800})
    page.requested, complaints = [], []
    page.on("request", lambda request: request.url.startswith("data:") or page.requested.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert complaints == []
