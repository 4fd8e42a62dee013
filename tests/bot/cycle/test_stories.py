"""Whole stories, with real pytest runs and real git. Every cycle is run twice, and the second writes nothing."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from bot.quarantine.entries import parse_list
from collectors.reading import read_text
from collectors.records import Job
from tests.support.bot import LIST
from tests.support.jenkins import Jenkins
from tests.support.remote_trials import FLAKEWARDEN, run_trial_on_actions, run_trial_on_jenkins

pytestmark = pytest.mark.slow


MATMUL = {
    "conftest.py": """\
import os

import numpy as np

if "CI_SEED" in os.environ:
    np.random.seed(int(os.environ["CI_SEED"]))
""",
    "test_matmul.py": """\
import numpy as np


def test_matmul():
    a, b = np.random.uniform(-1, 1, (2, 5, 5))
    single = sum(np.outer(x, y) for x, y in zip(a.T.astype("f4"), b.astype("f4")))
    np.testing.assert_allclose(single, a @ b, rtol=1e-6)


def test_shape():
    assert np.eye(2).shape == (2, 2)
""",
    "CODEOWNERS": "test_*.py @acme/numerics\n",
    "flakewarden.toml": "[trials]\nhash_seeds = 1  # each takes a process in every trial\n",
}
ROCM = {
    "common.py": """\
import os
import unittest

TEST_WITH_ROCM = os.environ.get("TEST_WITH_ROCM") == "1"
skipIfRocm = unittest.skipIf(TEST_WITH_ROCM, "does not work on ROCm")
""",
    "test_nn.py": """\
import unittest

from common import TEST_WITH_ROCM, skipIfRocm


class TestNN(unittest.TestCase):
    @skipIfRocm
    def test_pad(self):
        self.assertEqual(len("ab".ljust(4)), 4)

    @skipIfRocm
    def test_fft(self):
        self.assertFalse(TEST_WITH_ROCM, "no FFT here")
