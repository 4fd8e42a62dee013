import csv
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from bot.report.csv_export import as_text
from bot.report.filters import argument, web_address
from bot.report.overview import page_id
from bot.report.times import age
from bot.settings.load import Settings
from bot.support.formatting import duration
from collectors.errors import UserError
from collectors.records import Failure, Flaw, Kind, Origin, Outcome, Problem, Result, Signature
from tests.support import sample_history as sample
from tests.support.sample_history import CONV, DOWNLOAD, MATMUL, NOW, OWN_FAULT, SOFTMAX, add, failed, near_zero


def page(site, name):
    return html.fromstring((site / name).read_text(encoding="utf-8"))


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def rows(site, name, table="table"):
    return [text(row) for row in page(site, name).xpath(f"//{table}/tbody/tr")]


def page_of(test):
    return f"tests/{page_id(test)}.html"


def test_the_front_page_lists_the_worst_first_and_says_what_was_not_read(history, write):
    sample.fill(history)
    front = page(write(), "index.html")
    assert [link.text_content() for link in front.xpath("//tbody//a")] == [SOFTMAX, MATMUL, CONV, DOWNLOAD]
    assert "4 tests need attention" in text(front)
    assert "2 jobs could not be read in full (1 in the last 7 days)" in text(front)
    assert "outage" not in text(front)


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


def test_an_outage_or_an_unread_log_is_never_good_news(history, write):
    add(history, 0, tests=(), problems=(Problem(Flaw.NO_TESTS, "nothing here"),))
    assert page(write(), "index.html").xpath("string(//h1)") == "No test results were read"
    assert rows(write(), "logs.html")[0].endswith("No tests found nothing here test.log")
    sample.add_outage(history)
    front = page(write(), "index.html")
    assert front.xpath("string(//h1)") == "CI is failing as a whole"
    assert "On rocm , 30 of 30 tests failed" in text(front.xpath("//*[@role='alert']")[0])
    add(history, 41, platform="rocm")
    assert page(write(), "index.html").xpath("string(//h1)") == "No test needs attention"
    assert "Outages: 1 job" in text(page(write(), "logs.html"))


def test_every_page_of_an_empty_history_says_what_to_do(write):
    pages = list(write().glob("*.html"))
    assert len(pages) == 8
    assert all(page(each.parent, each.name).xpath("//*[@class='empty']") for each in pages)


def test_the_map_has_a_cell_for_each_test_and_platform(history, write):
    sample.fill(history)
    assert rows(write(), "platforms.html", "table[@id='map']")[:2] == [
        "tests/test_nn.py:: test_softmax – 15% broken",
        "tests/test_ops.py:: test_matmul[float32] 20% flaky 10% flaky",
    ]


def test_skips_quarantine_headroom_and_actions(history, write, tmp_path):
    sample.fill(history)
    sample.add_notes(history, tmp_path)
    site = write()
    quarantined, can_go, oldest, _ = rows(site, "skips.html")
    assert quarantined.startswith("12 days") and "flaky 2 clean runs" in quarantined
    assert can_go.startswith("2 months") and "can go 20 of 20 clean runs" in can_go
    assert oldest.startswith("5.1 years") and "still fails ROCm gives wrong results" in oldest
    worst, tight = rows(site, "headroom.html")
    assert "over 1,000%" in worst and "82%" in tight
    assert "Opened an issue" in (first := rows(site, "bot.html")[-1]) and "It failed 8 of 40 runs." in first
    assert "Quarantined on every platform for 12 days" in text(page(site, page_of(MATMUL)))


def test_skips_are_read_from_the_checkout_with_their_ages(write, tmp_path, commit_all, monkeypatch):
    (tmp_path / "test_nn.py").write_text(
        "import sys, pytest\n\n@pytest.mark.skipif(sys.platform == 'win32', reason='fails')\ndef test_pad(): ...\n"
    )
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2023-03-20T00:00:00Z")
    commit_all(tmp_path)
    assert rows(write(), "skips.html") == ["3.0 years 2023-03-20 test_pad test_nn.py:3 · fails windows not tried"]


def test_the_bots_copy_of_the_quarantine_list_is_used_where_it_is_newer(history, write, tmp_path):
    entry = "[[quarantine]]\ntest = '{}'\nfingerprint = 'ab'".format
    history.put_note("ledger", "quarantine", {"version": 1, "time": NOW, "text": entry("test_merged")})
    assert "test_merged" in rows(write(), "skips.html")[0]
    (local := tmp_path / "flakewarden-quarantine.toml").write_text(entry("test_local"))
    for seconds, shown in ((-1, "test_merged"), (1, "test_local")):
        os.utime(local, (0, NOW.timestamp() + seconds))
        assert shown in rows(write(), "skips.html")[0]


def test_a_job_with_no_name_or_link_is_known_by_its_file(history, write):
    add(history, 0, [failed(MATMUL, near_zero())], url=None)
    assert "test.log" in rows(write(), page_of(MATMUL))[0]


def test_a_broken_quarantine_list_is_shown_and_costs_nothing_else(history, write, tmp_path):
    sample.fill(history)
    (tmp_path / "flakewarden-quarantine.toml").write_text("[[quarantine")
    site = write()
    assert "flakewarden-quarantine.toml is not valid TOML" in text(page(site, "skips.html"))
    assert str(tmp_path) not in text(page(site, "skips.html"))
    assert len(rows(site, "index.html")) == 4


