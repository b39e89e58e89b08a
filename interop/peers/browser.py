"""Headless Chromium, which reaches nothing but this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, expect, sync_playwright

from peers.process import TOOLS

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    # other.test stands for a site whose name was made to resolve here.
    "--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

expect.set_options(timeout=60_000)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=TOOLS / "chromium/bin/chromium", args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def console_page(browser: Browser, url: str, login: tuple[str, str] | None = None) -> Iterator[Page]:
    """A page on which no script may fail, break the content policy, or ask for anything outside the console."""
    page = browser.new_page(
        base_url=url,
        viewport={"width": 1240, "height": 800},
        http_credentials={"username": login[0], "password": login[1]} if login else None,
        ignore_https_errors=True,
    )
    faults: list[str] = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: None if request.url.startswith(url) else faults.append(request.url))
    page.on("console", lambda message: None if "Failed to load" in message.text else faults.append(message.text))
    try:
        yield page
    finally:
        page.close()
    assert faults == []
