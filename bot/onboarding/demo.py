"""A small numpy project and its past: real commits, and the logs of real pytest runs on each of them."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bot.support.environment import without_tokens
from bot.support.git import git
from bot.support.templating import TEMPLATES
from collectors.errors import UserError

COMMITS = 12
BREAKING_COMMIT = 9
PLATFORMS = {"cpu": {}, "rocm": {"TEST_WITH_ROCM": "1"}}  # with the variables that each one sets
MANIFEST = "logs/jobs.jsonl"

_MARKER = ".flakewarden/demo"
_FILES = {
    ".gitignore": ".flakewarden/\n__pycache__/\nlogs/\nreport/\n",
    "flakewarden.toml": "[trials]\nhash_seeds = 2  # fewer processes than usual, for a quick tour\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    _MARKER: "`flakewarden demo` made this folder, and replaces it when it is run again.\n",
}
_DROPPED_VARIABLE_PREFIXES = (
    "GIT",  # GITHUB_REPOSITORY too
    "PYTEST_",
    "PYTHONDONTWRITEBYTECODE",  # with no bytecode kept, forty short processes take minutes
)
_GIT_SETTINGS = (
    "user.name=demo",
    "user.email=demo@example.org",
    "commit.gpgsign=false",
    f"core.hooksPath={os.devnull}",
)

ManifestLine = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class _Commit:
    number: int  # from 1; it is also the number of its CI run
    hash: str
    time: datetime


def environment(platform: str = "cpu") -> dict[str, str]:
    """Gives the demo's variables, less all that would point it at the user's repository, history or pytest set-up."""
    kept = {name: value for name, value in without_tokens().items() if not name.startswith(_DROPPED_VARIABLE_PREFIXES)}
    return kept | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "FLAKEWARDEN_PLATFORM": platform, **PLATFORMS[platform]}


def make_project(folder: Path, advance: Callable[[int], None]) -> int:
    """Makes the project, runs its CI on each commit, and gives the number of jobs. `advance` reports progress."""
    _lay_out(folder)
    jobs: list[ManifestLine] = []
    with ThreadPoolExecutor(len(PLATFORMS)) as pool:
        for number in range(1, COMMITS + 1):
            commit = _make_commit(folder, number)
            for attempts in pool.map(partial(_run_ci, folder, commit), PLATFORMS):
                jobs += attempts
            advance(1)
    (folder / MANIFEST).write_text("".join(json.dumps(job) + "\n" for job in jobs))
    return len(jobs)


@contextmanager
def huge_tolerance(folder: Path) -> Iterator[None]:
    """Makes the flaky test green in the easy way, and takes that back afterwards."""
    tests = folder / "tests" / "test_kernels.py"
    text = tests.read_text()
    tests.write_text(text.replace("exact, rtol=1e-5", "exact, rtol=1e-5, atol=1"))
    try:
        yield
    finally:
        tests.write_text(text)


def _lay_out(folder: Path) -> None:
    if (folder / _MARKER).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} holds files that are not the demo's: name another folder with --out")
    for name in (".flakewarden", "logs"):
        (folder / name).mkdir(parents=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    shutil.copytree(
        TEMPLATES / "demo",
        folder,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,  # not their modes: the installed files may be read-only
        dirs_exist_ok=True,
    )
    git(folder, "init", "--quiet", "--initial-branch=main", "--template=")


def _make_commit(folder: Path, number: int) -> _Commit:
    """Commits the next version. There is one for each day, and the last is an hour old."""
    time = datetime.now(UTC) - timedelta(days=COMMITS - number, hours=1)
    (folder / "VERSION").write_text(f"0.{number}\n")
    message = f"Version 0.{number}"
    if number == BREAKING_COMMIT:
        _break_variance(folder / "kernels.py")
        message = "Tidy up variance"
    options = []
    for setting in _GIT_SETTINGS:
        options += ["-c", setting]
    git(folder, "add", "--all")
    git(folder, *options, "commit", "-m", message, f"--date={time:%FT%TZ}")
    return _Commit(number=number, hash=git(folder, "rev-parse", "HEAD"), time=time)


def _break_variance(kernels: Path) -> None:
    kernels.write_text(kernels.read_text().replace("/ x.shape[1]", "/ (x.shape[1] - 1)"))


def _run_ci(folder: Path, commit: _Commit, platform: str) -> list[ManifestLine]:
    """Runs one platform's job. As people do, it reruns a red job once."""
    jobs: list[ManifestLine] = []
    for attempt in (1, 2):
        log = folder / "logs" / f"{commit.number}-{platform}-{attempt}.log"
        build_number = f"{commit.number}{list(PLATFORMS).index(platform)}{attempt}"  # the project's seed
        is_green = _run_pytest(folder, environment(platform) | {"BUILD_NUMBER": build_number}, log)
        began = commit.time + timedelta(minutes=10 * attempt)
        jobs.append(
            {
                "file": log.name,
                "commit": commit.hash,
                "branch": "main",
                "platform": platform,
                "run": commit.number,
                "attempt": attempt,
                "time": began.isoformat(),
            }
        )
        if is_green:
            break
    return jobs


def _run_pytest(folder: Path, variables: dict[str, str], log: Path) -> bool:
    """Runs the project's tests into a log, and says whether they all passed."""
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    log.write_bytes(done.stdout + done.stderr)
    if done.returncode not in (0, 1):  # 1 is for tests that failed
        raise UserError(f"pytest could not run the demo's tests: see {log}")
    return done.returncode == 0
