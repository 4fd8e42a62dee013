"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager
from urllib.parse import urldefrag

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
PATIENCE = 120_000  # milliseconds: a busy machine is no failure


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, inside, **options):
    """A page that must log no error, and ask for nothing whose address does not start with `inside`."""
    context = browser.new_context(**options)
    context.set_default_timeout(PATIENCE)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((inside, "data:")) or faults.append(request.url))
    try:
        yield page
    finally:
        context.close()
    assert faults == []


def crawl(page, inside):
    """Opens each page that can be reached from the front one, and yields its name."""
    seen, waiting = set(), [f"{inside}index.html"]
    while waiting:
        if (address := waiting.pop()) in seen:
            continue
        seen.add(address)
        page.goto(address)
        links = [
            urldefrag(link).url for link in page.eval_on_selector_all("a[href]", "all => all.map(a => `${a.href}`)")
        ]
        waiting += [link for link in links if link.startswith(inside) and link.endswith(".html")]
        yield address.removeprefix(inside)


def assert_nothing_was_injected(page):
    assert page.evaluate("window.broken") is None
    assert page.locator("img, [onload], [onerror], script:not([src])").count() == 0
    addresses = page.eval_on_selector_all("[href]", "all => all.map(a => a.getAttribute('href'))")
    assert [address for address in addresses if address.lower().startswith("javascript:")] == []
