"""What the list of tests is given. `test_browser.py` has what is drawn from it."""

import pytest

from collectors.records import Failure, Origin, Outcome, Result
from tests.support import sample_history as sample
from tests.support.report_pages import listed, page, page_of, rows, text
from tests.support.sample_history import MATMUL, STEADY, add, failed, near_zero

pytestmark = pytest.mark.slow


def test_neither_later_noise_nor_a_quarantine_elsewhere_covers_a_nan(history, write, tmp_path):
    for number, failure in enumerate([near_zero(), sample.NAN, near_zero()]):
        add(history, number, [failed(MATMUL, failure, passes=1)])
    entry = f"[[quarantine]]\ntest = '{MATMUL}'\nplatform = 'rocm'\nfingerprint = 'ab'"
    (tmp_path / "flakewarden-quarantine.toml").write_text(entry)
    site = write()
    assert listed(site)[MATMUL, "cuda"]["hint"] == "NaN or infinity"
    assert (site / "tests.js").read_text().endswith(",{});\n")
    assert page(site, "index.html").xpath("//li//*[contains(@class, 'tag')]/text()") == ["NaN or infinity"]


def test_a_small_error_far_above_the_others_is_not_called_noise(history, write):
    for number, error in enumerate([3e-8, 3e-6, 4e-8]):
        add(history, number, [failed(MATMUL, near_zero(error), passes=1)])
    site = write()
    assert listed(site)[MATMUL, "cuda"]["hint"] == "Too large for rounding"
    assert page(site, "index.html").xpath("//li//*[contains(@class, 'tag')]/text()") == ["Too large for rounding"]
    assert "others had as little as 3e-08" in text(page(site, page_of(MATMUL)))


def test_a_test_seen_only_in_a_trial(history, write):
    add(history, 0, [Result(MATMUL, Outcome.PASSED, (Failure(seed=17),), passes=199)], origin=Origin.LOCAL)
    site = write()
    assert "0.5% 1 of 200 in trials" in rows(site, "tests.html", "table[@id='worst']")[0]
    assert "seed 17" in text(page(site, page_of(MATMUL)))


def test_stable_tests_that_are_cut_are_counted(history, write, monkeypatch):
    monkeypatch.setattr("bot.report.overview.MAX_STABLE_TESTS", 2)
    add(history, 0, [failed(test, sample.NAN) for test in STEADY[:5]], pr=7, branch="topic")
    site = write()
    assert len(listed(site)) == 2
    assert "3 more stable tests failed in a way that does not count" in text(page(site, "tests.html"))
