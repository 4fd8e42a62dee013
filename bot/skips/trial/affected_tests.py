"""Finding the tests that a skip holds back, by running them with it and without it."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.skips.edit.removal import Remover
from bot.skips.model import Idiom, Skip
from bot.skips.test_index import SourceTestIndex
from bot.sourcecode.text import encode_files
from bot.trials.local import run_trial
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.project import Project
from collectors.records import Failure
from collectors.test_ids import is_test_file

HELD = (RunStatus.SKIPPED, RunStatus.XFAILED)


class OutOfTime(Exception):
    pass


class NoEvidence(Exception):
    """The trial says nothing about the skip. The message says why."""


@dataclass(frozen=True)
class AffectedTests:
    """One run of everything that a skip may hold back, with the skip taken away."""

    trial: Trial  # runs the woken tests again
    runs: tuple[TrialRun, ...] = ()  # of the woken tests
    asleep: frozenset[str] = frozenset()  # skipped either way
    still_skipped: tuple[str, ...] = ()  # those of them for which the reason changed
    broken: tuple[str, Failure] | None = None  # a file that can no longer be imported


class SkipProber:
    def __init__(self, remover: Remover, project: Project, like: Trial, seconds: float) -> None:
        """`like` gives the time-out, the workers and, if the user named them, the tests and the command."""
        self.remover = remover
        self.tree = remover.tree
        self.project = project
        self.like = like
        self._deadline = time.monotonic() + seconds
        self._catalog = SourceTestIndex(self.tree)
        self._collected: dict[tuple[str, ...], TrialOutcome] = {}
        self._baseline: dict[str, TrialRun] = {}

    def run(self, trial: Trial) -> TrialOutcome:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        return run_trial(replace(trial, budget=left), self.project)

    def edits(self, skips: Sequence[Skip], parts: Mapping[str, Sequence[str]]) -> dict[str, bytes]:
        texts = encode_files(self.tree.root, self.remover.edits(skips, parts))
        return {self._from_folder(file): data for file, data in texts.items()}

    def wake(self, skip: Skip, parts: Sequence[str], beneath: Sequence[Skip], seed: int) -> AffectedTests:
        """`beneath` are other skips on the same tests, which are taken away both before and after."""
        trial = replace(self.like, edits=self.edits([*beneath, skip], {skip.key: parts}), first_seed=seed)
        if skip.idiom in (Idiom.BLOCK_LIST, Idiom.LIST):
            return self._listed(skip, trial)
        if skip.idiom in (Idiom.GTEST_DISABLED, Idiom.GTEST_SKIP):
            return self._google(skip, trial)
        trial = replace(trial, tests=self.like.tests or self._test_files(skip), command=())
        base = replace(trial, edits=self.edits(beneath, {}))
        before, after = self._collect(base), self._whole(replace(trial, runs=0))
        if broken := [item for item in after.errors.items() if item[0] not in before.errors]:
            return AffectedTests(trial, broken=broken[0])
        if before.errors and (self._from_folder(skip.file) in before.errors or not after.tests):
            file, failure = next(iter(before.errors.items()))
            raise NoEvidence(f"{file} cannot be imported even with the skip: {failure.signature.message}")
        if after.void:
            raise NoEvidence(f"no test loads {skip.file}: name the tests that use it with --tests")
        known = set(before.tests)
        suspects = self._suspects(skip, [test for test in after.tests if test in known], len(trial.tests))
        baseline = self._statuses(base, suspects)
        held = [test for test in suspects if test in baseline and baseline[test].status in (*HELD, RunStatus.XPASSED)]
        tests = held + [test for test in after.tests if test not in known]
        return _compare(trial, baseline, self._whole(replace(trial, tests=tests)) if tests else TrialOutcome())

    def _whole(self, trial: Trial) -> TrialOutcome:
        """Half of a first run is no use: the tests that it missed may be the ones that fail."""
        outcome = self.run(trial)
        if outcome.out_of_time:
            raise OutOfTime
        if outcome.void and trial.runs and trial.edits:
            raise NoEvidence(f"the tests did not load the edited {outcome.unloaded[0]}: is another copy installed?")
        return outcome

    def _collect(self, trial: Trial) -> TrialOutcome:
        if trial.edits:
            return self._whole(replace(trial, runs=0))
        key = tuple(trial.tests)
        if key not in self._collected:
            self._collected[key] = self._whole(replace(trial, runs=0))
        return self._collected[key]

    def _statuses(self, trial: Trial, tests: Sequence[str]) -> dict[str, TrialRun]:
        known = {} if trial.edits else self._baseline
        if missing := [test for test in tests if test not in known]:
            known |= {run.test: run for run in self._whole(replace(trial, tests=missing)).runs}
        return known

    def _from_folder(self, file: str) -> str:
        return Path(os.path.relpath(self.tree.root / file, self.project.folder)).as_posix()

    def _test_files(self, skip: Skip) -> list[str]:
        """Its own file, and every test file that imports that, however indirectly."""
        folder, _, name = skip.file.rpartition("/")
        if name == "conftest.py":
            return [self._from_folder(folder)]
        reached = [skip.file]
        for file in reached:
            stem = file.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2]
            reached += [one for one in self.tree.modules.mentioning(stem) if one not in reached]
        files = [file for file in reached if is_test_file(file)]
        files += [file.rpartition("/")[0] for file in reached if file.rpartition("/")[2] == "conftest.py"]
        return [self._from_folder(file) for file in files or [skip.file]]

    def _suspects(self, skip: Skip, tests: list[str], files: int) -> list[str]:
        """Leaves out only the tests that the skip cannot be about, as each of the rest has to be run."""
        site, text = self.remover.site(skip), self.remover.reading(skip.file).source.text
        hints, owner = site.hints, site.scope.partition("::")[0]
        if hints and skip.idiom is not Idiom.DECORATE_INFO:
            if re.search(rf"(?<!def )\b{re.escape(hints[0])}\b", text):  # another test may call it
                hints = ()
        elif not hints and files == 1 and re.search(rf"\bclass {re.escape(owner)}\b", text):
            has_heirs = re.search(rf"\bclass \w+\([^:]*\b{re.escape(owner)}\b", text)
            hints = () if has_heirs else (owner,)
        return [test for test in tests if all(hint in test.partition("::")[2] for hint in hints)] or tests

    def _listed(self, skip: Skip, trial: Trial) -> AffectedTests:
        """The project's own runner applies a list, and here the tests are run by name, so they may need no edit."""
        entry = skip.tests[0]
        _, separator, rest = entry.partition("::")
        files = self._catalog.files_of(entry) if skip.idiom is Idiom.BLOCK_LIST or separator or "/" in entry else []
        if not self._catalog.matches(skip):
            raise NoEvidence("it matches no test")
        names = [self._from_folder(file) + separator + rest for file in files if file.endswith(".py")]
        trial = replace(trial, tests=names or [entry], command=() if names else trial.command)
        if trial.command:
            trial = _filtered(trial, [entry])
        outcome = self._whole(plain := replace(trial, edits={}))
        held = any(run.status in (*HELD, RunStatus.XPASSED) for run in outcome.runs) or not outcome.runs
        # A conftest.py may apply the list itself. A data file's edit can only be tried in a copy that is built.
        if held and not outcome.errors and (skip.file.endswith(".py") or self.project.settings.build):
            edited = self.run(trial)
            if edited.out_of_time:
                raise OutOfTime
            outcome, plain = (outcome, plain) if edited.void else (edited, trial)
        elif held and not outcome.errors and not any(run.failed for run in outcome.runs):
            raise NoEvidence(
                'some of its tests are skipped: if by this list, set [trials] build = "true" to try a copy'
            )
        if outcome.errors:
            return AffectedTests(plain, broken=next(iter(outcome.errors.items())))
        return _compare(plain, {}, outcome)

    def _google(self, skip: Skip, trial: Trial) -> AffectedTests:
        if not trial.command:
            raise NoEvidence("name the GoogleTest program with --command, or [skips] command")
        if skip.idiom is Idiom.GTEST_DISABLED:  # needs no build
            command = [*trial.command, "--gtest_also_run_disabled_tests"]
            names = [test.replace("::", "::DISABLED_") for test in skip.tests]
            trial = _filtered(replace(trial, edits={}, command=command), names)
            return _compare(trial, {}, self._whole(trial))
        trial = _filtered(trial, skip.tests) if skip.tests else trial
        baseline = {run.test: run for run in self._whole(replace(trial, edits={})).runs}
        return _compare(trial, baseline, self._whole(trial))


