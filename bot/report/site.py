"""Every file of the report, by its name. The static folder and the server both get theirs here."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

import jinja2

from bot.history.store import History
from bot.report import charts, filters
from bot.report.details import BRIEF, FULL, Limits, details_of_cause, details_of_test
from bot.report.overview import Overview, Row, page_id
from bot.report.side_data import SideData
from bot.settings.load import Settings
from bot.support.environment import usable_cores
from bot.support.formatting import counted, duration, percent
from bot.support.parallel import in_workers
from bot.support.templating import environment
from bot.verdicts.model import State
from collectors.errors import UserError

PAGES = {
    "index.html": "Tests",
    "causes.html": "Causes",
    "platforms.html": "Platforms",
    "trends.html": "Trends",
    "headroom.html": "Headroom",
    "skips.html": "Skips",
    "bot.html": "Bot",
    "logs.html": "Logs",
}
ASSETS = ("report.css", "report.js")
DATA, CSV = "tests.js", "tests.csv"
POLICY = "default-src 'none'; script-src {0}; style-src {0}; img-src data:; base-uri 'none'; form-action 'none'"
FIRST_ROWS = 100  # of the list of tests; report.js draws the rest from tests.js
_WORDING_FILTERS = "age clip day facts figure headline hint minute particulars split_name web_address with_code"
FULL_PAGES = 400  # in a static report, the tests after the worst so many get a brief page
_MAX_WORKERS = 2  # each ends up with its own copy of much of the history
_BATCH = 200  # pages whose excerpts are fetched together


def report_templates(settings: Settings) -> jinja2.Environment:
    templates = environment(settings.template_overrides)
    templates.filters.update({name: getattr(filters, name) for name in _WORDING_FILTERS.split()})
    templates.filters.update(number="{:,}".format, percent=percent, counted=counted, duration=duration, page_id=page_id)
    templates.globals.update(pages=PAGES, states=list(State), charts=charts)
    return templates


@dataclass(frozen=True)
class ReportSite:
    findings: Overview
    notes: SideData
    history: History
    templates: jinja2.Environment
    now: datetime
    live: bool = False
    alerts: Sequence[str] = ()  # the server's own, by their names in layout.html

    @property
    def repository(self) -> str | None:
        return self.notes.settings.github_repository

    def is_quarantined(self, row: Row) -> bool:
        entries = self.notes.quarantine_of(self.findings.test_by_id[row.page])
        return any(entry.holds_on(row.platform) for entry in entries)

    def names(self) -> list[str]:
        """The front page comes last, so that it never links to a page that is not written yet."""
        tests = [f"tests/{page}.html" for page in self.findings.test_by_id]
        causes = [f"causes/{page}.html" for page in self.findings.shared_causes]
        return [*ASSETS, *tests, *causes, DATA, CSV, *reversed(PAGES)]

    def files(self) -> Iterator[tuple[str, bytes]]:
        tests = list(self.findings.tests)

        def pages_from(start: int) -> list[tuple[str, bytes]]:
            return list(self._test_pages(tests[start : start + _BATCH], FULL if start < FULL_PAGES else BRIEF))

        workers = min(usable_cores(), _MAX_WORKERS) if len(tests) > FULL_PAGES and sys.platform == "linux" else 1
        if workers > 1:
            self.history.database.close()  # a connection must not cross a fork; each process then opens its own
        with in_workers(pages_from, range(0, len(tests), _BATCH), workers, "fork") as batches:
            others = [(name, self.file(name)) for name in self.names() if not name.startswith("tests/")]
            for batch in batches:
                yield from batch
        yield from ((name, content) for name, content in others if content is not None)

    def file(self, name: str) -> bytes | None:
        folder, _, page = name.removesuffix(".html").partition("/") if name.endswith(".html") else ("", "", "")
        if folder == "tests" and page in self.findings.test_by_id:
            return next(self._test_pages([self.findings.test_by_id[page]], FULL))[1]
        if folder == "causes" and page in self.findings.shared_causes:
            details = details_of_cause(self.findings, page)
            excerpts = self.history.excerpts([details.failures[0].failure_id])
            return self.render("cause.html", root="../", section="causes.html", details=details, excerpts=excerpts)
        if name == "index.html":
            return self.render(name, first_rows=self._first_rows())
        if name in PAGES or name in ASSETS:
            return self.render(name)
        if name == DATA:
            return self._data()
        return self.findings.csv if name == CSV else None

    def render(self, template: str, **values: Any) -> bytes:
        shared = {"root": "", "section": template, "site": self, "findings": self.findings, "notes": self.notes}
        policy = POLICY.format("'self'" if self.live else "'self' file:")
        try:
            text = self.templates.get_template(f"report/{template}").render(shared | values, policy=policy)
        except jinja2.TemplateError as error:
            raise UserError(f"the template report/{template} cannot be used: {error}") from error
        return text.encode(errors="replace")

    def _test_pages(self, tests: list[str], limits: Limits) -> Iterator[tuple[str, bytes]]:
        batch = [details_of_test(self.findings, test, limits) for test in tests]
        excerpts = self.history.excerpts(way.newest.failure_id for details in batch for way in details.ways)
        for details in batch:
            page = self.render("test.html", root="../", section="index.html", details=details, excerpts=excerpts)
            yield f"tests/{self.findings.ids[details.test]}.html", page

    def _first_rows(self) -> list[list[Row]]:
        """For each test, the rows of its platforms, the worst first."""
        groups: dict[str, list[Row]] = {page: [] for page in islice(self.findings.test_by_id, FIRST_ROWS)}
        for row in self.findings.rows:
            if row.page in groups and row.state != State.STABLE:
                groups[row.page].append(row)
        return [rows for rows in groups.values() if rows]

    def _data(self) -> bytes:
        """A script, since a page opened from a file may not fetch JSON."""
        quarantined = [place for place, row in enumerate(self.findings.rows) if self.is_quarantined(row)]
        return f"flakewarden.list({self.findings.rows_as_json},{json.dumps(quarantined)});\n".encode()
