"""Finds the tests that a skip holds back, by running them with it and without it."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename, dirname

from bot.skips.analysis.exports import module_stem
from bot.skips.edit.removal import Parts, Remover
from bot.skips.model import Idiom, Skip
from bot.skips.test_index import SourceTestIndex
from bot.sourcecode.text import encode_files
from bot.trials.local import run_trial
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.project import Project
from collectors.records import Failure
from collectors.test_ids import file_of, is_test_file

HELD = (RunStatus.SKIPPED, RunStatus.XFAILED)
_UNDER_A_SKIP = (*HELD, RunStatus.XPASSED)
_LIST_MAY_APPLY = (
    "some of its tests are skipped even when they are run by name. If this list is what skips them, it can be edited "
    'only in a copy of the project: set build = "true" under [trials], and run the trial again'
)


class OutOfTime(Exception):
    """The budget of the whole call is spent."""


class NoEvidence(Exception):
    """The trial says nothing about the skip. The message says why."""


@dataclass(frozen=True, kw_only=True)
class AffectedTests:
    """One run of everything that a skip may hold back, with the skip taken away."""

    trial: Trial  # runs the affected tests again
    runs: tuple[TrialRun, ...] = ()  # of the tests that run only without the skip
    held_anyway: frozenset[str] = frozenset()  # the tests that are skipped without it too
    still_skipped: tuple[str, ...] = ()  # those of them for which the reason changed
    broken: tuple[str, Failure] | None = None  # a file that can no longer be imported

    @property
    def is_empty(self) -> bool:
        return not self.runs and not self.broken


class SkipProber:
    """Runs a project's tests with some skips taken away, within one budget of time."""

    def __init__(self, remover: Remover, runtime: Project, like: Trial, seconds: float) -> None:
        """`like` gives the time-out, the workers and, if the user named them, the tests and the command."""
        self.remover = remover
        self.project = remover.project
        self.runtime = runtime
        self.like = like
        self._deadline = time.monotonic() + seconds
        self._index = SourceTestIndex(self.project)
        # What the unedited project does is the same for every skip.
        self._unedited_collections: dict[tuple[str, ...], TrialOutcome] = {}
        self._unedited_runs: dict[str, TrialRun] = {}

    def run(self, trial: Trial) -> TrialOutcome:
        """Runs as much of a trial as the budget allows."""
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise OutOfTime
        return run_trial(replace(trial, budget=seconds_left), self.runtime)

    def edits(self, skips: Sequence[Skip], parts: Parts) -> dict[str, bytes]:
        """Gives the files without these skips, as a trial takes them."""
        files = encode_files(self.project.root, self.remover.edits(skips, parts))
        return {self._from_folder(file): data for file, data in files.items()}

    def affected_tests(self, skip: Skip, parts: Sequence[str], stacked: Sequence[Skip], seed: int) -> AffectedTests:
        """Runs a skip's tests once. `stacked` are other skips on them, which are taken away both before and after."""
        trial = replace(self.like, edits=self.edits([*stacked, skip], {skip.key: parts}), first_seed=seed)
        if skip.idiom in (Idiom.BLOCK_LIST, Idiom.LIST):
            return self._of_list_entry(skip, trial)
        if skip.idiom in (Idiom.GTEST_DISABLED, Idiom.GTEST_SKIP):
            return self._of_gtest(skip, trial)
        without_skip = replace(trial, tests=self.like.tests or self._test_files(skip), command=())
        with_skip = replace(without_skip, edits=self.edits(stacked, {}))
        return self._of_python(skip, with_skip, without_skip)

    def _of_python(self, skip: Skip, with_skip: Trial, without_skip: Trial) -> AffectedTests:
        before = self._collect(with_skip)
        after = self._run_whole(replace(without_skip, runs=0))
        for file, failure in after.errors.items():
            if file not in before.errors:
                return AffectedTests(trial=without_skip, broken=(file, failure))
        if before.errors and (self._from_folder(skip.file) in before.errors or not after.tests):
            file, failure = next(iter(before.errors.items()))
            raise NoEvidence(f"{file} cannot be imported even with the skip: {failure.signature.message}")
        if after.invalid:
            raise NoEvidence(f"no test loads {skip.file}: name the tests that use it with --tests")

        collected_before = set(before.tests)
        old_tests = [test for test in after.tests if test in collected_before]
        new_tests = [test for test in after.tests if test not in collected_before]
        candidates = self._candidates(skip, old_tests, is_one_file=len(without_skip.tests) == 1)
        baseline = self._first_runs(with_skip, candidates)
        held = [test for test in candidates if test in baseline and baseline[test].status in _UNDER_A_SKIP]
        outcome = TrialOutcome()
        if held or new_tests:
            outcome = self._run_whole(replace(without_skip, tests=held + new_tests))
        return _compare(without_skip, baseline, outcome)

    def _of_list_entry(self, skip: Skip, edited: Trial) -> AffectedTests:
        """Runs an entry's tests by name. The project's own runner applies a list, so they may need no edit."""
        if not self._index.matches(skip):
            raise NoEvidence("it matches no test")
        edited = self._selecting_entry(skip, edited)
        trial = replace(edited, edits={})
        outcome = self._run_whole(trial)
        is_held = not outcome.runs or any(run.status in _UNDER_A_SKIP for run in outcome.runs)
        if is_held and not outcome.errors:
            # A conftest.py may apply the list itself. A data file's edit can only be tried in a copy that is built.
            if skip.file.endswith(".py") or self.runtime.settings.build:
                edited_outcome = self.run(edited)
                if edited_outcome.out_of_time:
                    raise OutOfTime
                if not edited_outcome.invalid:  # else nothing read the list, and the first run stands
                    trial, outcome = edited, edited_outcome
            elif not any(run.failed for run in outcome.runs):
                raise NoEvidence(_LIST_MAY_APPLY)
        if outcome.errors:
            return AffectedTests(trial=trial, broken=next(iter(outcome.errors.items())))
        return _compare(trial, {}, outcome)

    def _selecting_entry(self, skip: Skip, trial: Trial) -> Trial:
        entry = skip.tests[0]
        names_files = skip.idiom is Idiom.BLOCK_LIST or "::" in entry or "/" in entry
        files = self._index.files_of(entry) if names_files else []
        within_file = entry.removeprefix(file_of(entry))
        python_tests = [self._from_folder(file) + within_file for file in files if file.endswith(".py")]
        if python_tests:
            return replace(trial, tests=python_tests, command=())
        if trial.command:
            return _with_gtest_filter(trial, [entry])
        return replace(trial, tests=[entry])

    def _of_gtest(self, skip: Skip, trial: Trial) -> AffectedTests:
        if not trial.command:
            raise NoEvidence("name the GoogleTest program with --command, or [skips] command")
        if skip.idiom is Idiom.GTEST_DISABLED:
            # The program can be told to run these, so no edit and no build are needed.
            trial = replace(trial, edits={}, command=[*trial.command, "--gtest_also_run_disabled_tests"])
            trial = _with_gtest_filter(trial, [test.replace("::", "::DISABLED_") for test in skip.tests])
            return _compare(trial, {}, self._run_whole(trial))
        if skip.tests:  # a skip in `SetUp` names none
            trial = _with_gtest_filter(trial, skip.tests)
        before = self._run_whole(replace(trial, edits={}))
        return _compare(trial, {run.test: run for run in before.runs}, self._run_whole(trial))

    def _run_whole(self, trial: Trial) -> TrialOutcome:
        """Runs all of a trial. Half of a first run is no use: the tests that it missed may be the ones that fail."""
        outcome = self.run(trial)
        if outcome.out_of_time:
            raise OutOfTime
        if outcome.invalid and trial.runs and trial.edits:
            raise NoEvidence(f"the tests did not load the edited {outcome.unloaded[0]}: is another copy installed?")
        return outcome

    def _collect(self, trial: Trial) -> TrialOutcome:
        if trial.edits:
            return self._run_whole(replace(trial, runs=0))
        key = tuple(trial.tests)
        if key not in self._unedited_collections:
            self._unedited_collections[key] = self._run_whole(replace(trial, runs=0))
        return self._unedited_collections[key]

    def _first_runs(self, trial: Trial, tests: Sequence[str]) -> dict[str, TrialRun]:
        """Gives one run of each of the tests, and perhaps of others."""
        runs = {} if trial.edits else self._unedited_runs
        if missing := [test for test in tests if test not in runs]:
            for run in self._run_whole(replace(trial, tests=missing)).runs:
                runs[run.test] = run
        return runs

    def _from_folder(self, file: str) -> str:
        """Turns a path from the project's root into one from the folder in which the tests run."""
        return Path(os.path.relpath(self.project.root / file, self.runtime.folder)).as_posix()

    def _test_files(self, skip: Skip) -> list[str]:
        """Lists a skip's own file and every test file that imports it, however indirectly.

        A conftest.py stands for its whole folder.
        """
        if basename(skip.file) == "conftest.py":
            return [self._from_folder(dirname(skip.file))]
        reached = [skip.file]
        for file in reached:  # which grows as it is read
            importers = self.project.modules.mentioning(module_stem(file))
            reached += [importer for importer in importers if importer not in reached]
        paths = [file for file in reached if is_test_file(file)]
        paths += [dirname(file) for file in reached if basename(file) == "conftest.py"]
        return [self._from_folder(path) for path in paths or [skip.file]]

    def _candidates(self, skip: Skip, tests: list[str], is_one_file: bool) -> list[str]:
        """Leaves out the tests that the skip cannot be about, as each of the rest has to be run."""
        hints = self._sure_hints(skip, is_one_file)
        candidates = []
        for test in tests:
            within_file = test.removeprefix(file_of(test))
            if all(hint in within_file for hint in hints):
                candidates.append(test)
        return candidates or tests

    def _sure_hints(self, skip: Skip, is_one_file: bool) -> tuple[str, ...]:
        """Gives pieces of text that are sure to be in the name of every test that a skip holds back."""
        location = self.remover.locate(skip)
        text = self.remover.read(skip.file).source.text
        if skip.idiom is Idiom.DECORATE_INFO and location.name_hints:
            return location.name_hints
        if location.name_hints:
            test_name = re.escape(location.name_hints[0])
            may_be_called_by_another = re.search(rf"(?<!def )\b{test_name}\b", text)
            return () if may_be_called_by_another else location.name_hints

        # The skip is in no one test. If it is in a class that no other derives from, its tests have that name.
        if not is_one_file:
            return ()
        outermost, *_ = location.scope.split("::")
        is_class = re.search(rf"\bclass {re.escape(outermost)}\b", text)
        has_subclasses = re.search(rf"\bclass \w+\([^:]*\b{re.escape(outermost)}\b", text)
        return (outermost,) if is_class and not has_subclasses else ()