def _filtered(trial: Trial, tests: Sequence[str]) -> Trial:
    """GoogleTest puts the names of parameters and types around those in the source."""
    patterns = []
    for test in tests:
        suite, _, name = test.replace("::", ".").partition(".")
        suites = (suite, f"*/{suite}", f"{suite}/*", f"*/{suite}/*")
        patterns += [f"{one}.{name}{ending}" for one in suites for ending in ("", "/*")]
    return replace(trial, tests=patterns, command=[*trial.command, f"--gtest_filter={':'.join(patterns)}"])


def _compare(trial: Trial, before: Mapping[str, TrialRun], after: TrialOutcome) -> AffectedTests:
    def was_held(run: TrialRun) -> bool:
        earlier = before.get(run.test)
        return earlier is None or (earlier.status in (*HELD, RunStatus.XPASSED) and earlier.status is not run.status)

    if after.errors or set(after.tests) - {run.test for run in after.runs}:
        raise NoEvidence("some of its tests were collected but could not be run")
    for test, reason in after.unsettled.items():
        raise NoEvidence(f"{test}: {reason}")
    woken = tuple(run for run in after.runs if run.status not in HELD and was_held(run))
    asleep = [run for run in after.runs if run.status in HELD]
    changed = tuple(run.test for run in asleep if run.test not in before or before[run.test].reason != run.reason)
    again = replace(trial, tests=[run.test for run in woken])
    return AffectedTests(again, woken, frozenset(run.test for run in asleep), changed)
