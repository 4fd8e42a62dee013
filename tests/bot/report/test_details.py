"""The page of one test."""

import pytest

from collectors.records import Failure, Kind, Signature
from tests.support import sample_history as sample
from tests.support.report_pages import page, page_of, rows, text
from tests.support.sample_history import CONV, MATMUL, OWN_FAULT, SOFTMAX, add, failed, near_zero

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
    [shared] = details.xpath("//a[contains(., 'same cause')]/@href")
    assert [link.text_content() for link in page(site / "tests", shared).xpath("(//table)[1]//a")] == [MATMUL, CONV]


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


def test_a_page_stays_small_however_often_its_test_failed(history, write):
    for number in range(160):
        add(history, number, [failed(MATMUL, near_zero(line=number), passes=1)], hours=1)
    site = write()
    assert (site / page_of(MATMUL)).stat().st_size < 40_000
    assert "20 of 160 are shown" in text(page(site, page_of(MATMUL)))