@pytest.mark.parametrize("size", [0.0, 5e-324, 1e308, float("inf"), float("nan"), -1.0, None])
def test_any_number_can_be_drawn(history, write, size):
    odd = Signature(Kind.TOLERANCE, "torch", message="far", rtol=size, atol=size, max_abs=size, max_rel=size)
    add(history, 0, [failed(MATMUL, near_zero(), passes=1)])
    add(history, 1, [failed(MATMUL, Failure(odd))], seconds=size)
    details = page(write(), page_of(MATMUL))
    heights = [float(height.rstrip("%")) for height in details.xpath("//circle/@cy")]
    assert heights and all(0 <= height <= 100 for height in heights)


def test_a_test_seen_only_in_a_trial(history, write):
    add(history, 0, [Result(MATMUL, Outcome.PASSED, (Failure(seed=17),), passes=199)], origin=Origin.LOCAL)
    site = write()
    assert "0.5% 1 of 200 in trials" in rows(site, "index.html")[0]
    assert "seed 17" in text(page(site, page_of(MATMUL)))


def test_a_page_stays_small_however_often_its_test_failed(history, write):
    for number in range(160):
        add(history, number, [failed(MATMUL, near_zero(line=number), passes=1)], hours=1)
    site = write()
    assert (site / page_of(MATMUL)).stat().st_size < 40_000
    assert "20 of 160 are shown" in text(page(site, page_of(MATMUL)))


def test_the_later_pages_of_a_large_report_are_brief_but_have_every_part(history, write, monkeypatch):
    monkeypatch.setattr("bot.report.site.FULL_PAGES", 0)
    sample.fill(history)
    details = page(write(), page_of(MATMUL))
    assert details.xpath("//*[@class='heading']/h2/text()") == ["cuda", "rocm"]
    assert len(details.xpath("//*[@class='runs']")) == 1 and details.xpath("//circle") and details.xpath("//pre")
    assert "5 of 12 are shown" in text(details)


def test_a_template_can_be_overridden(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours" / "report").mkdir(parents=True)
    (tmp_path / "ours" / "report" / "bot.html").write_text("<p>{{ notes.actions|length }} actions")
    assert text(page(write(Settings(templates="ours")), "bot.html")) == "0 actions"
    (tmp_path / "ours" / "report" / "bot.html").write_text("{{ nonsense }}")
    with pytest.raises(UserError, match=r"report/bot\.html.*nonsense"):
        write(Settings(templates="ours"))


def test_the_csv_has_the_verdicts_and_no_formula(history, write, tmp_path):
    sample.fill(history)
    sample.add_hostile(history, tmp_path)
    table = list(csv.DictReader(io.StringIO((write() / "tests.csv").read_text(encoding="utf-8-sig"))))
    assert [table[0][key] for key in ("test", "platform", "verdict", "runs", "failures", "rate")] == [
        *(SOFTMAX, "rocm", "broken"),
        *("40", "6", "0.15"),
    ]
    assert "'" + sample.HOSTILE_TEST in [row["test"] for row in table]


@given(st.text(' \t\r\n;"=+-@1a'))
def test_no_cell_starts_a_formula_however_the_line_is_split(cell):
    safe = as_text(cell)
    assert safe.replace("'", "") == cell
    for separator in ";\t\r\n":
        assert not any(piece.lstrip(' "').startswith(tuple("=+-@")) for piece in safe.split(separator))


@pytest.mark.parametrize(
    "url",
    [
        "javascript:1",
        " javascript:1",
        "java\tscript:1",
        "data:text/html,x",
        "//a.test",
        "http://",
        "http://[",
        "file:///",
    ],
)
def test_only_web_addresses_are_linked(url):
    assert web_address(url) is None


def test_a_link_loses_its_password():
    assert web_address("https://me:secret@ci.test:8443/job/a%2Fb?x=1#L3") == "https://ci.test:8443/job/a%2Fb?x=1#L3"


def test_a_name_is_offered_to_the_shell_only_as_one_plain_argument():
    assert argument("t.py::test[$(id) 'a']") == "'t.py::test[$(id) '\"'\"'a'\"'\"']'"
    assert argument("--command=id") == "-- --command=id"
    assert argument("t.py::test\x1b[201~\nid") is None


def test_wording():
    assert [*map(duration, (0, 59.7, 1200, 3590, 6500, 5e6))] == ["0 s", "1 min", "20 min", "1.0 h", "1.8 h", "1,389 h"]
    assert [age(day, NOW) for day in ("2026-03-23", "2026-03-21", "2025-03-22")] == [
        "under a day",
        "1 day",
        "12 months",
    ]


def test_workers_write_the_same_pages_as_one_process(history, write, monkeypatch):
    monkeypatch.setattr("bot.report.site.FULL_PAGES", 0)
    sample.fill(history)
    pages = []
    for cores in (1, 2):
        monkeypatch.setattr("bot.report.site.usable_cores", lambda cores=cores: cores)
        pages.append({path.name: path.read_bytes() for path in (write() / "tests").iterdir()})
    assert pages[0] == pages[1] != {}
