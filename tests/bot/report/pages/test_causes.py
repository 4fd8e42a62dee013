"""The list of incidents."""

import pytest

from tests.support.incidents import HELPER, PRICE, STOCK, play
from tests.support.report_pages import listed, page, text
from tests.support.timeline import Timeline

pytestmark = pytest.mark.slow


def sections(site):
    return {
        text(section.find("h2")): [text(link) for link in section.xpath(".//a[@class='incident']/b")]
        for section in page(site, "causes.html").xpath("//section")
    }


def test_what_is_open_comes_first_and_a_shared_helper_joins_nothing(history, write):
    records = {
        "a.py::test_ended": ("..FFFF" + "." * 24, STOCK),
        "b.py::test_early": ("." * 10 + "F" * 20, HELPER),
        "c.py::test_late": ("." * 25 + "F" * 5, HELPER),
        "d.py::test_once": ("." * 29 + "F", PRICE),
    }
    play(Timeline(history), records)
    site = write()
    assert sections(site) == {
        "Open: 2": ["test_early", "test_late"],
        "Too early to say: 1": ["test_once"],
        "Over: 1": ["test_ended"],
    }
    assert "first bad commit11" in text(page(site, "causes.html").xpath("//tbody/tr")[0])


def test_the_part_of_a_breakage_that_is_over_has_a_page_of_its_own(history, write):
    play(Timeline(history), {"a.py::test_x": (".." + "F" * 28, STOCK), "a.py::test_y": ("..FFFF" + "." * 24, STOCK)})
    site = write()
    assert sections(site) == {"Open: 1": ["test_x"], "Over: 1": ["test_y"]}
    assert len({row["incident"] for row in listed(site).values()}) == len(list(site.glob("incidents/*"))) == 2
