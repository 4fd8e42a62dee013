"""The service's parts at work together in this process: a real web server, the real commands and a stand-in GitHub.

The test takes the place of the scheduler and of the webhooks' thread, so nothing happens until it says so.
"""

import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache
from urllib.parse import urljoin

import requests
from lxml import html
from typer.testing import CliRunner
from werkzeug.serving import make_server

from bot.cli.app import build_app
from bot.collect import summary
from bot.history.store import open_history
from bot.report.site import report_templates
from bot.service import live
from bot.service.access import Access
from bot.service.schedule import Schedule, crons_of
from bot.service.subprocesses import Subprocesses
from bot.service.web import create_app
from bot.service.webhooks import Webhooks
from bot.settings.load import Settings, load_settings
from collectors.errors import UserError
from tests.support.report_pages import text
from tests.support.service import HOOK, SECRET, eventually

PASSWORD = "open sesame"


class CommandsInProcess(Subprocesses):
    """Calls each command where `Subprocesses` would start it."""

    def _run(self, arguments):
        ended = CliRunner().invoke(build_app(arguments[0]), arguments)
        if not isinstance(ended.exception, UserError | SystemExit | None):
            raise ended.exception
        return ended.exit_code == 0


@cache
def _templates():
    return report_templates(Settings())  # compiling them takes longer than the rest of a test


class Page:
    """What a reader sees of a page's main part."""

    def __init__(self, answer):
        assert answer.status_code == 200, answer.text
        [self._main] = html.fromstring(answer.text).xpath("//main")
        self._url = answer.url
        self.text = text(self._main)
        self.alerts = " ".join(map(text, self._main.xpath(".//*[@role='alert']")))

    def links(self, words=""):
        """The addresses of the links whose text has those words."""
        found = self._main.xpath(".//a[@href]")
        return [urljoin(self._url, link.get("href")) for link in found if words in text(link)]


class RunningService(ExitStack):
    def __init__(self, github, folder, monkeypatch, *, apply):
        super().__init__()
        self.now = datetime.now(UTC)
        monkeypatch.chdir(folder)
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(summary, "datetime", self._datetime())
        monkeypatch.setattr(live, "report_templates", lambda settings: _templates())

        settings = load_settings()
        history = self.enter_context(open_history())
        crons = crons_of(settings.service, has_sources=True, has_repository=True, wants_digest=False)
        commands = CommandsInProcess(apply=apply, timeout=60)
        self._schedule = Schedule(crons, commands, history, lambda: self.now)
        self.webhooks = Webhooks(SECRET, settings, commands, history)
        report = live.LiveReport(history, settings, folder, crons, lambda: self.now)
        self.url = self._listen(create_app(report, Access(PASSWORD), self.webhooks))

    def tick(self, **later):
        """Moves the clock on, and runs what is due."""
        self.now += timedelta(**later)
        self._schedule.run_due()

    def deliver(self, delivery):
        return requests.post(urljoin(self.url, HOOK), **delivery).status_code

    def health(self):
        answer = requests.get(self.url + "healthz")
        return answer.status_code, answer.json()["collection"]

    def get(self, address):
        return requests.get(urljoin(self.url, address), auth=("reader", PASSWORD))

    def page(self, address=""):
        """A page, once the verdicts have caught up with the history."""
        eventually(lambda: "behind" not in self.get("api/v1/summary").json().get("alerts", ["behind"]))
        return Page(self.get(address))

    def _datetime(self):
        """With this, `collect` notes its time by the service's clock."""
        return type("ServiceTime", (datetime,), {"now": staticmethod(lambda zone: self.now)})

    def _listen(self, app):
        server = make_server("127.0.0.1", 0, app)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.port}/"
