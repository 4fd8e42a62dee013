"""A trial of Python tests: workers that import them once, and then run whatever the schedule hands them."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from bot.settings.load import project_root
from bot.trials.batches import BatchQueue, Share, shares_of
from bot.trials.model import Trial, TrialOutcome, TrialRun
from bot.trials.project import Project, as_bytes
from bot.trials.runner import Batch, in_parallel
from bot.trials.sandbox import Sandbox, TrialOver
from bot.trials.selection import file_of, normalize, positions, select
from bot.trials.spread import hash_seed_of
from bot.trials.withheld import withheld_note
from bot.trials.worker import WorkerLost, WorkerProcess, WorkerReports
from collectors.errors import UserError
from collectors.masking.text import mask

_SECONDS_TO_HAND_OUT = 0.15  # of work at once


class RunnerDidNotStart(UserError):
    """pytest or unittest ended before it had listed the tests."""


@dataclass(slots=True)
class _Underway:
    """A batch, while it runs."""

    batch: Batch
    schedule: BatchQueue
    runs: list[TrialRun] = field(default_factory=list)
    stopped: set[str] = field(default_factory=set)  # tests that get no more runs


class PythonRunner:
    def __init__(self, trial: Trial, project: Project, sandbox: Sandbox) -> None:
        self._trial, self._project, self._sandbox = trial, project, sandbox
        self._findings = WorkerReports()
        self._names = list(dict.fromkeys(normalize(name, project.folder) for name in trial.tests))
        self._paths = [
            path for path in dict.fromkeys(map(file_of, self._names)) if os.path.exists(project.folder / path)
        ]
        self._edits = {os.path.realpath(project.folder / path): path for path in trial.edits}
        self._orders = self._write_orders()
        self._lock = threading.Lock()
        self._found: list[str] | None = None  # by the first worker to get that far
        self._tests: list[str] = []
        self._missing: list[str] = []
        self._drawing: set[str] = set()  # tests whose module draws random numbers when it is imported
        self._fatal: set[str] = set()  # files whose import takes the process with it

    def run(self, batch: Batch) -> list[TrialRun]:
        if self._names and not self._paths:
            self._missing = self._names
            return []
        if not batch.seeds:  # only to list the tests
            with suppress(TrialOver), self._worker(Share(0, deque()), seed=0):
                pass
            return []
        runs = self._run_batch(batch)
        if self._findings.failed_teardowns and self._orders["keep_costly_fixtures"]:
            # pytest would have failed a test for that in every round, so these runs passed too easily.
            self._orders["keep_costly_fixtures"] = False
            if self._sandbox.over:
                return [run for run in runs if run.test not in self._findings.failed_teardowns]
            return self._run_batch(batch)
        return runs

    def _run_batch(self, batch: Batch) -> list[TrialRun]:
        if batch.process_for_each_seed or self._trial.fresh:
            shares = [self._share_of_one(seed, batch.tests) for seed in batch.seeds]
        else:
            shares = shares_of(batch.seeds, self._hash_seed_of, batch.tests)
        underway = _Underway(batch, BatchQueue(shares, batch.workers, self._sandbox))
        in_parallel(lambda: self._drive(underway), batch.workers, self._sandbox)
        return underway.runs

    def outcome(self, runs: Sequence[TrialRun]) -> TrialOutcome:
        findings = self._findings
        accounted_for = findings.errors.keys() | findings.skipped_files.keys()
        return TrialOutcome(
            tests=tuple(self._tests),
            runs=tuple(runs),
            missing=tuple(name for name in self._missing if file_of(name) not in accounted_for),
            errors=findings.errors,
            skipped_files=findings.skipped_files,
            unloaded=tuple(path for real, path in self._edits.items() if real not in findings.loaded),
            notes=tuple(findings.notes),
        )

    def _write_orders(self) -> dict[str, Any]:
        trial, settings = self._trial, self._project.settings
        edits = {}
        for number, (real, path) in enumerate(self._edits.items()):
            copy = self._sandbox.scratch / f"edit-{number}"
            copy.write_bytes(as_bytes(trial.edits[path]))
            edits[real] = str(copy)
        compiled = self._sandbox.scratch / "compiled"
        compiled.mkdir(exist_ok=True)
        return {
            "keep_costly_fixtures": True,
            "compiled": str(compiled),
            "root": str(project_root(self._project.folder)),
            "runner": settings.runner,
            "pytest_args": settings.pytest_args,
            "edits": edits,
            "probe": trial.probe,
            "offset_seeds": trial.offset_seeds,
            "record_locals": trial.record_locals,
            "carry_past": [(site.family, [(at.file, at.line) for at in site.frames]) for site in trial.carry_past],
            "faults_at": [(place.file, place.line) for place in trial.faults_at],
        }

    def _hash_seed_of(self, seed: int) -> int:
        if self._trial.hash_seed is not None:
            return self._trial.hash_seed
        if self._trial.fresh:
            return seed
        return hash_seed_of(seed, self._project.settings.hash_seeds)

    def _share_of_one(self, seed: int, tests: Sequence[str] | None) -> Share:
        return Share(self._hash_seed_of(seed), deque([seed]), tests)

    def _drive(self, underway: _Underway) -> None:
        """Keeps one worker at a time busy, until nothing is left to run."""
        schedule = underway.schedule
        while joined := schedule.join():
            share, seed = joined
            try:
                started = time.monotonic()
                with self._worker(share, seed) as (worker, index):
                    schedule.note_startup(time.monotonic() - started)
                    if worker:
                        self._serve(underway, share, seed, worker, index)
                    else:
                        share.seeds.clear()
                if underway.stopped.issuperset(underway.batch.tests or self._tests):
                    schedule.cancel()
            finally:
                schedule.leave(share)

    @contextmanager
    def _worker(self, share: Share, seed: int) -> Iterator[tuple[WorkerProcess | None, dict[str, int]]]:
        """A worker that has imported its tests, and where each is in its list. None if every file was fatal."""
        paths = self._paths if share.tests is None else list(dict.fromkeys(map(file_of, share.tests)))
        while True:
            fatal = set(self._fatal)
            # "./" keeps a name that starts with "-" or "@" from being read as an option.
            usable = [os.path.join(".", path) for path in paths if path not in fatal]
            if paths and not usable:
                self._plan([], [])
                yield None, {}
                return
            orders = self._orders | {"paths": usable, "ignore": sorted(fatal), "import_seed": seed}
            with closing(
                WorkerProcess(self._sandbox, self._project, orders, share.hash_seed, self._findings)
            ) as worker:
                try:
                    found, drawing = worker.collect(self._project.settings.startup_timeout)
                except WorkerLost as lost:
                    self._blame_import(worker.importing, lost, fatal)
                    continue
                yield worker, positions(self._plan(found, drawing), found)
                return

    def _blame_import(self, file: str | None, lost: WorkerLost, known: set[str]) -> None:
        if file is None or file in known:
            lines = [f"the test runner did not start in {self._project.python}:"]
            lines += mask(lost.text).strip().splitlines()[-25:]
            if named := [name for name in self._sandbox.withheld if name in lost.text]:
                lines.append(withheld_note(named))
            lines.append("Mend that, or give the interpreter of the tests' environment with --python PATH")
            raise RunnerDidNotStart("\n".join(lines))
        self._findings.errors[file] = lost.failure()
        self._fatal.add(file)

    def _plan(self, found: list[str], drawing: Sequence[str]) -> list[str]:
        with self._lock:
            if self._found is None:
                self._found = found
                self._tests, self._missing = select(self._names, found)
                self._drawing = set(drawing).intersection(self._tests)
                for file in sorted(set(map(file_of, self._drawing))) if not self._trial.fresh else ():
                    self._note(f"Importing {file} draws random numbers, so each seed needed a process of its own.")
            return self._found

    def _serve(
        self, underway: _Underway, share: Share, first_seed: int, worker: WorkerProcess, index: dict[str, int]
    ) -> None:
        schedule = underway.schedule
        end_of_turn = schedule.end_of_turn()
        tests = self._found_again(self._tests if share.tests is None else share.tests, index)
        if self._trial.fresh:
            tests = [test for test in tests if test not in underway.stopped]
            for test in tests[1:]:
                schedule.add(self._share_of_one(first_seed, [test]))
            tests = tests[:1]
        self._run_rounds(underway, share, worker, {test: index[test] for test in tests}, [first_seed])
        # What these tests' modules drew at import belongs to the first seed.
        drawing = [test for test in tests if test in self._drawing]
        repeatable = {test: index[test] for test in tests if test not in self._drawing}
        while worker.ready and not self._sandbox.over and (end_of_turn is None or time.monotonic() < end_of_turn):
            seeds = schedule.take(share, 0 if underway.batch.stop_at_failure else _SECONDS_TO_HAND_OUT)
            if not seeds:
                return
            begun = self._run_rounds(underway, share, worker, repeatable, seeds)
            if not underway.stopped.issuperset(drawing):
                for seed in begun:
                    schedule.add(self._share_of_one(seed, drawing))

    def _found_again(self, tests: Sequence[str], index: dict[str, int]) -> list[str]:
        for test in tests:
            if test not in index:
                self._note(f"{test} was not found in every process, so it had fewer runs.")
        return [test for test in tests if test in index]

    def _run_rounds(
        self, underway: _Underway, share: Share, worker: WorkerProcess, index: dict[str, int], seeds: list[int]
    ) -> list[int]:
        """Returns the seeds that it began. After a crash or a hang, other processes take over what is left."""
        index = {test: position for test, position in index.items() if test not in underway.stopped}
        if not index:
            return seeds
        started, done = time.monotonic(), 0
        for run in worker.run(index, seeds, self._trial.timeout or self._project.settings.timeout):
            self._record(underway, run)
            done += 1
        rounds, done_of_last = divmod(done, len(index))
        if done_of_last:
            underway.schedule.add(self._share_of_one(seeds[rounds], list(index)[done_of_last:]))
            rounds += 1
        underway.schedule.note_round((time.monotonic() - started) / rounds)
        underway.schedule.give_back(share, seeds[rounds:])
        return seeds[:rounds]

    def _record(self, underway: _Underway, run: TrialRun) -> None:
        batch = underway.batch
        with self._lock:
            underway.runs.append(run)
            if run.failed and batch.stop_at_failure:
                underway.stopped.add(run.test)
            batch.report([run], len(underway.runs), len(batch.tests or self._tests) * len(batch.seeds))

    def _note(self, sentence: str) -> None:
        self._findings.notes[sentence] = None
