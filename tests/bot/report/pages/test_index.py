"""The front page and its list of tests."""

import pytest

from collectors.records import Failure, Origin, Outcome, Result
from tests.support import sample_history as sample
from tests.support.report_pages import page, page_of, rows, text
from tests.support.sample_history import CONV, DOWNLOAD, MATMUL, SOFTMAX, add, failed, near_zero

pytestmark = pytest.mark.slow


def test_the_front_page_lists_the_worst_first_and_says_what_was_not_read(history, write):
    sample.fill(history)
    front = page(write(), "index.html")
    assert [link.text_content() for link in front.xpath("//tbody//a")] == [SOFTMAX, MATMUL, CONV, DOWNLOAD]
    assert "4 tests need attention" in text(front)
    assert "2 jobs could not be read in full (1 in the last 7 days)" in text(front)
    assert "outage" not in text(front)


def test_neither_later_noise_nor_a_quarantine_elsewhere_covers_a_nan(history, write, tmp_path):
    for number, failure in enumerate([near_zero(), sample.NAN, near_zero()]):
        add(history, number, [failed(MATMUL, failure, passes=1)])
    entry = f"[[quarantine]]\ntest = '{MATMUL}'\nplatform = 'rocm'\nfingerprint = 'ab'"
    (tmp_path / "flakewarden-quarantine.toml").write_text(entry)
    tags = page(write(), "index.html").xpath("//tbody//*[contains(@class, 'tag') and not(@hidden)]/text()")
    assert tags == ["NaN or infinity"]


def test_a_small_error_far_above_the_others_is_not_called_noise(history, write):
    for number, error in enumerate([3e-8, 3e-6, 4e-8]):
        add(history, number, [failed(MATMUL, near_zero(error), passes=1)])
    site = write()
    tags = page(site, "index.html").xpath("//tbody//*[contains(@class, 'tag') and not(@hidden)]/text()")
    assert tags == ["Too large for rounding"]
    assert "others had as little as 3e-08" in next(site.glob("tests/*.html")).read_text()


def test_a_test_seen_only_in_a_trial(history, write):
    add(history, 0, [Result(MATMUL, Outcome.PASSED, (Failure(seed=17),), passes=199)], origin=Origin.LOCAL)
    site = write()
    assert "0.5% 1 of 200 in trials" in rows(site, "index.html")[0]
    assert "seed 17" in text(page(site, page_of(MATMUL)))
