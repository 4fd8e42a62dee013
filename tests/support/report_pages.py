"""Reads the pages of a report that was written to a folder."""

from lxml import html

from bot.report.overview import page_id


def page(site, name):
    return html.fromstring((site / name).read_text(encoding="utf-8"))


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def rows(site, name, table="table"):
    return [text(row) for row in page(site, name).xpath(f"//{table}/tbody/tr")]


def page_of(test):
    return f"tests/{page_id(test)}.html"
