"""The static report, opened from files in a real browser."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from bot.history.store import open_history
from bot.report.write import write_report
from bot.settings.load import Settings
from tests.support import sample_history as sample
from tests.support.browser import assert_nothing_was_injected, chromium, crawl, watched_page
from tests.support.sample_history import CONV, DOWNLOAD, MATMUL, OWN_FAULT, SOFTMAX

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    with open_history(root / "history.db") as history:
        sample.fill(history)
        sample.add_notes(history, root)
        return write_report(history, Settings(), root / "site", root=root, now=sample.NOW).parent.as_uri() + "/"


@pytest.fixture
def page(browser, site):
    with watched_page(browser, site) as page:
        page.goto(site + "index.html")
        yield page


def listed(page):
    return page.locator("#tests a.test").all_text_contents()


def test_search_filters_and_sorting(page):
    assert listed(page) == [SOFTMAX, MATMUL, CONV, DOWNLOAD]
    page.get_by_role("button", name="Failure rate").click()
    assert listed(page) == [MATMUL, SOFTMAX, CONV, DOWNLOAD]
    page.get_by_role("button", name="Failure rate").click()
    assert listed(page) == [DOWNLOAD, CONV, MATMUL, SOFTMAX]
    page.get_by_role("link", name="Flaky").click()
    page.get_by_label("Platform", exact=True).select_option("rocm")
    assert listed(page) == [MATMUL]
    assert page.locator("#tests .rate small").inner_text() == "4 of 40"
    page.get_by_role("searchbox").fill("no such test")
    expect(page.get_by_text("No test to list here")).to_be_visible()
    page.get_by_role("link", name="stable").click()
    expect(page.locator("#tests a.test")).to_have_text([OWN_FAULT])


def test_the_keyboard_is_enough_and_back_returns_to_the_same_view(page):
    page.keyboard.type("/OPS near zero")
    assert listed(page) == [MATMUL, CONV]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(CONV)
    page.go_back()
    expect(page.locator("#tests a.test")).to_have_text([MATMUL, CONV])


def test_the_script_draws_the_rows_that_the_template_does(browser, site, page):
    with watched_page(browser, site, java_script_enabled=False) as plain:
        plain.goto(site + "index.html")
        assert "Quarantined" in plain.inner_text("#tests tbody")
        assert plain.inner_text("#tests tbody") == page.inner_text("#tests tbody")


def test_a_report_that_is_no_longer_rewritten_says_how_old_it_is(page):
    for days, ending in ((1, "UTC."), (9, "UTC, 9 days ago.")):
        page.clock.set_fixed_time(sample.NOW + timedelta(days=days))
        page.reload()
        assert page.inner_text(".lead").endswith(ending)


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def brightness():
        return page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_role("button", name="Switch between light and dark").click()
    page.get_by_role("link", name="Trends").click()
    expect(page.locator("h1")).to_have_text("Trends")
    assert brightness() > 200


def test_a_long_list_is_drawn_in_parts_and_searched_whole(browser, history, write):
    tests = [f"tests/test_many.py::test_{number:04}" for number in range(1000)]
    sample.add(history, 0, [sample.failed(test, sample.NAN) for test in tests[:150]], tests=tests)
    site = write().as_uri() + "/"
    with watched_page(browser, site) as page:
        page.goto(site + "index.html")
        assert page.get_by_role("status").inner_text() == "100 of 150 tests"
        page.get_by_role("button", name="Show more").click()
        assert listed(page) == tests[:150]
        page.get_by_role("searchbox").fill("0149")
        assert listed(page) == [tests[149]]


def test_hostile_text_stays_text_and_every_page_fits_a_phone(browser, history, write, tmp_path):
    sample.fill(history)
    sample.add_hostile(history, tmp_path)
    folder = write()
    site, shown = folder.as_uri() + "/", {}
    # With the pages' own policy off, so that it cannot hide a lapse in escaping.
    with watched_page(browser, site, bypass_csp=True, viewport={"width": 360, "height": 700}) as page:
        for name in crawl(page, site):
            assert_nothing_was_injected(page)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
            shown[name] = page.text_content("main")
    assert len(shown) == len(list(folder.rglob("*.html"))) - 1  # all but the stable test, which a filter leads to
    for name in ("index", "causes", "platforms", "headroom", "skips", "bot", "logs"):
        assert sample.HOSTILE in shown[f"{name}.html"], name
