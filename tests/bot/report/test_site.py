"""The report as a whole."""

import pytest

from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support import sample_history as sample
from tests.support.report_pages import incident_page, page, page_of, text
from tests.support.sample_history import MATMUL

pytestmark = pytest.mark.slow


def test_every_page_of_an_empty_history_says_what_to_do(write):
    pages = list(write().glob("*.html"))
    assert len(pages) == 9
    assert all(page(each.parent, each.name).xpath("//*[@class='empty']") for each in pages)


def test_the_later_pages_of_a_large_report_are_brief_but_have_every_part(history, write, monkeypatch):
    monkeypatch.setattr("bot.report.site.FULL_PAGES", 0)
    sample.fill(history)
    site = write()
    assert incident_page(site).xpath("//*[@class='cells']//*[contains(@class, 'start')]")
    details = page(site, page_of(MATMUL))
    assert details.xpath("//*[@class='heading']/h2/text()") == ["cuda"]
    assert "On other platforms rocm flaky , 4 of 40" in text(details)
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


def test_workers_write_the_same_pages_as_one_process(history, write, monkeypatch):
    monkeypatch.setattr("bot.report.site.FULL_PAGES", 0)
    sample.fill(history)
    pages = []
    for cores in (1, 2):
        monkeypatch.setattr("bot.report.site.usable_cores", lambda cores=cores: cores)
        pages.append({path.name: path.read_bytes() for path in write().glob("*/*.html")})
    assert pages[0] == pages[1] != {}
