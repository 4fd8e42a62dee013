"""The page of one incident."""

import pytest

from bot.settings.load import Settings
from collectors.records import Flaw, Problem
from tests.support import sample_history as sample
from tests.support.incidents import PRICE, play
from tests.support.report_pages import incident_page, ranked, text
from tests.support.sample_history import MATMUL, STEADY, add, failed, near_zero
from tests.support.timeline import Timeline

pytestmark = pytest.mark.slow
GOOD, BAD = "abe" * 10, "abf" * 10


def test_a_breakage_has_its_commits_its_logs_and_its_error_over_time(history, write):
    cases = [MATMUL, MATMUL.replace("32", "64")]
    for number in range(8):
        results = [failed(case, near_zero(number * 1e-6)) for case in cases if number >= 3]
        add(history, number, results, tests=(*STEADY, *cases))
    details = incident_page(write(Settings(repository="acme/shop")))
    landmarks = details.xpath("//*[@class='landmarks']/div")
    assert [text(landmark)[:36] for landmark in landmarks[:2]] == [
        "Last good abeabeabea 2026-03-03 00:0",
        "First bad abfabfabfa 2026-03-03 12:0",
    ]
    assert landmarks[1].xpath(".//a/@href") == [
        f"https://github.example.org/acme/shop/commit/{BAD}",
        "https://ci.example.org/job/3",
    ]
    assert f"https://github.example.org/acme/shop/compare/{GOOD}...{BAD}" in details.xpath("//a/@href")
    assert [excerpt.text[-5:] for excerpt in details.xpath("//pre")] == ["3e-06", "7e-06"]
    assert "The largest seen is 7e-06" in text(details)
    [function] = details.xpath("//*[contains(@class, 'members')]/details")
    assert text(function).endswith("test_matmul 2 cases float32 cuda 62% 5 of 8 float64 cuda 62% 5 of 8")
    assert details.xpath("//summary//*[@class='failed start']/@href") == ["https://ci.example.org/job/3"]


@pytest.mark.parametrize(
    ("letters", "versions", "said"),
    [
        ("...FFF", "111222", "What Last good First bad ROCm 1 2"),
        ("...FFF", "111111", "Nothing that the logs print sets the two jobs apart"),
        ("...FFF", "", "unknown, since the logs print no versions"),
        ("FFFFFF", "111222", "unknown, since there is no good job to compare with"),
    ],
)
def test_it_says_what_changed_in_the_environment_or_that_this_is_unknown(history, write, letters, versions, said):
    play(Timeline(history), {"a.py::test_x": (letters, PRICE)}, [{"ROCm": version} for version in versions])
    assert said in text(incident_page(write()))


def test_jobs_that_no_longer_finish_have_a_page_too(history, write):
    add(history, 0)
    for number in (1, 2, 3):
        add(history, number, tests=(), problems=(Problem(Flaw.COLLECTION_ERROR, "a.py: No module named shop"),))
    site = write()
    assert "1 job on cuda" in text(ranked(site)[0])
    assert "3 jobs in a row" in text(incident_page(site)) and "No module named shop" in text(incident_page(site))


def test_a_rare_nan_is_shown_beside_the_noise_around_it(history, write):
    for number, failure in enumerate([near_zero(), sample.NAN, near_zero()]):
        add(history, number, [failed(MATMUL, failure, passes=1)])
    details = incident_page(write())
    assert details.xpath("//h3/text()") == ["The first log", "The newest log", "The failure that looks most like a bug"]
    assert "flakewarden fix" not in details.xpath("string(//dl[contains(@class, 'commands')])")


def test_a_breakage_shows_its_worst_case_and_the_like_failures_before_its_start(history, write):
    letters = "..FFFFFFFF.FFFFFFFF"
    records = {f"a.py::test_x[{case}]": (letters, near_zero().signature) for case in "abc"}
    play(Timeline(history), records | {"a.py::test_x[d]": (letters, sample.NAN.signature)})
    site = write()
    assert "broken NaN or infinity" in text(ranked(site)[0]) and "also failed 2026-03-01" in text(ranked(site)[0])
    shown = text(incident_page(site))
    assert "nan location mismatch" in shown and "8 times before this start, first on 2026-03-01 at commit3" in shown
