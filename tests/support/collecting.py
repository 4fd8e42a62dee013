"""Fixtures for tests that collect from the stand-ins. A folder's conftest.py imports them."""

import pytest

from bot.cli.printing.status import warnings_of
from bot.collect.run import collect
from bot.history.store import open_history
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from collectors.sources import http
from tests.support.actions import Actions
from tests.support.jenkins import Jenkins


@pytest.fixture(autouse=True)
def alone_and_without_pauses(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(http, "BACKOFF_SECONDS", 0)


@pytest.fixture
def serving(monkeypatch):
    """Starts a stand-in, and points the environment at it."""
    started = []

    def start(service):
        started.append(service.__enter__())
        for name, value in service.environment.items():
            monkeypatch.setenv(name, value)
        return service

    yield start
    for service in started:
        service.__exit__()


@pytest.fixture
def github(serving):
    return serving(Actions())


@pytest.fixture
def jenkins(serving):
    return serving(Jenkins())


class Collector:
    """Collects in this process, and shows what the history then holds."""

    def __init__(self, history):
        self.history = history

    def __call__(self, *jenkins, errors=False, platforms=None, repository=None, **table):
        settings = Settings(collect=table, platforms=platforms or {}, repository=repository)
        summary = collect(settings, self.history, jenkins=jenkins)
        assert bool(summary.errors) == errors, summary
        return summary

    @property
    def jobs(self):
        read = (stored.job for stored in self.history.snapshot().jobs if not stored.gap)
        return sorted(read, key=lambda job: (job.time, job.key))

    @property
    def gaps(self):
        return {(stored.job.run, stored.job.name): stored.gap for stored in self.history.snapshot().jobs if stored.gap}

    @property
    def files(self):
        read = (stored for stored in self.history.snapshot().jobs if not stored.gap)
        return {(stored.job.attempt, stored.job.name): sorted(file.name for file in stored.files) for stored in read}

    @property
    def assessment(self):
        return Assessment(self.history.snapshot(), Settings())

    @property
    def flaws(self):
        """Of each job, by its name, as the verdicts weigh them."""
        return {summary.job.name: {problem.flaw for _, problem in summary.problems} for summary in self.assessment.jobs}

    @property
    def status_warnings(self):
        return warnings_of(self.assessment)

    @property
    def verdicts(self):
        verdicts = self.assessment.verdicts
        return {(v.test.rpartition("::")[2], v.platform): (v.state.value, v.runs, v.failures) for v in verdicts}


@pytest.fixture
def collector(tmp_path):
    with open_history(tmp_path / "history.db") as history:
        yield Collector(history)
