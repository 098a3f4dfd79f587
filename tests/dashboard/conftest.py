"""A page in real Chromium."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright
from support.dashboards import chromium
from support.needs import need

expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    """No page may report an error, or ask for anything from elsewhere."""
    need(chromium(), "run .ci/install-servers to get Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page()
        troubles = []
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and troubles.append(said.text))
        page.on("request", lambda asked: re.match(r"http://127.0.0.1:|file:", asked.url) or troubles.append(asked.url))
        yield page
        browser.close()
    assert troubles == []
