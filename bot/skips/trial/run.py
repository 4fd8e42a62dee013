"""Tries skips: one run weeds out those whose tests still fail, and the rest go on to the count that re-enables them.

Each skip has processes of its own. If one of its tests fails, its other methods or types are then tried without that
one. Seeds that once failed are replayed, and counted once.

The tests run under pytest or unittest, not the project's own runner. One whole run of them must fit in the budget.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.edit.removal import Remover
from bot.skips.model import Idiom, Skip
from bot.skips.project import SkipProject
from bot.skips.reenabling import seeds_for_reenabling
from bot.skips.trial.affected_tests import HELD, AffectedTests, NoEvidence, OutOfTime, SkipProber, why_set_aside
from bot.skips.trial.code_of_tests import hash_of_named_tests
from bot.skips.trial.progress import MAX_REPLAYED_SEEDS, SkipEvidence, add_up, can_go, requirement
from bot.trials.model import Trial, TrialRun
from bot.trials.project import open_project
from bot.trials.spread import count_processes
from collectors.errors import UserError
from collectors.records import Failure
from collectors.test_ids import function_name

OUT_OF_TIME = "the time ran out before its turn: run the trial again, or give it more with --budget"
_STILL_SKIPPED = "its tests are still skipped without it: another skip, or the rest of its condition, holds them"

EvidenceListener = Callable[[Skip, SkipEvidence], None]


def try_skips(
    root: Path,
    skips: Sequence[Skip],
    settings: Settings,
    python: str | None = None,
    seconds: float = 600,
    earlier: Mapping[str, SkipEvidence] | None = None,
    runs: int | None = None,
    *,
    folder: Path | None = None,
    like: Trial | None = None,
    on_evidence: EvidenceListener | None = None,
) -> list[SkipEvidence]:
    """Gives what this call alone showed of each skip. `earlier` says how much is still needed, unless `runs` does.

    The tests run in `folder`, by default the root. `on_evidence` gets each skip's evidence whenever that grows.
    """
    earlier = earlier or {}
    like = like or Trial()
    like = replace(like, command=like.command or settings.skips.command)
    runtime = open_project(folder or root, python, settings)
    prober = SkipProber(Remover(SkipProject(root, settings)), runtime, like, seconds)
    candidates = [_Candidate(skip=skip, earlier=earlier.get(skip.key)) for skip in skips]
    _SkipTrials(prober, candidates, runs, on_evidence).perform()
    return [candidate.evidence or candidate.new_evidence(problem=OUT_OF_TIME) for candidate in candidates]


@dataclass(kw_only=True)
class _Candidate:
    """A skip under trial, or the part of one that is still in the running."""

    skip: Skip
    earlier: SkipEvidence | None  # the sum of earlier calls
    parts: tuple[str, ...] = ()  # none: the whole skip
    code: str = ""  # a hash of its tests' source
    affected: AffectedTests | None = None  # known after its first run
    runs: list[TrialRun] = field(default_factory=list)
    evidence: SkipEvidence | None = None  # of this call
    whole: "_Candidate | None" = None  # for a part: the candidate of the whole skip
    narrower: "_Candidate | None" = None  # for a whole skip that failed: the part that was tried last

    def new_evidence(self, **fields: object) -> SkipEvidence:
        skip = self.skip
        subject = {"key": skip.key, "file": skip.file, "line": skip.line, "parts": self.parts, "code": self.code}
        return SkipEvidence.model_validate(subject | fields)

    @property
    def total(self) -> SkipEvidence | None:
        return add_up(self.earlier, self.evidence) if self.evidence else self.earlier

    @property
    def earlier_passes(self) -> int:
        return self.earlier.passes if self.earlier else 0

    @property
    def held_anyway(self) -> frozenset[str]:
        return self.affected.held_anyway if self.affected else frozenset()


class _SkipTrials:
    """The trials of one call."""

    def __init__(
        self, prober: SkipProber, candidates: list[_Candidate], runs: int | None, on_evidence: EvidenceListener | None
    ) -> None:
        self.prober = prober
        self.candidates = candidates
        self.runs = runs
        self.on_evidence = on_evidence
        self.settings = prober.project.settings

    def perform(self) -> None:
        # This order lets a budget that is too small for all still get somewhere, call after call.
        untried = []
        under_way = []
        decided = []
        for candidate in self.candidates:
            if candidate.earlier is None:
                untried.append(candidate)
            elif self._lacks_only_runs(candidate.skip, candidate.earlier.partial or candidate.earlier):
                under_way.append(candidate)
            else:
                decided.append(candidate)
        with suppress(OutOfTime):
            for candidate in untried:
                self._run_once(candidate)
            nearest_first = sorted(untried + under_way, key=self._missing_runs)
            for candidate in nearest_first + decided:
                self._finish(candidate)
        self._check_together()

    def _lacks_only_runs(self, skip: Skip, evidence: SkipEvidence) -> bool:
        return evidence.is_clean and not can_go(skip, evidence, self.settings.release)

    def _missing_runs(self, candidate: _Candidate) -> int:
        if self.runs:
            passes = candidate.evidence.passes if candidate.evidence else 0
            return self.runs - passes
        total = candidate.total
        needed = requirement(candidate.skip, total, self.settings.release)
        if total is None:
            return max(needed.runs, needed.processes)
        return max(needed.runs - total.passes, needed.processes - total.processes)

    def _new_seeds(self, candidate: _Candidate, count: int) -> list[int]:
        # No earlier call can have reached this block of seeds, so this one's runs and hash seeds are all new.
        return seeds_for_reenabling(count, candidate.earlier_passes, self.settings)

    def _finish(self, candidate: _Candidate) -> None:
        if candidate.evidence is None:
            self._run_once(candidate)
        if candidate.evidence and candidate.evidence.is_clean:
            self._run_the_rest(candidate)
        if parts := _parts_without_failures(candidate):
            self._try_parts(candidate.whole or candidate, parts)

    def _try_parts(self, whole: _Candidate, parts: tuple[str, ...]) -> None:
        earlier = whole.earlier.partial if whole.earlier else None
        if earlier and earlier.parts != parts:
            earlier = None
        whole.narrower = _Candidate(skip=whole.skip, earlier=earlier, parts=parts, whole=whole)
        self._finish(whole.narrower)

    def _run_once(self, candidate: _Candidate) -> None:
        started = time.monotonic()
        try:
            candidate.code = self._hash_of_tests(candidate.skip)
            candidate.affected = self._affected_tests(candidate)
        except (NoEvidence, UserError) as error:  # a build that fails, or an edit that is refused, costs only this skip
            self._record_problem(candidate, str(error), started)
            return
        candidate.runs = list(candidate.affected.runs)
        self._record_runs(candidate, started)

    def _affected_tests(self, candidate: _Candidate) -> AffectedTests:
        skip = candidate.skip
        (seed,) = self._new_seeds(candidate, 1)
        affected = self.prober.affected_tests(skip, candidate.parts, stacked=(), seed=seed)
        if affected.is_empty:
            stacked = self._stacked_with(skip)
            if stacked:
                affected = self.prober.affected_tests(skip, candidate.parts, stacked=stacked, seed=seed)
        if not affected.is_empty:
            return affected
        if affected.held_anyway:
            raise NoEvidence(_STILL_SKIPPED)
        raise NoEvidence(f"it holds no test back here: is this a {skip.platform} machine?")

    def _run_the_rest(self, candidate: _Candidate) -> None:
        assert candidate.affected
        trial = replace(candidate.affected.trial, stop_at_failure=True)
        missing = max(self._missing_runs(candidate), 0)
        _already_run, *new_seeds = self._new_seeds(candidate, 1 + missing)
        once_failed = candidate.earlier.seeds if candidate.earlier else ()
        replayed = [seed for seed in once_failed if seed != trial.first_seed and seed not in new_seeds]
        if not replayed and not new_seeds:
            return

        started = time.monotonic()
        outcome = self.prober.run(replace(trial, seeds=[*replayed, *new_seeds]))
        if outcome.unsettled:
            self._record_problem(candidate, why_set_aside(outcome), started)
            return
        runs = () if outcome.invalid else outcome.runs
        if candidate.earlier_passes:
            # The replayed seeds have been counted once, so only their failures matter now.
            runs = tuple(run for run in runs if run.failed or run.seed not in replayed)
        # Processes are numbered within a trial, so these are kept apart from the first run's.
        offset = 1 + max(run.process for run in candidate.runs)
        candidate.runs += [replace(run, process=run.process + offset) for run in runs]
        self._record_runs(candidate, started)

    def _record_runs(self, candidate: _Candidate, started: float) -> None:
        """Makes the evidence from all of a candidate's runs in this call."""
        assert candidate.affected
        passes_by_test: dict[str, list[TrialRun]] = {run.test: [] for run in candidate.affected.runs}
        failed_runs = []
        first_failure = candidate.affected.broken
        for run in candidate.runs:
            if run.passed and run.test in passes_by_test:
                passes_by_test[run.test].append(run)
            if run.failure:
                failed_runs.append(run)
                first_failure = first_failure or (run.test, run.failure)

        passes = 0
        processes = 0
        if passes_by_test and not first_failure:
            passes = min(len(runs) for runs in passes_by_test.values())
            processes = min(count_processes(runs) for runs in passes_by_test.values())
        failed_tests = tuple(dict.fromkeys(run.test for run in failed_runs))
        failed_seeds = tuple(dict.fromkeys(run.seed for run in failed_runs))
        seconds_before = candidate.evidence.seconds if candidate.evidence else 0
        evidence = candidate.new_evidence(
            tests=tuple(passes_by_test),
            passes=passes,
            processes=processes,
            failure=_describe(*first_failure) if first_failure else None,
            failed=failed_tests,
            seeds=failed_seeds[:MAX_REPLAYED_SEEDS],
            unsteady=any(passes_by_test.get(test) for test in failed_tests),
            still_skipped=candidate.affected.still_skipped,
            seconds=seconds_before + (time.monotonic() - started),
        )
        self._record(candidate, evidence)

    def _record_problem(self, candidate: _Candidate, problem: str, started: float) -> None:
        self._record(candidate, candidate.new_evidence(problem=problem, seconds=time.monotonic() - started))

    def _record(self, candidate: _Candidate, evidence: SkipEvidence) -> None:
        candidate.evidence = evidence
        whole = candidate.whole
        if whole and whole.evidence:
            self._record(whole, whole.evidence.model_copy(update={"partial": evidence}))
        elif self.on_evidence:
            self.on_evidence(candidate.skip, evidence)

    def _stacked_with(self, skip: Skip) -> list[Skip]:
        """Lists the other skips under trial that lie on the same tests."""
        stacked = []
        for candidate in self.candidates:
            other = candidate.skip
            if other.file != skip.file or other.key == skip.key:
                continue
            covers_whole_file = not other.tests or not skip.tests
            if covers_whole_file or not set(other.tests).isdisjoint(skip.tests):
                stacked.append(other)
        return stacked

    def _hash_of_tests(self, skip: Skip) -> str:
        module = self.prober.remover.read(skip.file).module
        return hash_of_named_tests(skip, module.tree if module else None)

    def _check_together(self) -> None:
        """Holds back a skip that is safe to remove alone, but together with another frees a test that no trial ran."""
        ready = []
        for whole in self.candidates:
            candidate = whole.narrower or whole
            if candidate.affected and can_go(candidate.skip, candidate.total, self.settings.release):
                ready.append(candidate)
        tried_tests = {run.test for candidate in ready for run in candidate.runs}

        going: list[_Candidate] = []
        for candidate in ready:
            overlapping = [other for other in going if other.held_anyway & candidate.held_anyway]
            shared_tests = {test for other in overlapping for test in other.held_anyway & candidate.held_anyway}
            untried_tests = sorted(shared_tests - tried_tests)
            if not untried_tests or self._stay_held(untried_tests, [*overlapping, candidate]):
                going.append(candidate)
                continue
            assert candidate.evidence
            other_skip = overlapping[0].skip.place
            problem = f"with {other_skip} gone too, further tests would run again: remove that, and try again"
            self._record(candidate, candidate.evidence.model_copy(update={"problem": problem}))

    def _stay_held(self, tests: list[str], candidates: list[_Candidate]) -> bool:
        """Whether these tests are seen to be skipped even without all of the candidates."""
        affected = candidates[-1].affected
        assert affected
        skips = [candidate.skip for candidate in candidates]
        parts = {candidate.skip.key: candidate.parts for candidate in candidates}
        edits = self.prober.edits(skips, parts)
        try:
            outcome = self.prober.run(replace(affected.trial, tests=tests, edits=edits))
        except (OutOfTime, UserError):
            return False
        return len(outcome.runs) >= len(tests) and all(run.status in HELD for run in outcome.runs)


def _parts_without_failures(candidate: _Candidate) -> tuple[str, ...]:
    """After a failure, gives the methods or types that no failing test is named after.

    That is a guess, which their own trial then checks.
    """
    evidence = candidate.evidence
    if evidence is None or not evidence.failed:
        return ()
    parts = candidate.parts or candidate.skip.parts

    def part_of(test: str) -> str | None:
        # The parts of a decorator are methods. Those of any other skip are types, which may be anywhere in the id.
        name = function_name(test) if candidate.skip.idiom is Idiom.DECORATOR else test
        named = [part for part in parts if part.lower() in name.lower()]
        return max(named, key=len, default=None)

    failed_parts = {part_of(test) for test in evidence.failed}
    if None in failed_parts:
        # Any part may be the one that failed.
        return ()
    passed_parts = {part_of(test) for test in evidence.tests} - failed_parts
    return tuple(part for part in parts if part in passed_parts)


def _describe(test: str, failure: Failure) -> str:
    signature = failure.signature
    message = signature.message or signature.kind.value
    if signature.exception and signature.exception not in message:
        return f"{test}: {signature.exception}: {message}"
    return f"{test}: {message}"
