"""Every file of the report, by its name. The static folder and the server both get theirs here."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import jinja2

from bot.history.store import History
from bot.report import charts, failure_words, filters, times
from bot.report.details import BRIEF, FULL, Limits, details_of_cause, details_of_test
from bot.report.list_rows import Row
from bot.report.overview import Overview, page_id
from bot.report.page import all_pages
from bot.report.side_data import SideData
from bot.settings.load import Settings
from bot.support.environment import usable_cores
from bot.support.formatting import counted, duration, percent
from bot.support.parallel import in_workers
from bot.support.templating import environment
from bot.verdicts.model import State
from collectors.errors import UserError

ASSETS = ("report.css", "report.js")
DATA = "tests.js"
CSV = "tests.csv"
POLICY = "default-src 'none'; script-src {0}; style-src {0}; img-src data:; base-uri 'none'; form-action 'none'"
FULL_PAGES = 400  # in a static report, the tests after the worst so many get a brief page
_MAX_WORKERS = 2  # each ends up with its own copy of much of the history
_BATCH = 200  # pages whose excerpts are fetched together


def report_templates(settings: Settings) -> jinja2.Environment:
    templates = environment(settings.template_overrides)
    templates.filters.update(
        age=times.age,
        clip=filters.clip,
        counted=counted,
        day=times.day,
        duration=duration,
        facts=failure_words.facts,
        figure=filters.figure,
        headline=failure_words.headline,
        hint=failure_words.hint,
        minute=times.minute,
        number="{:,}".format,
        page_id=page_id,
        particulars=failure_words.particulars,
        percent=percent,
        split_name=filters.split_name,
        web_address=filters.web_address,
        with_code=filters.with_code,
    )
    titles = {name: page.title for name, page in all_pages().items()}
    templates.globals.update(pages=titles, states=list(State), charts=charts)
    return templates


@dataclass(frozen=True)
class ReportSite:
    """The report at one moment."""

    overview: Overview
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
        entries = self.notes.quarantine_of(self.overview.test_by_id[row.page])
        return any(entry.holds_on(row.platform) for entry in entries)

    def names(self) -> list[str]:
        """Return every file's name. The front page comes last, so that it links to no page that is not written yet."""
        tests = [f"tests/{page}.html" for page in self.overview.test_by_id]
        causes = [f"causes/{page}.html" for page in self.overview.shared_causes]
        return [*ASSETS, *tests, *causes, DATA, CSV, *reversed(all_pages())]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yield every file with its name. Workers make the tests' pages while this process makes the rest."""
        tests = list(self.overview.tests)

        def pages_from(start: int) -> list[tuple[str, bytes]]:
            limits = FULL if start < FULL_PAGES else BRIEF
            return self._test_pages(tests[start : start + _BATCH], limits)

        workers = 1
        if len(tests) > FULL_PAGES and sys.platform == "linux":
            workers = min(usable_cores(), _MAX_WORKERS)
        if workers > 1:
            self.history.database.close()  # a connection must not cross a fork; each process then opens its own
        with in_workers(pages_from, range(0, len(tests), _BATCH), workers, "fork") as batches:
            others = [(name, self.file(name)) for name in self.names() if not name.startswith("tests/")]
            for batch in batches:
                yield from batch
        for name, content in others:
            if content is not None:
                yield name, content

    def file(self, name: str) -> bytes | None:
        """Return the file of that name, or None if the report has none."""
        if name in all_pages():
            return self.render(name, **all_pages()[name].values(self.overview, self.notes))
        if name in ASSETS:
            return self.render(name)
        if name == DATA:
            return self._data()
        if name == CSV:
            return self.overview.csv
        if not name.endswith(".html"):
            return None
        folder, _, page = name.removesuffix(".html").partition("/")
        if folder == "tests" and page in self.overview.test_by_id:
            [(_, content)] = self._test_pages([self.overview.test_by_id[page]], FULL)
            return content
        if folder == "causes" and page in self.overview.shared_causes:
            return self._cause_page(page)
        return None

    def render(self, template: str, **values: Any) -> bytes:
        """Fill a template with the values, and with those that every template is given."""
        shared = {
            "root": "",  # the way up to the report's own folder
            "section": template,  # the page that the navigation bar marks
            "site": self,
            "findings": self.overview,  # users' own copies of the templates know it by this name
            "notes": self.notes,
            "policy": POLICY.format("'self'" if self.live else "'self' file:"),
        }
        try:
            text = self.templates.get_template(f"report/{template}").render(shared | values)
        except jinja2.TemplateError as error:
            raise UserError(f"the template report/{template} cannot be used: {error}") from error
        return text.encode(errors="replace")

    def _test_pages(self, tests: list[str], limits: Limits) -> list[tuple[str, bytes]]:
        batch = [details_of_test(self.overview, test, limits) for test in tests]
        excerpts = self.history.excerpts(cause.newest.failure_id for details in batch for cause in details.causes)
        pages = []
        for details in batch:
            content = self.render("test.html", root="../", section="index.html", details=details, excerpts=excerpts)
            pages.append((f"tests/{self.overview.ids[details.test]}.html", content))
        return pages

    def _cause_page(self, page: str) -> bytes:
        details = details_of_cause(self.overview, page)
        excerpts = self.history.excerpts([details.failures[0].failure_id])
        return self.render("cause.html", root="../", section="causes.html", details=details, excerpts=excerpts)

    def _data(self) -> bytes:
        """Return the list of tests as a script, since a page opened from a file may not fetch JSON."""
        quarantined = [position for position, row in enumerate(self.overview.rows) if self.is_quarantined(row)]
        return f"flakewarden.list({self.overview.rows_as_json},{json.dumps(quarantined)});\n".encode()
