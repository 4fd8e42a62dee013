"""A worker tears its fixtures down, however it is stopped."""

import time

import pytest

from bot.trials.model import RunStatus
from bot.trials.worker import WorkerProcess
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


HOLDING = """
    import os, pathlib, time, unittest

    class Case(unittest.TestCase):
        @classmethod
        def setUpClass(cls): pathlib.Path("held-by-class").touch()
        @classmethod
        def tearDownClass(cls): os.remove("held-by-class")
        def setUp(self): pathlib.Path("held-by-test").touch()
        def tearDown(self): os.remove("held-by-test")

        def test_slow(self):
            pathlib.Path("begun").touch()
            time.sleep(600)
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
@pytest.mark.parametrize("limit", ["budget", "timeout"])
def test_fixtures_are_torn_down_when_time_runs_out(sample, monkeypatch, runner, limit):
    sample.write({"test_a.py": HOLDING})
    real_clock, receive, jump = time.monotonic, WorkerProcess._receive, [0]

    def receive_and_let_time_pass(worker):
        """Only once the start of the run has been read, or its deadline would be set after the jump."""
        has_begun = (sample.folder / "begun").exists()
        has_news = receive(worker)
        if has_begun and not has_news:
            jump[0] = 1000
        return has_news

    monkeypatch.setattr(WorkerProcess, "_receive", receive_and_let_time_pass)
    monkeypatch.setattr(time, "monotonic", lambda: real_clock() + jump[0])
    monkeypatch.setattr("bot.trials.worker._ANSWER_SECONDS", 600)  # for a busy machine
    outcome = sample.run(settings={"runner": runner, "timeout": 5000}, **{limit: 500})
    assert [run.status for run in outcome.runs] == ([] if limit == "budget" else [RunStatus.HUNG])
    assert not list(sample.folder.glob("held-*"))
