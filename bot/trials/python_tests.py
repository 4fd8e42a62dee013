"""A trial of Python tests: workers that import them once, and then run whatever the schedule hands them."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from bot.settings import project_root
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project, as_bytes
from bot.trials.sandbox import Sandbox
from bot.trials.schedule import Batch, Progress, Schedule
from bot.trials.selection import file_of, normalize, positions, select
from bot.trials.worker import Findings, Lost, Worker
from collectors.errors import UserError
from collectors.masking import mask


class PythonTrial:
    def __init__(self, trial: Trial, project: Project, sandbox: Sandbox, workers: int, progress: Progress | None):
        self._trial, self._project, self._sandbox = trial, project, sandbox
        self._schedule = Schedule(trial, workers, progress)
        self._findings = Findings()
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
        self._fatal: set[str] = set()  # files whose import takes the process with it

    def drive(self, slot: int) -> None:
        """Keeps one worker at a time busy, until nothing is left to run."""
        if self._names and not self._paths:
            self._missing = self._names
            return
        # All slots import at once, before any knows what there is to run.
        seeds = self._trial.all_seeds
        seed = seeds[slot % len(seeds)] if seeds else 0
        with self._worker(self._paths, seed, self._trial.fresh) as (worker, index):
            self._serve(worker, index, seed if self._trial.fresh else None, None)
        while not self._sandbox.over and (reserved := self._schedule.reserve()):
            batch, own_process = reserved
            tests = [batch.test] if self._trial.fresh else [batch.test, *self._schedule.unfinished()]
            paths = list(dict.fromkeys(map(file_of, tests)))
            with self._worker(paths, batch.seeds[0], own_process) as (worker, index):
                self._serve(worker, index, batch.seeds[0] if own_process else None, batch)

    def replay(self, steps: Sequence[tuple[str, int]]) -> None:
        """Runs these tests and seeds in one process, in this order."""
        with self._worker(self._paths, steps[0][1], own_process=False) as (worker, index):
            for test, seed in steps:
                if worker and worker.ready and test in index:
                    self._run(worker, index, Batch(test, [seed]))

    def outcome(self) -> TrialOutcome:
        findings = self._findings
        accounted_for = findings.errors.keys() | findings.skipped_files.keys()
        return TrialOutcome(
            tests=tuple(self._tests),
            runs=tuple(self._schedule.runs),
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
        return {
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

    @contextmanager
    def _worker(
        self, paths: Sequence[str], seed: int, own_process: bool
    ) -> Iterator[tuple[Worker | None, dict[str, int]]]:
        """A worker that has imported its tests, and where each is in its list. None if every file was fatal."""
        trial = self._trial
        varied = trial.fresh or trial.processes > 1
        hash_seed = trial.hash_seed if trial.hash_seed is not None else seed if varied else 0
        while True:
            fatal = set(self._fatal)
            # "./" keeps a name that starts with "-" or "@" from being read as an option.
            usable = [os.path.join(".", path) for path in paths if path not in fatal]
            if paths and not usable:
                self._plan([], [])
                yield None, {}
                return
            orders = self._orders | {"paths": usable, "ignore": sorted(fatal), "import_seed": seed * own_process}
            with closing(Worker(self._sandbox, self._project, orders, hash_seed, self._findings)) as worker:
                try:
                    found, draw_at_import = worker.collect(self._project.settings.startup_timeout)
                except Lost as lost:
                    self._blame_import(worker.importing, lost, fatal)
                    continue
                yield worker, positions(self._plan(found, draw_at_import), found)
                return

    def _blame_import(self, file: str | None, lost: Lost, known: set[str]) -> None:
        if file is None or file in known:
            said = "\n".join(mask(lost.text).strip().splitlines()[-25:])
            raise UserError(
                f"the test runner did not start in {self._project.python}:\n{said}\n"
                "Mend that, or give the interpreter of the tests' environment with --python PATH"
            )
        self._findings.errors[file] = lost.failure()
        self._fatal.add(file)

    def _plan(self, found: list[str], draw_at_import: Sequence[str]) -> list[str]:
        with self._lock:
            if self._found is None:
                self._found = found
                self._tests, self._missing = select(self._names, found)
                drawing = set(draw_at_import).intersection(self._tests)
                self._schedule.fill(self._tests, drawing)
                for file in sorted(set(map(file_of, drawing))) if not self._trial.fresh else ():
                    note = f"Importing {file} draws random numbers, so each seed needed a process of its own."
                    self._findings.notes[note] = None
            return self._found

    def _serve(self, worker: Worker | None, index: dict[str, int], seed: int | None, batch: Batch | None) -> None:
        if batch and batch.test not in index:
            self._schedule.drop(batch.test)
            self._findings.notes[f"{batch.test} was not found again in a new process, so its runs were cut short."] = (
                None
            )
            return
        while worker and worker.ready and not self._sandbox.over:
            batch = batch or self._schedule.take(worker.number, seed, index.__contains__)
            if batch is None:
                return
            self._run(worker, index, batch)
            if self._trial.fresh:
                return
            batch = None

    def _run(self, worker: Worker, index: dict[str, int], batch: Batch) -> None:
        timeout = self._trial.timeout or self._project.settings.timeout
        done = 0
        for run in worker.run(batch.test, index[batch.test], batch.seeds, timeout):
            self._schedule.record(run)
            done += 1
        self._schedule.give_back(Batch(batch.test, batch.seeds[done:]))
