"""Reads the pages of a report that was written to a folder."""

import json

from lxml import html

from bot.report.filters import page_id


def page(site, name):
    return html.fromstring((site / name).read_text(encoding="utf-8").replace("<wbr>", ""))


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def rows(site, name, table="table"):
    return [text(row) for row in page(site, name).xpath(f"//{table}/tbody/tr")]


def ranked(site):
    """The front page's incidents."""
    return page(site, "index.html").xpath("//ol/li")


def incident_page(site, rank=1):
    return page(site, ranked(site)[rank - 1].xpath(".//h2/a/@href")[0])


def listed(site):
    """What the list of tests is given of each test on each platform."""
    script = (site / "tests.js").read_text(encoding="utf-8").partition("flakewarden.list(")[2]
    data, _ = json.loads(f"[{script.strip().removesuffix(');')}]")
    results = [[data["values"][position] for position in result] for result in data["results"]]
    found = {}
    for test in (dict(zip(data["test_fields"], values, strict=True)) for values in data["tests"]):
        numbers = data["verdicts"][test["verdicts"]]
        for platform, result in zip(numbers[::2], numbers[1::2], strict=True):
            fields = zip(data["result_fields"], results[result], strict=True)
            found[test["id"], data["platforms"][platform]] = dict(fields)
    return found


def page_of(test):
    return f"tests/{page_id(test)}.html"
