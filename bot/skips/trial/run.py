"""Trying skips: one run weeds out those that still fail, and the rest go on to the count that releases them."""

import ast
import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.edit.removal import Remover
from bot.skips.model import Idiom, Skip
from bot.skips.project import SkipProject
from bot.skips.release import seeds_for_release
from bot.skips.trial.affected_tests import HELD, AffectedTests, NoEvidence, OutOfTime, SkipProber
from bot.skips.trial.progress import SkipEvidence, add_up, can_go, runs_needed
from bot.sourcecode.python import Definition
from bot.trials.model import Trial, TrialRun
from bot.trials.project import open_project
from bot.trials.spread import count_processes
from collectors.errors import UserError
from collectors.records import Failure

OUT_OF_TIME = "the time ran out before its turn: run the trial again, or give it more with --budget"
_NOTHING_WOKE = "it holds no test back here: is this a {platform} machine?"
_STILL_SKIPPED = "its tests are still skipped without it: another skip, or the rest of its condition, holds them"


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
    on_evidence: Callable[[Skip, SkipEvidence], None] | None = None,
) -> list[SkipEvidence]:
    """What this call alone showed of each skip. `earlier` says how much is still needed, unless `runs` does.

    The tests run in `folder`, by default the root. `on_evidence` gets each skip's evidence whenever that grows.
    """
    like = like or Trial()
    like = replace(like, command=like.command or settings.skips.command)
    project = open_project(folder or root, python, settings)
    waker = SkipProber(Remover(SkipProject(root, settings)), project, like, seconds)
    cases = [_Case(skip, (earlier or {}).get(skip.key)) for skip in skips]
    _Trials(waker, cases, runs, on_evidence).perform()
    return [case.evidence or case.blank(problem=OUT_OF_TIME) for case in cases]


@dataclass
class _Case:
    """A skip, or the part of one that is still in the running."""

    skip: Skip
    earlier: SkipEvidence | None
    parts: tuple[str, ...] = ()
    code: str = ""
    waking: AffectedTests | None = None
    runs: list[TrialRun] = field(default_factory=list)
    evidence: SkipEvidence | None = None
    whole: "_Case | None" = None
    narrower: "_Case | None" = None

    def blank(self, **fields: object) -> SkipEvidence:
        skip = self.skip
        known = {"key": skip.key, "file": skip.file, "line": skip.line, "parts": self.parts, "code": self.code}
        return SkipEvidence.model_validate(known | fields)

    @property
    def total(self) -> SkipEvidence | None:
        return add_up(self.earlier, self.evidence) if self.evidence else self.earlier

    @property
    def first_block(self) -> int:
        """Of seeds. No earlier call can have reached it, so this one's runs and hash seeds are all new."""
        return self.earlier.passes if self.earlier else 0

    @property
    def is_clean(self) -> bool:
        return self.evidence is not None and not (self.evidence.failure or self.evidence.problem)