def _with_gtest_filter(trial: Trial, tests: Sequence[str]) -> Trial:
    """Selects tests by their names in the source, around which GoogleTest puts those of parameters and types."""
    patterns = []
    for test in tests:
        suite, _, name = test.replace("::", ".").partition(".")
        for suite_pattern in (suite, f"*/{suite}", f"{suite}/*", f"*/{suite}/*"):
            patterns += [f"{suite_pattern}.{name}", f"{suite_pattern}.{name}/*"]
    return replace(trial, tests=patterns, command=[*trial.command, f"--gtest_filter={':'.join(patterns)}"])


def _compare(trial: Trial, before: Mapping[str, TrialRun], after: TrialOutcome) -> AffectedTests:
    """Sorts the runs without a skip by how they differ from those with it."""
    not_run = set(after.tests) - {run.test for run in after.runs}
    if after.errors or not_run:
        raise NoEvidence("some of its tests were collected but could not be run")
    if after.unsettled:
        raise NoEvidence(why_set_aside(after))

    affected = []
    held_anyway = set()
    still_skipped = []
    for run in after.runs:
        earlier = before.get(run.test)
        if run.status in HELD:
            held_anyway.add(run.test)
            if earlier is None or earlier.reason != run.reason:
                still_skipped.append(run.test)
        elif earlier is None or (earlier.status in _UNDER_A_SKIP and earlier.status is not run.status):
            affected.append(run)
    return AffectedTests(
        trial=replace(trial, tests=[run.test for run in affected]),
        runs=tuple(affected),
        held_anyway=frozenset(held_anyway),
        still_skipped=tuple(still_skipped),
    )


def why_set_aside(outcome: TrialOutcome) -> str:
    """Names the first test that a trial makes no claim about, with the reason."""
    test, reason = next(iter(outcome.unsettled.items()))
    return f"{test}: {reason}"
