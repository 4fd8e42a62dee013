"""Every file of the report, by its name. The static folder and the server both get theirs here."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import jinja2

from bot.history.store import History
from bot.report import failure_words, filters, times
from bot.report.details.incident import details_of_incident
from bot.report.details.limits import BRIEF, FULL, Limits
from bot.report.details.one_test import details_of_test
from bot.report.figures import figures_of
from bot.report.handling import actions_on, handling_of
from bot.report.overview import Overview
from bot.report.page import all_pages
from bot.report.side_data import SideData
from bot.settings.load import Settings
from bot.support.environment import usable_cores
from bot.support.formatting import counted, duration, percent
from bot.support.parallel import in_workers
from bot.support.templating import environment
from bot.verdicts.identity.functions import split_case
from bot.verdicts.model import State, Verdict
from collectors.errors import UserError
from collectors.records import NO_PLATFORM

ASSETS = ("report.css", "report.js", "list.js")
DATA = "tests.js"
CSV = "tests.csv"
POLICY = "default-src 'none'; script-src {0}; style-src {0}; img-src data:; base-uri 'none'; form-action 'none'"
FULL_PAGES = 400  # in a static report, the tests and the incidents after the worst so many get a brief page
_IF_OVERRIDDEN = "If your copies of the report's templates are from an earlier version, copy them anew"
_MAX_WORKERS = 2  # each ends up with its own copy of much of the history
_BATCH = 200  # pages whose excerpts are fetched together

Files = list[tuple[str, bytes]]  # each with its name


def report_templates(settings: Settings) -> jinja2.Environment:
    templates = environment(settings.template_overrides)
    templates.filters.update(
        age=times.age,
        breakable=filters.breakable,
        clip=filters.clip,
        counted=counted,
        day=times.day,
        duration=duration,
        facts=failure_words.facts,
        figure=filters.figure,
        figures=figures_of,
        headline=failure_words.headline,
        hint=failure_words.hint,
        minute=times.minute,
        number="{:,}".format,
        page_id=filters.page_id,
        particulars=failure_words.particulars,
        percent=percent,
        split_case=split_case,
        split_name=filters.split_name,
        web_address=filters.web_address,
        with_code=filters.with_code,
    )
    titles = {name: page.title for name, page in all_pages().items()}
    templates.globals.update(pages=titles, states=list(State), no_platform=NO_PLATFORM)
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

    def names(self) -> list[str]:
        """Return every file's name. The front page comes last, so that it links to no page that is not written yet."""
        tests = [f"tests/{page}.html" for page in self.overview.test_by_id]
        incidents = [f"incidents/{page}.html" for page in self.overview.assessment.all_incidents]
        return [*tests, *incidents, *_top_names()]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yield every file with its name. Workers make the pages of tests and incidents, and this process the rest."""
        batches = [
            *_in_batches(self._test_pages, list(self.overview.tests)),
            *_in_batches(self._incident_pages, list(self.overview.assessment.all_incidents)),
        ]
        workers = 1
        if len(self.overview.tests) > FULL_PAGES and sys.platform == "linux":
            workers = min(usable_cores(), _MAX_WORKERS)
        if workers > 1:
            self.history.database.close()  # a connection must not cross a fork; each process then opens its own
        with in_workers(lambda number: batches[number](), range(len(batches)), workers, "fork") as pages:
            others = [(name, self.file(name)) for name in _top_names()]
            for batch in pages:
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
        if folder == "incidents" and page in self.overview.assessment.all_incidents:
            [(_, content)] = self._incident_pages([page], FULL)
            return content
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
            raise UserError(f"the template report/{template} cannot be used: {error}. {_IF_OVERRIDDEN}") from error
        return text.encode(errors="replace")

    def _test_pages(self, tests: list[str], limits: Limits) -> Files:
        batch = [details_of_test(self.overview, test, limits) for test in tests]
        excerpts = self.history.excerpts(cause.newest.failure_id for details in batch for cause in details.causes)
        pages = []
        for details in batch:
            values = self._handling(self.overview.tests[details.test]) | {"details": details, "excerpts": excerpts}
            content = self.render("test.html", root="../", section="tests.html", **values)
            pages.append((f"tests/{self.overview.ids[details.test]}.html", content))
        return pages

    def _incident_pages(self, ids: list[str], limits: Limits) -> Files:
        incidents = [self.overview.assessment.all_incidents[incident_id] for incident_id in ids]
        batch = [details_of_incident(self.overview, incident, limits) for incident in incidents]
        excerpts = self.history.excerpts(log.failure.failure_id for details in batch for log in details.logs)
        pages = []
        for incident, details in zip(incidents, batch, strict=True):
            values = self._handling(incident.verdicts) | {"details": details, "excerpts": excerpts}
            content = self.render("incident.html", root="../", section="causes.html", **values)
            pages.append((f"incidents/{incident.id}.html", content))
        return pages

    def _handling(self, verdicts: Sequence[Verdict]) -> dict[str, Any]:
        return {"handling": handling_of(verdicts, self.notes), "actions": actions_on(verdicts, self.notes)}

    def _data(self) -> bytes:
        """Return the list of tests as a script, since a page opened from a file may not fetch JSON."""
        quarantined = defaultdict(list)  # the platforms, by a test's page
        for entry in self.notes.quarantine:
            for verdict in self.overview.verdicts_held_by(entry):
                quarantined[self.overview.ids[verdict.test]].append(verdict.platform)
        return f"flakewarden.list({self.overview.list_as_json},{json.dumps(quarantined)});\n".encode()


def _top_names() -> list[str]:
    return [*ASSETS, DATA, CSV, *reversed(all_pages())]


def _in_batches(make_pages: Callable[[list[str], Limits], Files], keys: list[str]) -> Iterator[Callable[[], Files]]:
    """Yield for each batch of tests or incidents, the worst first, a function that makes their pages."""
    for start in range(0, len(keys), _BATCH):
        limits = FULL if start < FULL_PAGES else BRIEF
        yield partial(make_pages, keys[start : start + _BATCH], limits)
