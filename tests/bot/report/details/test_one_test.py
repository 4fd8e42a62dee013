"""The page of one test."""

import pytest

from bot.settings.load import Settings
from collectors.records import Failure, Kind, Signature
from tests.support import sample_history as sample
from tests.support.report_pages import page, page_of, rows, text
from tests.support.sample_history import MATMUL, OWN_FAULT, REFUSED, SOFTMAX, STEADY, add, failed, near_zero

pytestmark = pytest.mark.slow


def test_a_tests_page_has_its_runs_errors_diagnosis_and_logs(history, write):
    sample.fill(history)
    site = write()
    details = page(site, page_of(MATMUL))
    assert [text(key) for key in details.xpath("//*[@class='runs']//span[contains(@class, 'key')]")] == [
        *("33 passed", "8 failed"),
        *("36 passed", "4 failed"),
    ]
    assert "atol is 0, and the failing values are near zero" in text(details)
    assert "Max absolute difference" in details.xpath("string(//pre)")
    assert len(details.xpath("//circle")) == 2 * 12
    assert details.xpath("//tbody//a/@href")[0] == "https://ci.example.org/job/38"
    [incident] = set(details.xpath("//a[contains(@href, 'incidents/')]/@href"))
    assert text(page(site / "tests", incident).xpath("//h1")[0]).startswith("test_matmul")


def test_a_bug_is_not_offered_a_looser_tolerance(history, write):
    sample.fill(history)
    site = write()
    assert "flakewarden fix" not in text(page(site, page_of(SOFTMAX)))
    assert "no tolerance covers that" in text(page(site, page_of(SOFTMAX)))
    assert "Not counted: the pull request’s own" in text(page(site, page_of(OWN_FAULT)))


def test_a_job_with_no_name_or_link_is_known_by_its_file(history, write):
    add(history, 0, [failed(MATMUL, near_zero())], url=None)
    assert "test.log" in rows(write(), page_of(MATMUL))[0]


@pytest.mark.parametrize("size", [0.0, 5e-324, 1e308, float("inf"), float("nan"), -1.0, None])
def test_any_number_can_be_drawn(history, write, size):
    odd = Signature(Kind.TOLERANCE, "torch", message="far", rtol=size, atol=size, max_abs=size, max_rel=size)
    add(history, 0, [failed(MATMUL, near_zero(), passes=1)])
    add(history, 1, [failed(MATMUL, Failure(odd))], seconds=size)
    details = page(write(), page_of(MATMUL))
    heights = [float(height.rstrip("%")) for height in details.xpath("//circle/@cy")]
    assert heights and all(0 <= height <= 100 for height in heights)


def test_however_often_a_test_failed_its_page_is_small_and_has_the_first_log_and_the_largest_error(history, write):
    for number in range(160):
        error = 8e-6 if number == 7 else 2e-6
        add(history, number, [failed(MATMUL, near_zero(error, line=number), passes=1)], hours=1)
    site = write(Settings(repository="acme/shop"))
    details = page(site, page_of(MATMUL))
    assert (site / page_of(MATMUL)).stat().st_size < 40_000
    assert "20 of 160 are shown" in text(details)
    assert "The largest seen is 8e-06 , on 2026-03-02. The newest is 2e-06." in text(details)
    assert details.xpath("//tbody/tr[last()]//a/@href") == [
        "https://ci.example.org/job/0",
        "https://github.example.org/acme/shop/commit/" + "abc" * 10,
    ]


def test_a_failure_in_an_outage_is_shown_on_its_platform(history, write):
    tests = (*STEADY, MATMUL)
    for number in range(4):
        add(history, number, [failed(MATMUL, near_zero(), passes=1)], tests=tests)
        add(history, number, [failed(test, REFUSED) for test in tests if number == 2], tests=tests, platform="rocm")
    site = write()
    assert "stable rocm excused 1 failure" in text(page(site, page_of(MATMUL)))
    assert rows(site, "platforms.html", "table[@id='map']")[0].endswith("flaky excused 1 failure")


def test_a_fixed_test_reads_as_over(history, write):
    for number in range(30):
        add(history, number, [failed(SOFTMAX, sample.NAN)] if 5 <= number < 10 else [], tests=(*STEADY, SOFTMAX))
    shown = text(page(write(), page_of(SOFTMAX)))
    assert "This is over" in shown and "Why it failed" in shown and "over was 5 of 30" in shown
