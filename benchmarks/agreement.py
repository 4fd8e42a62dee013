"""Does each test of a project end in a trial as it does under its own runner?

    python -m benchmarks.agreement FOLDER [PATH...] [--python PATH] [--runner unittest] [--runs 12]

The suite runs once under `python -m pytest` or `python -m unittest discover`, and then as a trial with the probe on.
With more runs than hash seeds, some of the trial's runs are repeats in one process. A test agrees if every one of its
runs ends as the plain run did. The exit status is 1 if any does not.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from bot.trials.local import run_trial
from bot.trials.model import Trial, TrialRun
from bot.trials.project import Project, open_project

PYTEST_PLUGIN = """
import json, os

outcomes, names = {}, {}

def pytest_collection_finish(session):
    for item in session.items:
        _, separator, rest = item.nodeid.partition("::")
        names[item.nodeid] = os.path.relpath(str(item.fspath)) + separator + rest

def pytest_runtest_logreport(report):
    test = names[report.nodeid]
    if report.failed:
        outcomes[test] = "failed"
    elif outcomes.get(test, "passed") != "passed":
        pass
    elif hasattr(report, "wasxfail"):
        outcomes[test] = "xfailed" if report.skipped else "xpassed"
    else:
        outcomes[test] = report.outcome

def pytest_unconfigure():
    with open(os.environ["OUTCOMES"], "w") as stream:
        json.dump(outcomes, stream)
"""

UNITTEST_PROGRAM = """
import json, os, sys, unittest

outcomes = {}

def name_of(test):
    test = getattr(test, "test_case", test)
    if not hasattr(test, "_testMethodName") or type(test).__module__ in ("doctest", "unittest.case"):
        return test.id()
    return type(test).__name__ + "::" + test._testMethodName + " in " + type(test).__module__

class Result(unittest.TextTestResult):
    def startTest(self, test):
        super().startTest(test)
        outcomes.setdefault(name_of(test), "passed")

result = unittest.main(None, testRunner=unittest.TextTestRunner(resultclass=Result), exit=False).result
for test, _ in result.skipped:
    outcomes[name_of(test)] = "skipped"
for test, _ in result.expectedFailures:
    outcomes[name_of(test)] = "xfailed"
for test in [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses:
    outcomes[name_of(test)] = "failed"

def with_file(name):
    case, _, module = name.partition(" in ")
    return os.path.relpath(sys.modules[module].__file__) + "::" + case if module else name

with open(os.environ["OUTCOMES"], "w") as stream:
    json.dump({with_file(name): outcome for name, outcome in outcomes.items()}, stream)
"""


def plain_outcomes(project: Project, paths: list[str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "outcomes.json")
        environment = os.environ | {"OUTCOMES": str(answer), "PYTHONDONTWRITEBYTECODE": "1"}
        if project.settings.runner == "unittest":
            command = [project.python, "-c", UNITTEST_PROGRAM, "discover", *paths]
        else:
            Path(scratch, "note_outcomes.py").write_text(PYTEST_PLUGIN)
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [scratch, os.environ.get("PYTHONPATH")]))
            options = ["-p", "note_outcomes", "--continue-on-collection-errors", *project.settings.pytest_args]
            command = [project.python, "-m", "pytest", *options, *paths]
        done = subprocess.run(
            command, cwd=project.folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        if not answer.exists() or answer.read_text() == "{}":
            sys.exit(f"The plain run did not finish:\n{(done.stdout + done.stderr).decode(errors='replace')[-2000:]}")
        return json.loads(answer.read_text())


def ending(run: TrialRun) -> str:
    return "failed" if run.failed else run.status.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("paths", nargs="*", help="for unittest, the one folder to discover tests in")
    parser.add_argument("--python")
    parser.add_argument("--runner", choices=["pytest", "unittest"], default="pytest")
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument("--hash-seeds", type=int, default=6)
    arguments = parser.parse_args()
    project = open_project(arguments.folder, arguments.python)
    settings = project.settings.model_copy(update={"runner": arguments.runner, "hash_seeds": arguments.hash_seeds})
    project = replace(project, settings=settings)

    started = time.monotonic()
    plain = plain_outcomes(project, arguments.paths)
    print(f"Plain run, {time.monotonic() - started:.0f} s: {dict(Counter(plain.values()))}", flush=True)
    outcome = run_trial(Trial(arguments.paths, arguments.runs, probe=True), project)
    print(f"Trial, {outcome.seconds:.0f} s: {len(outcome.runs):,} runs of {len(outcome.tests):,} tests")

    # unittest does not say which file a doctest was loaded by.
    in_trial = {
        test if test in plain or test.partition("::")[2] not in plain else test.partition("::")[2]: runs
        for test, runs in outcome.by_test().items()
    }
    tests = list(dict.fromkeys([*plain, *in_trial]))
    differing = 0
    for test in tests:
        runs = in_trial.get(test, [])
        endings = Counter(map(ending, runs))
        if set(endings) != {plain.get(test)}:
            differing += 1
            said = next((run.failure.signature.message for run in runs if run.failure), "")
            print(f"  {test}: {plain.get(test, 'not found')} in the plain run; {dict(endings)} in the trial {said}")
    for file, failure in outcome.errors.items():
        print(f"  {file} could not be imported: {failure.signature.message}")
    redone = Counter(doubt.effect.value for doubt in outcome.unreliable.values())
    print(f"{len(tests) - differing:,} of {len(tests):,} tests agree. Run again or set aside: {dict(redone)}")
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
