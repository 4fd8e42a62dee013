"""The front page."""

import pytest

from bot.settings.load import Settings
from collectors.records import Flaw, Problem
from tests.support import sample_history as sample
from tests.support.report_pages import page, ranked, rows, text
from tests.support.sample_history import DOWNLOAD, NAN, REFUSED, SOFTMAX, STEADY, add, failed

pytestmark = pytest.mark.slow


def test_each_incident_says_what_where_since_when_its_cost_its_issue_and_the_next_step(history, write, tmp_path):
    sample.fill(history)
    sample.add_notes(history, tmp_path)
    site = write(Settings(repository="acme/shop"))
    broken, flaky, _, suspect = ranked(site)
    assert text(broken) == (
        "test_softmax : NaN or infinity broken NaN or infinity 1 test on rocm , in test_nn.py "
        "Next: Read git log addaddadda..adeadeadea . Since 2026-03-19 first bad adeadeadea Recent cost 6 red jobs "
        "Read first log newest log no issue known"
    )
    assert broken.xpath(".//dl//a/@href") == [
        "https://github.example.org/acme/shop/commit/" + "ade" * 10,
        "https://ci.example.org/job/34",
        "https://ci.example.org/job/39",
    ]
    assert "Quarantined" in text(flaky) and "test_download" in text(suspect)
    assert flaky.xpath(".//a[.='issue #12']/@href") == ["https://github.example.org/issues/12"]
    front = text(page(site, "index.html"))
    assert "3 open · 1 too early to say · 0 over" in front
    assert "1 job of the last 7 days could not be read in full" in front and "2 jobs could not be read" in front
    assert "outage" not in front


def test_an_outage_stands_above_the_list_and_a_cut_log_does_not_end_it(history, write):
    sample.fill(history)
    sample.add_outage(history)
    add(history, 41, tests=STEADY[:2], platform="rocm", problems=(Problem(Flaw.CUT_SHORT, "it ends mid-run"),))
    site = write()
    front = text(page(site, "index.html"))
    assert 0 < front.index("Ongoing outage") < front.index("What to fix first")
    assert any(row.startswith("rocm") and "Outage" in row for row in rows(site, "platforms.html"))


def test_an_outage_alone_is_no_all_clear(history, write):
    add(history, 38, platform="rocm")
    sample.add_outage(history)
    assert page(write(), "index.html").xpath("string(//h1)") == "CI is failing as a whole"


def test_a_platform_that_has_fallen_silent_is_named(history, write):
    add(history, 0, platform="rocm")
    add(history, 39)
    assert "No results have come from rocm since 2026-03-02" in text(page(write(), "index.html"))


def test_with_only_suspects_it_says_that_it_is_too_early(history, write):
    add(history, 0, [failed(DOWNLOAD, REFUSED)])
    site = write()
    assert "too early to say why" in text(page(site, "index.html")) and "test_download" in text(ranked(site)[0])


def test_what_is_over_is_not_ranked(history, write):
    for number in range(30):
        add(history, number, [failed(SOFTMAX, NAN)] if 5 <= number < 10 else [], tests=(*STEADY, SOFTMAX))
    front = text(page(write(), "index.html"))
    assert "No test needs attention" in front and "0 open · 0 too early to say · 1 over" in front
