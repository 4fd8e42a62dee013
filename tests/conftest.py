"""What all the tests share: seeded property tests, a clean environment, and the real command."""

import gc
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.warm import Warm

pytest.register_assert_rewrite("tests.support.skips")  # so that a failed check of an edit shows its two sides
gc.set_threshold(100_000, 50)  # as flakewarden does: the default scans every collected test over and over

# The tests start Python thousands of times, and that is where most of their time goes.
os.environ["PYTHONPATH"] = str(Path(__file__).parent / "support" / "startup")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or numpy starts a thread for each core as it is imported
os.environ["no_proxy"] = "127.0.0.1"  # or each request to a stand-in reads the whole environment twice for a proxy

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a server or a process."""
    return os.cpu_count() + 1


def pytest_collection_modifyitems(items):
    """A test of a minute or so starts first. If it came last, the other workers would stand idle."""
    items.sort(key=lambda item: item.get_closest_marker("starts_first") is None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """`.ci/run` installs every tool, so there a test that skips itself has found one missing."""
    report = yield
    if report.skipped and os.environ.get("TESTS_MUST_NOT_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped here. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def refusing_url():
    """An address of our own, at which nothing listens."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, refusing_url):
    """No test may see the tokens, the database or the git identity of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "JENKINS_", "FLAKEWARDEN_", "GIT_", "PYTEST_ADDOPTS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", refusing_url)  # a forgotten stand-in must not reach the real one
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.org")


@pytest.fixture(scope="session")
def warm():
    with Warm() as started:
        yield started


class Command:
    """Runs the real `flakewarden` in a folder, and insists on its exit status."""

    path = os.path.join(os.path.dirname(sys.executable), "flakewarden")

    # Commands run in a fork of a process that has imported them, which saves most of a second each time. The demo,
    # the walkthrough, and the tests of the workflows and the service start the executable itself.
    unforked = ("demo", "doctor", "init", "serve")

    def __init__(self, folder, warm):
        self.folder = folder
        self._warm = warm

    def __call__(self, *arguments, status=0, cwd=None, input=None, **variables):
        command = [self.path, *map(str, arguments)]
        folder = os.path.abspath(cwd or self.folder)
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        sets_up_python = any(name.startswith(("PYTHON", "LANG", "LC_", "TZ")) for name in variables)
        is_forked = bool(arguments) and arguments[0] not in self.unforked
        if is_forked and input is None and not sets_up_python:
            ended = self._warm.run_undisturbed(command[1:], folder, environment)
            done = subprocess.CompletedProcess(command, ended.status, ended.stdout, ended.stderr)
        else:
            done = subprocess.run(command, cwd=folder, env=environment, input=input, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def flakewarden(tmp_path, warm):
    return Command(tmp_path, warm)


@pytest.fixture
def commit_all():
    """Commits a folder, making it a repository first if need be, and gives the commit."""

    def commit(folder, message="Change"):
        for arguments in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", message, "--allow-empty"]):
            subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()

    return commit
