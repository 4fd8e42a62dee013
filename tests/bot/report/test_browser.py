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
        page.goto(site + "tests.html")
        yield page


def listed(page):
    return page.locator("#tests .test").all_text_contents()


def tiles(page):
    return page.locator("[data-verdict] b").all_text_contents()


def focused(page):
    return page.locator(":focus")


def test_search_filters_and_sorting(page):
    assert listed(page) == [SOFTMAX, MATMUL, CONV, DOWNLOAD]
    page.get_by_role("button", name="Failure rate").click()
    assert listed(page) == [MATMUL, SOFTMAX, CONV, DOWNLOAD]
    page.get_by_role("button", name="Failure rate").click()
    assert listed(page) == [DOWNLOAD, CONV, MATMUL, SOFTMAX]
    page.get_by_role("button", name="Test", exact=True).click()
    assert listed(page) == [DOWNLOAD, MATMUL, CONV, SOFTMAX]
    assert tiles(page) == ["1", "2", "1", "0"]
    page.get_by_role("link", name="Flaky").click()
    page.get_by_label("Platform", exact=True).select_option("rocm")
    assert (listed(page), tiles(page)) == ([MATMUL], ["1", "1", "0", "0"])
    assert page.locator("#tests .rate small").inner_text() == "4 of 40"
    assert page.locator("#tests .held").is_visible()
    page.get_by_role("searchbox").fill("no such test")
    expect(page.get_by_text("No test to list here")).to_be_visible()
    page.get_by_role("link", name="stable").click()
    expect(page.locator("#tests a.test")).to_have_text([OWN_FAULT])


def test_filters_in_the_front_pages_address_lead_to_the_tests_and_an_unknown_one_is_named(page, site):
    page.goto(site + "index.html#verdict=flaky&platform=vax&q=conv")
    expect(page.locator("#tests a.test")).to_have_text([CONV])
    assert page.get_by_role("alert").inner_text() == "This report has no platform “vax”, so that filter is off."


def test_the_keyboard_is_enough_and_back_and_reload_return_to_the_same_view(page):
    page.keyboard.type("/OPS near zero")
    assert listed(page) == [MATMUL, CONV]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(CONV)
    page.go_back()
    expect(focused(page)).to_have_text(CONV)
    page.get_by_role("link", name="Skip to the content").press("Enter")
    page.reload()
    assert listed(page) == [MATMUL, CONV]


def test_the_list_of_incidents_sorts_and_keeps_its_filter_and_the_focus_on_back(page, site):
    def incidents():
        return page.locator("a.incident:visible b").all_text_contents()

    page.goto(site + "causes.html#status=open")
    assert incidents() == ["test_softmax", "test_matmul", "test_pad"]
    page.get_by_role("button", name="Since").first.press("Enter")
    assert incidents() == ["test_softmax", "test_pad", "test_matmul"]
    page.keyboard.type("/tolerance")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("test_matmul")
    page.go_back()
    expect(focused(page)).to_contain_text("test_matmul")
    assert incidents() == ["test_pad", "test_matmul"]


def test_the_first_screen_has_three_incidents_and_a_phone_shows_where_one_starts(page, site):
    page.goto(site + "index.html")
    expect(page.locator(".ranked > li").nth(2)).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".ranked h2 a").first.press("Enter")
    flag = page.locator(".flag")
    flag.scroll_into_view_if_needed()
    expect(flag).to_be_in_viewport(ratio=0.99)
    assert flag.inner_text() == "Starts 2026-03-19 adeadeadea"


def test_without_scripts_the_worst_tests_are_listed(browser, site):
    with watched_page(browser, site, java_script_enabled=False) as plain:
        plain.goto(site + "tests.html")
        assert plain.locator("#worst a").all_text_contents() == [SOFTMAX, MATMUL, CONV, DOWNLOAD]


def test_a_report_that_is_no_longer_rewritten_says_how_old_it_is(page, site):
    notice = page.get_by_text("The newest job is")
    page.clock.set_fixed_time(sample.NOW + timedelta(days=1))
    page.goto(site + "index.html")
    assert notice.is_hidden()
    page.clock.set_fixed_time(sample.NOW + timedelta(days=9))
    page.reload()
    assert notice.is_visible() and notice.inner_text() == "The newest job is 9 days old."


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


def test_a_long_list_on_many_platforms_folds_is_drawn_in_parts_and_is_searched_whole(browser, history, write):
    cases = [f"tests/test_many.py::TestAll_param_{number}_{{n={number}}}::test_all" for number in range(16)]
    others = [f"tests/test_many.py::test_{number:04}" for number in range(110)]
    for platform in "abcde":
        failing = cases + others if platform == "a" else cases
        sample.add(history, 0, [sample.failed(test, sample.NAN, passes=1) for test in failing], platform=platform)
    site = write().as_uri() + "/"
    with watched_page(browser, site) as page:
        page.goto(site + "tests.html")
        assert page.get_by_role("status").inner_text() == "126 tests in 111 functions; 100 of 111 rows shown"
        assert page.locator("td.platforms").first.locator("span").all_text_contents() == ["a", "b", "c", "+2 more"]
        page.get_by_role("button", name="16 cases").press("Enter")
        page.get_by_role("button", name="Show more").click()
        page.reload()
        assert listed(page)[:2] == ["tests/test_many.py::TestAll::test_all 16 cases", "[_param_0_{n=0}]"]
        assert listed(page)[17:] == others
        page.get_by_role("searchbox").fill("0109")
        assert listed(page) == [others[109]]

        page.goto(site + "causes.html")
        assert "16 tests on a, b, c and 2 more" in page.inner_text("tbody")
        page.get_by_role("link", name="16", exact=True).click()
        expect(page.get_by_role("status")).to_have_text("16 tests in 1 function")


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
    for name in ("index", "causes"):  # which cut long names short
        assert sample.HOSTILE[:30] in shown[f"{name}.html"], name
    for name in ("tests", "platforms", "headroom", "skips", "bot", "logs"):
        assert sample.HOSTILE in shown[f"{name}.html"], name
