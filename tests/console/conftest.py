import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 60_000  # milliseconds; only so that a broken page fails rather than hangs
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")  # not longer: Playwright's event loop would be in the way of other tests
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A tab in Berlin. Any script error, breach of the policy or request to another host fails the test."""
    faults = []

    def note_message(message):
        refused_call = "/v1/" in message.location["url"]  # which some tests bring about
        if message.type in ("error", "warning") and not refused_call:
            faults.append(message.text)

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            faults.append(request.url)

    size = {"width": 1400, "height": 1100}
    with browser.new_context(timezone_id="Europe/Berlin", locale="en-GB", viewport=size) as context:
        tab = context.new_page()
        tab.set_default_timeout(PATIENCE)
        tab.on("console", note_message)
        tab.on("request", note_request)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        yield tab
    assert faults == []
