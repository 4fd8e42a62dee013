"""A small numpy project and its past: real commits, and the logs of real pytest runs on each of them."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bot.support.environment import without_tokens
from bot.support.git import git
from bot.support.templating import TEMPLATES
from collectors.errors import UserError

COMMITS = 12
BREAKING_COMMIT = 9
PLATFORMS = {"cpu": {}, "rocm": {"TEST_WITH_ROCM": "1"}}
MANIFEST = "logs/jobs.jsonl"
_MARKER = ".flakewarden/demo"
_LEFT_OUT = ("GIT", "PYTEST_", "PYTHONDONTWRITEBYTECODE")  # with no bytecode kept, forty short processes take minutes
_MISTAKE = "/ x.shape[1]", "/ (x.shape[1] - 1)"
_FILES = {
    ".gitignore": ".flakewarden/\n__pycache__/\nlogs/\nreport/\n",
    "flakewarden.toml": "[trials]\nhash_seeds = 2  # fewer processes than usual, for a quick tour\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    _MARKER: "`flakewarden demo` made this folder, and replaces it when it is run again.\n",
}


def environment(platform: str = "cpu") -> dict[str, str]:
    """Without whatever would point the demo at the user's own repository, history or pytest set-up."""
    ours = {name: value for name, value in without_tokens().items() if not name.startswith(_LEFT_OUT)}
    return ours | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "FLAKEWARDEN_PLATFORM": platform, **PLATFORMS[platform]}


def make_project(folder: Path, advance: Callable[[int], None]) -> int:
    """Returns the number of CI jobs that it ran."""
    _lay_out(folder)
    jobs: list[dict[str, object]] = []
    with ThreadPoolExecutor(len(PLATFORMS)) as pool:
        for number in range(1, COMMITS + 1):
            time = datetime.now(UTC) - timedelta(days=COMMITS - number, hours=1)
            commit = _commit(folder, number, time)
            for attempts in pool.map(partial(_run_ci, folder, number, commit, time), PLATFORMS):
                jobs += attempts
            advance(1)
    (folder / MANIFEST).write_text("".join(json.dumps(job) + "\n" for job in jobs))
    return len(jobs)


def _lay_out(folder: Path) -> None:
    if (folder / _MARKER).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} holds files that are not the demo's: name another folder with --out")
    for name in (".flakewarden", "logs"):
        (folder / name).mkdir(parents=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    sample, caches = TEMPLATES / "demo", shutil.ignore_patterns("__pycache__")
    shutil.copytree(sample, folder, ignore=caches, copy_function=shutil.copyfile, dirs_exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main", "--template=")


def _commit(folder: Path, number: int, time: datetime) -> str:
    message = f"Version 0.{number}"
    (folder / "VERSION").write_text(f"0.{number}\n")
    if number == BREAKING_COMMIT:
        message = "Tidy up variance"
        (folder / "kernels.py").write_text((folder / "kernels.py").read_text().replace(*_MISTAKE))
    options = ("user.name=demo", "user.email=demo@example.org", "commit.gpgsign=false", f"core.hooksPath={os.devnull}")
    git(folder, "add", "--all")
    git(
        folder,
        *(word for option in options for word in ("-c", option)),
        "commit",
        "-m",
        message,
        f"--date={time:%FT%TZ}",
    )
    return git(folder, "rev-parse", "HEAD")


def _run_ci(folder: Path, number: int, commit: str, time: datetime, platform: str) -> list[dict[str, object]]:
    """As people do, it reruns a red job once."""
    jobs: list[dict[str, object]] = []
    for attempt in (1, 2):
        build = {"BUILD_NUMBER": f"{number}{list(PLATFORMS).index(platform)}{attempt}"}
        command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
        done = subprocess.run(command, cwd=folder, env=environment(platform) | build, capture_output=True, check=False)
        name = f"{number}-{platform}-{attempt}.log"
        (folder / "logs" / name).write_bytes(done.stdout + done.stderr)
        if done.returncode not in (0, 1):
            raise UserError(f"pytest could not run the demo's tests: see {folder / 'logs' / name}")
        began = (time + timedelta(minutes=10 * attempt)).isoformat()
        jobs.append(
            {
                "file": name,
                "commit": commit,
                "branch": "main",
                "platform": platform,
                "run": number,
                "attempt": attempt,
                "time": began,
            }
        )
        if not done.returncode:
            break
    return jobs
