"""Runs a trial of Python tests, in workers that import them once and then run whatever the queue hands them."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from bot.probe.protocol import Assignment, CollectedEvent, TrialInstructions
from bot.settings.files import project_root
from bot.trials.batches import BatchQueue, Share, shares_of
from bot.trials.model import Trial, TrialOutcome, TrialRun
from bot.trials.project import Project, as_bytes
from bot.trials.runner import Batch, in_parallel
from bot.trials.sandbox import Sandbox, TrialOver
from bot.trials.selection import in_given_order, normalize, positions, select
from bot.trials.spread import hash_seed_of
from bot.trials.withheld import withheld_note
from bot.trials.worker import WorkerLost, WorkerProcess
from bot.trials.worker_events import WorkerReports
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.test_ids import file_of

INTERPRETER_ADVICE = "Fix that, or give the interpreter of the tests' environment with --python PATH"

_SECONDS_TO_HAND_OUT = 0.15  # of work at once
_MAX_QUOTED_LINES = 25  # of a runner that did not start


class RunnerDidNotStart(UserError):
    """pytest or unittest ended before it had listed the tests."""


@dataclass(slots=True)
class _RunningBatch:
    """A batch, with what is left of it and what it has given so far."""

    batch: Batch
    queue: BatchQueue
    runs: list[TrialRun] = field(default_factory=list)
    stopped: set[str] = field(default_factory=set)  # tests that get no more runs


@dataclass(frozen=True, slots=True)
class _ReadyWorker:
    """A worker that has imported its tests."""

    process: WorkerProcess
    share: Share
    positions: dict[str, int]  # where each test is in this worker's own list


class PythonRunner:
    """The `TrialRunner` for pytest and unittest. One thread drives each worker."""

    def __init__(self, trial: Trial, project: Project, sandbox: Sandbox) -> None:
        self._trial = trial
        self._project = project
        self._sandbox = sandbox
        self._reports = WorkerReports()
        self._names_as_given = [normalize(name, project.folder) for name in trial.tests]
        self._names = list(dict.fromkeys(self._names_as_given))
        paths = _files_of([*trial.imported_first, *self._names])
        self._paths = [path for path in paths if os.path.exists(project.folder / path)]
        self._edited_paths = {os.path.realpath(project.folder / path): path for path in trial.edits}  # by real path
        self._instructions = self._make_instructions()
        self._fatal_files: set[str] = set()  # whose import takes the process with it
        self._lock = threading.Lock()

        # The first worker to import the tests settles these.
        self._found: list[str] | None = None
        self._tests: list[str] = []  # those of them that the trial names
        self._missing: list[str] = []
        self._drawing: set[str] = set()  # tests whose module draws random numbers when it is imported

    def run(self, batch: Batch) -> list[TrialRun]:
        if self._names and not self._paths:  # given no path, the runner would look for all tests
            self._missing = self._names
            return []
        if not batch.seeds:
            self._list_tests()
            return []
        runs = self._run_batch(batch)
        failed_teardowns = self._reports.failed_teardowns
        if failed_teardowns and self._instructions["keep_costly_fixtures"]:
            # pytest would have failed a test for that in every round, so these runs passed too easily.
            self._instructions["keep_costly_fixtures"] = False
            if self._sandbox.over:
                return [run for run in runs if run.test not in failed_teardowns]
            return self._run_batch(batch)
        return runs

    def outcome(self, runs: Sequence[TrialRun]) -> TrialOutcome:
        reports = self._reports
        explained_files = reports.errors.keys() | reports.skipped_files.keys()
        missing = [name for name in self._missing if file_of(name) not in explained_files]
        unloaded = [path for real_path, path in self._edited_paths.items() if real_path not in reports.loaded_edits]
        return TrialOutcome(
            tests=tuple(self._tests),
            runs=tuple(runs),
            missing=tuple(missing),
            errors=reports.errors,
            skipped_files=reports.skipped_files,
            unloaded=tuple(unloaded),
            notes=tuple(reports.notes),
        )

    def _make_instructions(self) -> TrialInstructions:
        trial = self._trial
        edits = {}
        for number, (real_path, path) in enumerate(self._edited_paths.items()):
            copy = self._sandbox.scratch / f"edit-{number}"
            copy.write_bytes(as_bytes(trial.edits[path]))
            edits[real_path] = str(copy)
        compiled = self._sandbox.scratch / "compiled"
        compiled.mkdir(exist_ok=True)
        carry_past = []
        for site in trial.carry_past:
            carry_past.append((site.family, [(frame.file, frame.line) for frame in site.frames]))
        return TrialInstructions(
            root=str(project_root(self._project.folder)),
            runner=self._project.settings.runner,
            pytest_args=self._project.settings.pytest_args,
            keep_costly_fixtures=not trial.in_order,
            compiled=str(compiled),
            edits=edits,
            probe=trial.probe,
            offset_seeds=trial.offset_seeds,
            in_order=trial.in_order,
            record_locals=trial.record_locals,
            observers=dict(trial.observers),
            carry_past=carry_past,
            faults_at=[(place.file, place.line) for place in trial.faults_at],
        )

    # Sharing the work out.

    def _list_tests(self) -> None:
        """Starts one worker, which only imports the tests."""
        with suppress(TrialOver), self._start_worker(Share(hash_seed=0, seeds=deque()), seed=0):
            pass

    def _run_batch(self, batch: Batch) -> list[TrialRun]:
        if batch.process_for_each_seed or self._trial.fresh or self._trial.in_order:
            shares = [self._share_of_one(seed, batch.tests) for seed in batch.seeds]
        else:
            shares = shares_of(batch.seeds, self._hash_seed_of, batch.tests)
        running = _RunningBatch(batch, BatchQueue(shares, batch.workers, self._sandbox))
        in_parallel(lambda: self._drive(running), batch.workers, self._sandbox)
        return running.runs

    def _share_of_one(self, seed: int, tests: Sequence[str] | None) -> Share:
        return Share(hash_seed=self._hash_seed_of(seed), seeds=deque([seed]), tests=tests)

    def _hash_seed_of(self, seed: int) -> int:
        if self._trial.hash_seed is not None:
            return self._trial.hash_seed
        if self._trial.fresh:
            return seed
        return hash_seed_of(seed, self._project.settings.hash_seeds)

    def _drive(self, running: _RunningBatch) -> None:
        """Keeps one worker at a time busy, until nothing is left to run."""
        queue = running.queue
        while joined := queue.join():
            share, first_seed = joined
            try:
                started = time.monotonic()
                with self._start_worker(share, first_seed) as worker:
                    queue.note_startup(time.monotonic() - started)
                    if worker is None:
                        share.seeds.clear()
                    elif self._trial.in_order:
                        self._replay(running, worker, first_seed)
                    else:
                        self._keep_busy(running, worker, first_seed)
                if running.stopped.issuperset(running.batch.tests or self._tests):
                    queue.cancel()
            finally:
                queue.leave(share)

    # Starting a worker.

    @contextmanager
    def _start_worker(self, share: Share, seed: int) -> Iterator[_ReadyWorker | None]:
        """Starts a worker, and closes it afterwards. Gives None if every file takes its process with it.

        When the import of a file crashes or hangs, another worker is started without that file.
        """
        paths = self._paths if share.tests is None else _files_of(share.tests)
        while True:
            fatal_files = set(self._fatal_files)
            # "./" keeps a name that starts with "-" or "@" from being read as an option.
            usable = [os.path.join(".", path) for path in paths if path not in fatal_files]
            if paths and not usable:
                self._settle_tests(CollectedEvent(event="collected", tests=[], drawing=[]))
                yield None
                return
            process = WorkerProcess(
                sandbox=self._sandbox,
                project=self._project,
                instructions=self._instructions,
                assignment=Assignment(paths=usable, ignore=sorted(fatal_files), import_seed=seed),
                hash_seed=share.hash_seed,
                reports=self._reports,
            )
            with closing(process):
                try:
                    collected = process.collect(self._project.settings.startup_timeout)
                except WorkerLost as lost:
                    self._blame_import(process.importing, lost, fatal_files)
                    continue
                found_first = self._settle_tests(collected)
                yield _ReadyWorker(process, share, positions(found_first, collected["tests"]))
                return

    def _blame_import(self, file: str | None, lost: WorkerLost, left_out: set[str]) -> None:
        """Records the file that a worker was lost in. Raises if leaving that file out cannot help."""
        if file is None or file in left_out:
            raise RunnerDidNotStart(self._explain_failed_start(lost))
        self._reports.errors[file] = lost.failure()
        self._fatal_files.add(file)

    def _explain_failed_start(self, lost: WorkerLost) -> str:
        lines = [f"the test runner did not start in {self._project.python}:"]
        lines += mask(lost.text).strip().splitlines()[-_MAX_QUOTED_LINES:]
        if mentioned := [name for name in self._sandbox.withheld if name in lost.text]:
            lines.append(withheld_note(mentioned))
        lines.append(INTERPRETER_ADVICE)
        return "\n".join(lines)

    def _settle_tests(self, collected: CollectedEvent) -> list[str]:
        """Lets the first worker's list decide which tests the trial has, and returns that list."""
        with self._lock:
            if self._found is not None:
                return self._found
            self._found = collected["tests"]
            self._tests, self._missing = select(self._names, self._found)
            self._drawing = set(collected["drawing"]).intersection(self._tests)
            if not self._trial.fresh and not self._trial.in_order:
                for file in sorted({file_of(test) for test in self._drawing}):
                    self._reports.add_note(
                        f"Importing {file} draws random numbers, so each seed needed a process of its own."
                    )
            return self._found

    # Running rounds in a worker.

    def _replay(self, running: _RunningBatch, worker: _ReadyWorker, seed: int) -> None:
        """Runs the tests in the order that they were named. A crash or a hang ends the replay."""
        tests = in_given_order(self._names_as_given or ["."], self._tests_in(worker))
        if not tests:
            return
        timeout = self._trial.timeout or self._project.settings.timeout
        for run in worker.process.run([(test, worker.positions[test]) for test in tests], [seed], timeout):
            self._record(running, run)
            if running.batch.stop_at_failure and run.failed and run.test == tests[-1]:
                running.queue.cancel()
                return

    def _keep_busy(self, running: _RunningBatch, worker: _ReadyWorker, first_seed: int) -> None:
        """Hands a worker seeds until its share has none left, its turn is over, or it is lost."""
        queue = running.queue
        end_of_turn = queue.end_of_turn()
        tests = self._tests_in(worker)
        if self._trial.fresh:
            # This process gets one test, and each of the others gets a process of its own.
            tests = [test for test in tests if test not in running.stopped]
            for test in tests[1:]:
                queue.add(self._share_of_one(first_seed, [test]))
            tests = tests[:1]
        self._run_rounds(running, worker, tests, [first_seed])

        # What these tests' modules drew at import belongs to the first seed, so other seeds need other processes.
        drawing = [test for test in tests if test in self._drawing]
        repeatable = [test for test in tests if test not in self._drawing]
        seconds_at_once = 0 if running.batch.stop_at_failure else _SECONDS_TO_HAND_OUT
        while worker.process.ready and not self._sandbox.over:
            if end_of_turn is not None and time.monotonic() >= end_of_turn:
                return
            seeds = queue.take(worker.share, seconds_at_once)
            if not seeds:
                return
            begun = self._run_rounds(running, worker, repeatable, seeds)
            if any(test not in running.stopped for test in drawing):
                for seed in begun:
                    queue.add(self._share_of_one(seed, drawing))

    def _tests_in(self, worker: _ReadyWorker) -> list[str]:
        """Returns those of its share's tests that this worker has found too."""
        wanted = self._tests if worker.share.tests is None else worker.share.tests
        found = []
        for test in wanted:
            if test in worker.positions:
                found.append(test)
            else:
                self._reports.add_note(f"{test} was not found in every process, so it had fewer runs.")
        return found

    def _run_rounds(
        self, running: _RunningBatch, worker: _ReadyWorker, tests: list[str], seeds: list[int]
    ) -> list[int]:
        """Returns the seeds that it began. After a crash or a hang, other processes take over what is left."""
        wanted = {test: worker.positions[test] for test in tests if test not in running.stopped}
        if not wanted:
            return seeds
        timeout = self._trial.timeout or self._project.settings.timeout
        started = time.monotonic()
        runs_done = 0
        for run in worker.process.run(list(wanted.items()), seeds, timeout):
            self._record(running, run)
            runs_done += 1

        rounds_begun, runs_of_broken_round = divmod(runs_done, len(wanted))
        if runs_of_broken_round:
            tests_left = list(wanted)[runs_of_broken_round:]
            running.queue.add(self._share_of_one(seeds[rounds_begun], tests_left))
            rounds_begun += 1
        running.queue.note_round((time.monotonic() - started) / rounds_begun)
        running.queue.give_back(worker.share, seeds[rounds_begun:])
        return seeds[:rounds_begun]

    def _record(self, running: _RunningBatch, run: TrialRun) -> None:
        batch = running.batch
        with self._lock:
            running.runs.append(run)
            if run.failed and batch.stop_at_failure:
                running.stopped.add(run.test)
            total = len(batch.tests or self._tests) * len(batch.seeds)
            batch.report([run], len(running.runs), total)


def _files_of(tests: Sequence[str]) -> list[str]:
    """Returns each file or folder once, in the order of the tests."""
    return list(dict.fromkeys(file_of(test) for test in tests))
