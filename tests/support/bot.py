"""A repository with the bot at work on it: a history, a stand-in GitHub and a clock that the test moves."""

from datetime import UTC, datetime, timedelta
from itertools import count

from bot.cycle import act as cycle
from bot.history.store import open_history
from bot.policy import ledger
from bot.settings.load import Settings
from bot.trials.request import TrialProgress, TrialResult
from collectors.records import Job, ParsedFile
from tests.support.timeline import NOISE, OTHER, TEST, failed

SOURCE = """\
import pytest


def test_matmul():
    assert matmul() == pytest.approx(1, rel=1e-5)


def test_add():
    assert 1 + 1 == 2
"""
FILES = {"tests/test_ops.py": SOURCE, ".github/CODEOWNERS": "* @acme/everyone\ntests/ @acme/numerics\n"}
LIST = "flakewarden-quarantine.toml"


class World:
    def __init__(self, github, folder):
        self.github, self.folder, self.settings = github, folder, {}
        self.now = datetime(2026, 3, 3, 1, tzinfo=UTC)  # a Tuesday
        self.numbers, self._databases, self._open = count(1), count(1), None
        github.clock = lambda: self.now
        self.lose_database()

    def lose_database(self):
        self.close()
        self._open = open_history(str(self.folder / f"history-{next(self._databases)}.db"))
        self.history = self._open.__enter__()

    def close(self):
        if self._open:
            self._open.__exit__(None, None, None)

    def wait(self, **length):
        self.now += timedelta(**length)

    def add(self, *results, passed=(OTHER,), gated=True, more=None, **facts):
        self.wait(minutes=1)
        number = next(self.numbers)
        usual = {"run": str(number), "commit": f"{number:040x}", "branch": "main", "platform": "rocm"}
        job = Job(**usual | {"time": self.now, "url": f"https://ci.example.org/{number}"} | facts)
        report = ParsedFile(digest="log", passed=tuple(passed), results=results, gated=gated, **more or {})
        self.history.add(job, [report])
        return job

    def play(self, letters, test=TEST, signature=NOISE, **facts):
        """One job for each letter: `.` passed, `F` failed, `R` passed on a retry, `,` only not listed as failing."""
        for letter in letters:
            if letter == ",":
                self.add(passed=(), more={"unnamed_passed": 2, "covered": ("tests/test_ops.py",)}, **facts)
            elif letter == ".":
                self.add(passed=(test, OTHER), **facts)
            else:
                self.add(failed(test, signature, passes=int(letter == "R")), **facts)

    def once(self, **options):
        return cycle.act(self.history, Settings(**self.settings), now=self.now, **{"apply": True} | options)

    def act(self, **options):
        """A cycle, and another that must write nothing. Gives the names of the first one's actions."""
        self.wait(minutes=1)
        self.outcome = self.once(**options)
        assert not self.outcome.problems
        written = len(self.github.writes())
        self.wait(seconds=5)
        again = self.once(**options)
        assert (again.actions, again.problems, self.github.writes()[written:]) == ([], [], [])
        return [str(done.entry.action) for done in self.outcome.actions]

    def policy(self, **values):
        self.settings["policy"] = self.settings.get("policy", {}) | values

    @property
    def ledger(self):
        return ledger.from_text(self.github.read(ledger.FILE, ledger.BRANCH).encode())

    def only(self, kind, state="open"):
        (found,) = self.github.ours(kind, state)
        return found

    def proposed(self, kind, path=LIST):
        return self.github.read(path, self.only(kind)["head"]["ref"])

    def merge(self, kind):
        self.wait(minutes=1)
        self.github.merge(self.only(kind)["number"])


class ScriptedExecutor:
    """Trials stay pending until the test answers them."""

    def __init__(self):
        self.started, self.progress = [], {}

    def start(self, request):
        self.started.append(request)
        return request.nonce

    def poll(self, request, handle):
        return self.progress.get(request.nonce, TrialProgress())

    def pending(self):
        return [request for request in self.started if request.nonce not in self.progress]

    def answer(self, request=None, **found):
        request = request or self.pending()[0]
        result = TrialResult(**{"nonce": request.nonce, "commit": request.commit, "shard": 1, "seconds": 60} | found)
        self.progress[request.nonce] = TrialProgress(over=True, results=(result,), url="https://ci.example.org/trial")