""",
}
QUICK_START = {"flakewarden.toml": '[trials]\nrunner = "unittest"\n'}  # in half the time of pytest


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def start(make_world, files, platform):
    """The bot works in a checkout, as a scheduled workflow does."""
    world = make_world(files=files)
    world.now = datetime.now(UTC)
    world.settings = {"platforms": {platform: {"runner": "the-machines"}}, "trials": {"executor": "github"}}
    world.settings["release"] = {"steady_runs": 4}  # each run of a skipped test takes a process
    world.policy(digest=False, trial_shards=1)
    git(world.folder, "init", "-qb", "main")
    git(world.folder, "remote", "add", "origin", world.github.folder)
    git(world.folder, "pull", "-q", "origin", "main")
    return world


def seeds_where(fails):
    np = pytest.importorskip("numpy")
    for seed in range(1000):
        a, b = np.random.RandomState(seed).uniform(-1, 1, (2, 5, 5))
        single = sum(np.outer(x, y) for x, y in zip(a.T.astype("f4"), b.astype("f4"), strict=True))
        if np.allclose(single, a @ b, rtol=1e-6, atol=0) != fails:
            yield seed


def run_ci(world, seed, **facts):
    """Whether the job is green."""
    git(world.folder, "pull", "-q", "origin", "main")
    command = [
        FLAKEWARDEN,
        "gate",
        "--platform",
        "cpu",
        "--",
        sys.executable,
        "-m",
        "pytest",
        "-v",
        "-pno:cacheprovider",
    ]
    done = subprocess.run(
        command, cwd=world.folder, env=os.environ | {"CI_SEED": str(seed)}, capture_output=True, text=True
    )
    world.wait(minutes=10)
    usual = {"platform": "cpu", "branch": "main", "commit": git(world.folder, "rev-parse", "HEAD")}
    world.history.add(Job(str(world.now), world.now, **usual | facts), [read_text(done.stdout + done.stderr)])
    return done.returncode == 0


def finish_trials(world):
    for run in world.github.runs.values():
        if run.status == "queued":
            run_trial_on_actions(world.github.folder)(world.github, run)


@pytest.fixture(autouse=True)
def plain_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.mark.starts_first
def test_a_flake_from_its_first_failure_to_switched_on_again(make_world):
    world = start(make_world, MATMUL, "cpu")
    world.policy(trial_runs=200)
    github, bad = world.github, seeds_where(fails=True)

    # It fails once, and is rerun.
    assert not run_ci(world, next(bad))
    assert world.act() == ["start_trial"]

    # The trial shows a flake: an issue, a quarantine, and an answer for someone whom it has just hit.
    finish_trials(world)
    theirs = github.open_pull("topic")["number"]
    assert not run_ci(world, next(bad), pr=theirs, branch="topic", commit=github.objects.head("topic"))
    assert world.act() == ["finish_trial", "start_trial", "open_issue", "open_pr", "comment"]
    assert "Known flakes" in github.said(theirs)[0]
    assert "@acme/numerics" in world.only("issue")["body"] and "--seed" in world.only("issue")["body"]
    world.merge("quarantine")
    assert run_ci(world, next(bad))
    assert "open_pr" not in world.act()

    # The measurement gives a tolerance.
    finish_trials(world)
    assert "open_pr" in world.act()
    assert "rtol=1e-6, atol=" in world.proposed("tolerance", "test_matmul.py")
    world.merge("tolerance")
    assert run_ci(world, next(bad))
    assert "start_trial" in world.act()

    # Clean runs, with the seeds that once failed, take the entry out and close the issue.
    finish_trials(world)
    assert "open_pr" in world.act()
    assert world.only("issue")["state"] == "open"
    world.merge("reenable")
    assert "close_issue" in world.act()
    assert parse_list(github.read(LIST)) == []
    assert run_ci(world, next(bad))
    assert not {"open_pr", "reopen_issue", "start_trial"} & set(world.act())
    assert [one["state"] for one in github.threads.values() if one["number"] != theirs] == ["closed"] * 4
    assert git(world.folder, "status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize("where", ["actions", "jenkins", "local"])
def test_rocm_skips_that_are_no_longer_needed_are_taken_out(make_world, monkeypatch, where):
    world = start(make_world, ROCM if where == "local" else ROCM | QUICK_START, "rocm")
    github = world.github
    with Jenkins() as jenkins:
        if where == "jenkins":
            world.settings["trials"] = {"executor": "jenkins", "jenkins_job": jenkins.add_trial_job()}
            variables = jenkins.environment
        elif where == "local":
            world.settings["trials"] = {"executor": "local"}
            variables = {"FLAKEWARDEN_PLATFORM": "rocm", "TEST_WITH_ROCM": "1", "VIRTUAL_ENV": sys.prefix}
        for variable, value in variables.items() if where != "actions" else ():
            monkeypatch.setenv(variable, value)
        assert world.act() == []
        world.wait(days=15)
        done = world.act()
        for run in github.runs.values():
            run_trial_on_actions(github.folder, TEST_WITH_ROCM="1")(github, run)
        for build in jenkins.start_queued():
            run_trial_on_jenkins(github.folder, TEST_WITH_ROCM="1")(jenkins, build)
        assert done + world.act() == ["start_trial", "finish_trial", "open_pr"]

        assert world.proposed("reenable", "test_nn.py") == ROCM["test_nn.py"].replace("    @skipIfRocm\n", "", 1)
        assert "4 clean runs" in world.only("reenable")["body"]
        notes = world.history.notes("skip-trial").values()
        assert {note["line"]: note["decision"] for note in notes} == {7: "remove", 11: "keep"}
        world.merge("reenable")
        assert world.act() == []  # though the checkout still has the skip


def test_a_skip_is_found_out_on_this_machine_and_the_checkout_is_left_as_it_was(make_world, monkeypatch):
    source = "import random\n\nimport pytest\n\n\ndef test_matmul():\n    assert random.random() > 0.3\n"
    files = {"tests/test_ops.py": source, "flakewarden.toml": "[trials]\nhash_seeds = 1\nworkers = 1\n"}
    world = start(make_world, files, "rocm")
    world.settings["trials"] = {"executor": "local"}
    world.policy(tolerance_prs=False, quarantine_prs=False, trial_runs=20)
    monkeypatch.setenv("FLAKEWARDEN_PLATFORM", "rocm")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    world.play(".R.R")
    world.github.push({"tests/test_ops.py": source.replace("def test", "@pytest.mark.skip\ndef test")}, "topic")
    number = world.github.open_pull("topic")["number"]
    refs = git(world.folder, "show-ref", "--head")

    assert world.act() == ["open_issue", "start_trial", "finish_trial", "comment"]
    assert "**Hidden, not fixed:**" in world.github.said(number)[0]
    assert git(world.folder, "show-ref", "--head") == refs
    assert len(git(world.folder, "worktree", "list").splitlines()) == 1


def test_a_tracking_issue_stays_open_while_another_platforms_skip_cites_it(make_world):
    tests = """\
import sys
import unittest

from common import TEST_WITH_ROCM


class TestNN(unittest.TestCase):
    @unittest.skipIf(TEST_WITH_ROCM, "fails, see #71")
    def test_pad(self):
        pass

    @unittest.skipIf(TEST_WITH_ROCM, "fails, see #72")
    def test_fft(self):
        pass

    @unittest.skipIf(sys.platform == "win32", "fails, see #72")
    def test_sum(self):
        pass
"""
    world = start(make_world, ROCM | QUICK_START | {"test_nn.py": tests}, "rocm")
    world.act()
    world.wait(days=15)
    world.act()
    for run in world.github.runs.values():
        run_trial_on_actions(world.github.folder, TEST_WITH_ROCM="1")(world.github, run)
    world.act()
    assert "TEST_WITH_ROCM" not in world.proposed("reenable", "test_nn.py")
    assert [line for line in world.only("reenable")["body"].splitlines() if "Closes" in line] == ["Closes #71."]
