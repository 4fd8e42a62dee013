"""What a dry `act` costs with 100 and with 1,000 pull requests, of which five have news since the last `act --apply`.

    python -m benchmarks.pulls [PULL_REQUESTS...]

Half of the pull requests are open. Each has two runs on two platforms, spread over 30 days. Twenty tests are flaky,
and one pull request in five breaks a test of its own. GitHub is a stand-in on loopback. `status` is timed too, since
it judges the same history, which `act` cannot do without.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.measuring import FLAKEWARDEN
from bot.history.store import open_history
from bot.policy import ledger
from collectors.records import Job, ParsedFile, Signature
from tests.support.github import GitHub
from tests.support.timeline import NOISE, failed

TESTS = [f"tests/test_part{number // 20}.py::test_op{number}" for number in range(400)]
FLAKY, FLAKE_RATE, BREAKING_SHARE = TESTS[::20], 0.04, 0.2
PLATFORMS, WITH_NEWS = ("cpu", "cuda"), 5
PERIODS, PERIOD, DEFAULT_RUNS = 10, timedelta(days=3), 10  # in each period; the bot acts at its end
SETTINGS = "[policy]\nissues_per_day = 1000\ncomments_per_day = 1000\nquarantine_prs = false\n"


def add_run(history, chance, time, broken=None, **facts):
    commit = facts.get("head") or f"{chance.getrandbits(160):040x}"
    for platform in PLATFORMS:
        results = {}
        for test in FLAKY:
            if chance.random() < FLAKE_RATE:
                file, _, function = test.partition("::")
                noise = replace(NOISE, file=file, function=function, max_abs=chance.uniform(2e-7, 4e-7))
                results[test] = failed(test, noise, passes=int(chance.random() < 0.3))
        if broken:
            results[broken] = failed(broken, Signature(exception="KeyError", message=f"KeyError: '{broken}'"))
        passed = tuple(test for test in TESTS if test not in results)
        job = Job(run=str(time.timestamp()), time=time, platform=platform, name="test", commit=commit, **facts)
        history.add(job, [ParsedFile(digest="log", passed=passed, results=tuple(results.values()))])


def push_and_run(github, history, chance, pull, time, broken):
    github.clock = lambda: time
    branch = pull["head"]["ref"]
    head = github.push({"change.txt": str(time)}, branch)
    pull["head"]["sha"], pull["updated_at"] = head, f"{time:%Y-%m-%dT%H:%M:%SZ}"
    add_run(history, chance, time, broken, branch=branch, pr=pull["number"], head=head)


def add_period(github, history, chance, count, start):
    """Adds so many pull requests and the default branch's runs. Returns the pull requests that stay open."""
    for index in range(DEFAULT_RUNS):
        add_run(history, chance, start + PERIOD * index / DEFAULT_RUNS, branch="main")
    still_open = []
    for index in range(count):
        opened = start + PERIOD * index / count
        github.clock = lambda opened=opened: opened
        pull = github.open_pull(f"topic{len(github.threads)}")
        broken = chance.choice(TESTS) if chance.random() < BREAKING_SHARE else None
        for minutes in (1, 30):
            push_and_run(github, history, chance, pull, opened + timedelta(minutes=minutes), broken)
        if index % 2:
            github.close(pull["number"])
        else:
            still_open.append(pull)
    return still_open


def run(folder, github, *arguments, online=True):
    """Returns the command's JSON, its CPU seconds and the number of its requests."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    variables |= github.environment | {"FLAKEWARDEN_DB": "history.db"}
    if not online:
        del variables["GITHUB_TOKEN"]
    github.clock = lambda: datetime.now(UTC)
    asked, before = len(github.requests), resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [FLAKEWARDEN, *arguments, "--json"]
    done = subprocess.run(command, cwd=folder, env=variables, check=True, stdout=subprocess.PIPE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return json.loads(done.stdout), seconds, len(github.requests) - asked


def settle(folder, github):
    """Lets the bot act until it has nothing left to write."""
    written = None
    while written != len(github.writes()):
        written = len(github.writes())
        run(folder, github, "act", "--apply")


def prepare(folder, github, count):
    """Lets the bot follow so many pull requests, and then gives a few of them a new run that fails."""
    chance, now = random.Random(0), datetime.now(UTC)
    (folder / "flakewarden.toml").write_text(SETTINGS)
    with open_history(str(folder / "history.db")) as history:
        still_open = []
        for periods_back in range(PERIODS, 0, -1):
            start = now - timedelta(hours=2) - periods_back * PERIOD
            still_open += add_period(github, history, chance, count // PERIODS, start)
            run(folder, github, "act", "--apply")
        settle(folder, github)
        for minutes, pull in enumerate(chance.sample(still_open, WITH_NEWS), 1):
            push_and_run(github, history, chance, pull, now - timedelta(minutes=minutes), TESTS[minutes])


def show(label, folder, github, command, online=True):
    turns = [run(folder, github, command, online=online) for _ in range(3)]
    document, seconds, requests = min(turns, key=lambda turn: turn[1])
    print(f"  {label}: {seconds:.2f} s of CPU, {requests} requests, {len(document.get('actions', ()))} actions")


def main(*counts):
    files = {test.partition("::")[0]: "def test_op():\n    pass\n" for test in TESTS}
    for count in counts or (100, 1000):
        with tempfile.TemporaryDirectory() as scratch, GitHub(Path(scratch, "origin.git"), files) as github:
            folder = Path(scratch)
            prepare(folder, github, count)
            print(f"{count:,} pull requests")
            show("status", folder, github, "status")
            show("act", folder, github, "act")
            show("act with no token", folder, github, "act", online=False)
            (github.folder / "refs/heads" / ledger.BRANCH).unlink()
            show("act with no ledger", folder, github, "act")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
