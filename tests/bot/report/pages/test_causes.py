"""The list of causes."""

import pytest

from tests.support.report_pages import page, page_of
from tests.support.sample_history import CONV, MATMUL, NAN, SOFTMAX, add, failed, near_zero

pytestmark = pytest.mark.slow


def test_a_shared_cause_links_to_its_own_page_and_any_other_to_its_test(history, write):
    add(history, 0, [failed(MATMUL, near_zero()), failed(CONV, near_zero()), failed(SOFTMAX, NAN)])
    site = write()
    shared, alone = page(site, "causes.html").xpath("//tbody//a/@href")
    assert shared.startswith("causes/") and (site / shared).exists()
    assert alone == page_of(SOFTMAX)
