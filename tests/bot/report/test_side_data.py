"""What the pages show beside the verdicts."""

import pytest

from tests.support import sample_history as sample
from tests.support.report_pages import page, page_of, rows, text
from tests.support.sample_history import MATMUL

pytestmark = pytest.mark.slow


def test_skips_quarantine_and_actions(history, write, tmp_path):
    sample.fill(history)
    sample.add_notes(history, tmp_path)
    site = write()
    quarantined, can_go, failing = rows(site, "skips.html")
    assert quarantined.startswith("12 days") and "flaky 2 clean runs" in quarantined
    assert "2 months" in can_go and "can go 20 of 20 clean runs" in can_go
    assert "5.1 years" in failing and "still fails ROCm gives wrong results" in failing
    assert "Opened an issue" in (first := rows(site, "bot.html")[-1]) and "It failed 8 of 40 runs." in first
    assert "Quarantined on every platform for 12 days" in text(page(site, page_of(MATMUL)))