class _Trials:
    def __init__(
        self, waker: SkipProber, cases: list[_Case], runs: int | None, tell: Callable[[Skip, SkipEvidence], None] | None
    ) -> None:
        self.waker = waker
        self.cases = cases
        self.runs = runs
        self.tell = tell
        self.release = waker.tree.settings.release

    def perform(self) -> None:
        """The order lets a budget too small for all still get somewhere, call after call."""
        fresh = [case for case in self.cases if case.earlier is None]
        begun = [case for case in self.cases if self._is_begun(case)]
        rest = [case for case in self.cases if case.earlier and not self._is_begun(case)]
        with suppress(OutOfTime):
            for case in fresh:
                self._weed(case)
            for case in [*sorted(fresh + begun, key=self._missing), *rest]:
                self._finish(case)
        self._check_together()

    def _is_begun(self, case: _Case) -> bool:
        earlier = case.earlier and (case.earlier.partial or case.earlier)
        clean = earlier is not None and not (earlier.failure or earlier.problem)
        return clean and not can_go(case.skip, earlier, self.release)

    def _missing(self, case: _Case) -> int:
        if self.runs:
            return self.runs - (case.evidence.passes if case.evidence else 0)
        total = case.total
        passes, processes = (total.passes, total.processes) if total else (0, 0)
        return max(runs_needed(case.skip, total, self.release) - passes, self.release.steady_processes - processes)

    def _finish(self, case: _Case) -> None:
        if case.evidence is None:
            self._weed(case)
        if case.is_clean:
            self._count(case)
        whole = case.whole or case
        if case.evidence and case.evidence.failed and (parts := _sound_parts(case)):
            earlier = whole.earlier.partial if whole.earlier else None
            earlier = earlier if earlier and earlier.parts == parts else None
            whole.narrower = _Case(case.skip, earlier, parts, whole=whole)
            self._finish(whole.narrower)

    def _weed(self, case: _Case) -> None:
        started = time.monotonic()
        (seed,) = seeds_for_release(1, case.first_block, self.waker.tree.settings)
        try:
            case.code = self._code_of(case.skip)
            waking = self.waker.wake(case.skip, case.parts, (), seed)
            if not waking.runs and not waking.broken and (stacked := self._stacked(case.skip)):
                waking = self.waker.wake(case.skip, case.parts, stacked, seed)
            if not waking.runs and not waking.broken:
                raise NoEvidence(_STILL_SKIPPED if waking.asleep else _NOTHING_WOKE.format(platform=case.skip.platform))
        except (NoEvidence, UserError) as error:  # a build that fails, or an edit that is refused, costs only this skip
            self._record(case, case.blank(problem=str(error), seconds=time.monotonic() - started))
            return
        case.waking, case.runs = waking, list(waking.runs)
        self._judge(case, started)

    def _count(self, case: _Case) -> None:
        assert case.waking
        trial = replace(case.waking.trial, stop_at_failure=True)
        # The first of these has had its run.
        fresh = seeds_for_release(1 + max(self._missing(case), 0), case.first_block, self.waker.tree.settings)[1:]
        once_failed = case.earlier.seeds if case.earlier else ()
        replayed = [seed for seed in once_failed if seed != trial.first_seed and seed not in fresh]
        if not replayed and not fresh:
            return
        started = time.monotonic()
        outcome = self.waker.run(replace(trial, seeds=[*replayed, *fresh]))
        if outcome.unsettled:
            test, reason = next(iter(outcome.unsettled.items()))
            self._record(case, case.blank(problem=f"{test}: {reason}", seconds=time.monotonic() - started))
            return
        runs = () if outcome.void else outcome.runs
        if case.earlier and case.earlier.passes:  # the replayed seeds have been counted once
            runs = tuple(run for run in runs if run.failed or run.seed not in replayed)
        # Processes are numbered within a trial, so these are kept apart from the first run's.
        offset = 1 + max(run.process for run in case.runs)
        case.runs += [replace(run, process=run.process + offset) for run in runs]
        self._judge(case, started)

    def _judge(self, case: _Case, started: float) -> None:
        assert case.waking
        passed: dict[str, list[TrialRun]] = {run.test: [] for run in case.waking.runs}
        for run in case.runs:
            if run.passed and run.test in passed:
                passed[run.test].append(run)
        failed = [run for run in case.runs if run.failure]
        broken = case.waking.broken or next(((run.test, run.failure) for run in failed if run.failure), None)
        counted = [] if broken else list(passed.values())
        evidence = case.blank(
            tests=tuple(passed),
            passes=min(map(len, counted), default=0),
            processes=min(map(count_processes, counted), default=0),
            failure=broken and _describe(*broken),
            failed=tuple(dict.fromkeys(run.test for run in failed)),
            seeds=tuple(dict.fromkeys(run.seed for run in failed))[:20],
            unsteady=any(passed.get(run.test) for run in failed),
            still_skipped=case.waking.still_skipped,
            seconds=time.monotonic() - started + (case.evidence.seconds if case.evidence else 0),
        )
        self._record(case, evidence)

    def _record(self, case: _Case, evidence: SkipEvidence) -> None:
        case.evidence = evidence
        if case.whole and case.whole.evidence:
            self._record(case.whole, case.whole.evidence.model_copy(update={"partial": evidence}))
        elif self.tell:
            self.tell(case.skip, evidence)

    def _stacked(self, skip: Skip) -> list[Skip]:
        """The other skips under trial that lie on the same tests."""
        others = (case.skip for case in self.cases if case.skip.file == skip.file and case.skip.key != skip.key)
        return [one for one in others if not (one.tests and skip.tests) or set(one.tests) & set(skip.tests)]

    def _code_of(self, skip: Skip) -> str:
        """Of its tests alone: the rest of a large file changes every day, and runs have to add up."""
        reading = self.waker.remover.reading(skip.file)
        names = {test.rpartition("::")[2] for test in skip.tests}
        nodes = ast.walk(reading.module.tree) if reading.module else ()
        code = [ast.dump(node) for node in nodes if isinstance(node, Definition) and node.name in names]
        return hashlib.sha256("".join(code).encode(errors="replace")).hexdigest()[:16]

    def _check_together(self) -> None:
        """Two skips can each be safe to remove, and between them hold back a test that neither trial ran."""
        finalists = [case.narrower or case for case in self.cases]
        ready = [case for case in finalists if case.waking and can_go(case.skip, case.total, self.release)]
        tried = {run.test for case in ready for run in case.runs}
        going: list[_Case] = []
        for case in ready:
            assert case.waking and case.evidence
            others = [one for one in going if one.waking and one.waking.asleep & case.waking.asleep]
            shared = {test for one in others if one.waking for test in one.waking.asleep & case.waking.asleep} - tried
            if shared and not self._stay_asleep(sorted(shared), [*others, case]):
                problem = f"with {others[0].skip.place} gone too, further tests would wake: remove that, and try again"
                self._record(case, case.evidence.model_copy(update={"problem": problem}))
            else:
                going.append(case)

    def _stay_asleep(self, tests: list[str], cases: list[_Case]) -> bool:
        assert cases[-1].waking
        edits = self.waker.edits([case.skip for case in cases], {case.skip.key: case.parts for case in cases})
        try:
            outcome = self.waker.run(replace(cases[-1].waking.trial, tests=tests, edits=edits))
        except (OutOfTime, UserError):
            return False
        return len(outcome.runs) >= len(tests) and all(run.status in HELD for run in outcome.runs)


def _sound_parts(case: _Case) -> tuple[str, ...]:
    """The methods or types that no failing test is named after. It is a guess, which their own trial then checks."""
    assert case.evidence
    parts = case.parts or case.skip.parts

    def part_of(test: str) -> str | None:
        name = test.partition("[")[0].rpartition("::")[2] if case.skip.idiom is Idiom.DECORATOR else test
        return max((part for part in parts if part.lower() in name.lower()), key=len, default=None)

    failed = set(map(part_of, case.evidence.failed))
    sound = set(map(part_of, case.evidence.tests)) - failed
    return () if None in failed else tuple(part for part in parts if part in sound)


def _describe(test: str, failure: Failure) -> str:
    signature = failure.signature
    words = signature.message or signature.kind.value
    named = not signature.exception or signature.exception in words
    return f"{test}: {words if named else f'{signature.exception}: {words}'}"
