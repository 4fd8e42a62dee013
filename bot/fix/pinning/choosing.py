"""Finding a seed with which a test passes with room to spare, and checking that it decides all the test's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from bot.fix.changes import diff_of
from bot.fix.layout import fit_to_project
from bot.fix.measure.runs import MAX_RUNS_FACTOR, Measurement
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, FlakeCause, RefusalKind
from bot.fix.pinning.edits import with_seed
from bot.fix.tolerances.patched_runs import NotVerified
from bot.sourcecode.errors import CannotEdit
from bot.trials.model import Trial, TrialRun
from bot.trials.spread import count_processes, in_processes
from collectors.test_ids import file_of, function_name

MAX_SEEDS_TRIED = 10
MAX_VERIFYING_RUNS = 200
MAX_SHARE = 0.8  # of its allowance, that an assertion may use with the pinned seed
_COMFORTABLE_SHARE = 0.5  # no other seed is tried after one that uses no more
_WATCHED_RUNS = 10
_VERIFYING_SHARE = 0.9  # of the time that is left
_OBSERVER = "unseeded"
_NOT_ABOUT_INPUTS = (FlakeCause.HASH_ORDER, FlakeCause.TIMING, FlakeCause.ORDER)


def pin_seed(session: MeasuringSession, measurement: Measurement, proposal: FixProposal) -> FixProposal:
    """A patch that pins the test's seed, in place of the proposal that `fix` reached, or a refusal."""
    if proposal.bug or proposal.cause is FlakeCause.BUG:
        return _not_pinned(proposal, "it would hide what looks like a bug")
    if proposal.cause in _NOT_ABOUT_INPUTS:
        return _not_pinned(proposal, "the test's random inputs are not what makes it fail")
    try:
        pinner = _Pinner(session, measurement)
        seed, texts = pinner.choose()
        evidence = pinner.verify(texts)
    except CannotEdit as error:
        return _not_pinned(proposal, str(error), RefusalKind.CANNOT_EDIT)
    except NotVerified as error:
        return _not_pinned(proposal, str(error), RefusalKind.NOT_VERIFIED)
    return replace(
        proposal,
        decision=FixDecision.PATCH,
        reason=f"Seed {seed} gives the test inputs with which it passes. This hides the flake and cures nothing.",
        next_step="Other inputs still fail. Repeat a failure without this patch to look into it.",
        ground=None,
        verified=True,
        evidence=(*_what_is_hidden(measurement, proposal), evidence),
        changes=(),
        diff=diff_of(session.read, texts),
        texts=texts,
        originals=session.originals,
    )


def _what_is_hidden(measurement: Measurement, proposal: FixProposal) -> list[str]:
    """Whoever reviews the seed has to see what fails, as it may be the code under test that raises."""
    if proposal.decision is FixDecision.REFUSE:
        return [proposal.reason, *proposal.evidence]
    return [f"It failed {len(measurement.failures):,} of {len(measurement.runs):,} runs."]


def _not_pinned(proposal: FixProposal, why: str, kind: RefusalKind = RefusalKind.CANNOT_EDIT) -> FixProposal:
    reason = f"No seed is pinned: {why}."
    if proposal.decision is not FixDecision.PATCH:
        reason = f"{reason} {proposal.reason}"
        return replace(proposal, decision=FixDecision.REFUSE, reason=reason, ground=proposal.ground or kind)
    return replace(
        proposal,
        decision=FixDecision.REFUSE,
        reason=reason,
        next_step="Run this again without --pin-seed, which gives a verified patch.",
        ground=kind,
        verified=False,
        evidence=(),
        changes=(),
        diff="",
        texts={},
    )


class _Pinner:
    """Tries seeds on all the cases of a test function, as one edit reaches them all."""

    def __init__(self, session: MeasuringSession, measurement: Measurement) -> None:
        self._session = session
        self._measurement = measurement
        self._file = file_of(measurement.test)
        name = function_name(measurement.test)
        self._cases = [test for test in session.tests_in(self._file) if function_name(test) == name]

    def choose(self) -> tuple[int, dict[str, bytes]]:
        """The seed, and the file with it."""
        trial = Trial([self._measurement.test], runs=_WATCHED_RUNS, workers=1, observers={_OBSERVER: True})
        libraries = _unseeded_libraries(self._session.run("Looking for generators", trial).runs)
        module = self._session.finder.modules.load(self._file)
        passing = []
        for seed in range(MAX_SEEDS_TRIED):
            pinned = with_seed(module, self._measurement.test, libraries, seed)
            texts = fit_to_project(self._session.read, {self._file: pinned})
            runs = self._run("Trying a seed", Trial(self._cases, edits=texts, workers=1))
            if any(run.failed for run in runs):
                continue
            share = max(self._share_used(run) for run in runs)
            passing.append((share, seed, texts))
            if share <= _COMFORTABLE_SHARE:
                break
        if not passing or min(passing)[0] > MAX_SHARE:
            raise NotVerified(f"it passes with room to spare with none of {MAX_SEEDS_TRIED} seeds")
        _, seed, texts = min(passing)
        return seed, texts

    def verify(self, texts: Mapping[str, bytes]) -> str:
        """Checks that the trial's own seeds no longer matter, and says so."""
        first_fresh = MAX_RUNS_FACTOR * self._session.runs + 1
        failed = [run.seed for run in self._measurement.failures][:MAX_VERIFYING_RUNS]
        fresh = range(first_fresh, first_fresh + min(self._session.runs, MAX_VERIFYING_RUNS))
        trial = Trial(self._cases, seeds=sorted({*failed, *fresh}), edits=texts, observers={_OBSERVER: True})
        runs = self._run("Verifying", trial, _VERIFYING_SHARE)
        if any(run.failed for run in runs):
            raise NotVerified("it still fails with the seed, so something else decides its result")
        own_runs = [run for run in runs if run.test == self._measurement.test]
        if len(own_runs) < min(_WATCHED_RUNS, self._session.runs):
            raise NotVerified(f"there was time for only {len(own_runs)} runs")
        # A library may make a generator as it loads, so only one that every run makes counts.
        is_unseeded = all(run.observed[_OBSERVER]["unseeded"] for run in own_runs)
        if is_unseeded or _unseeded_libraries(own_runs) or len({run.input_trace for run in own_runs}) > 1:
            raise NotVerified("some of its inputs are drawn where a seed in the test does not reach")
        processes = in_processes(count_processes(own_runs))
        return f"With the seed, {len(own_runs):,} runs {processes} passed, all with the same inputs."

    def _run(self, what: str, trial: Trial, share: float | None = None) -> list[TrialRun]:
        outcome = self._session.run(what, trial, share)
        runs = [run for run in outcome.runs if run.conclusive]
        if outcome.invalid or outcome.errors or outcome.unsettled or not runs:
            raise NotVerified("the test could not be run with it")
        return runs

    def _share_used(self, run: TrialRun) -> float:
        """The most that an assertion used of its allowance. A bound's is the room that it usually has."""
        shares = [reading.share for reading in run.readings if not reading.failures]
        if run.test == self._measurement.test:
            measured = [_margins(other) for other in self._measurement.runs if len(other.bounds) == len(run.bounds)]
            usual_margins = [median(margins) for margins in zip(*measured, strict=True)]
            shares += [1 - margin / usual for margin, usual in zip(_margins(run), usual_margins, strict=False) if usual]
        return max(shares, default=0)


def _margins(run: TrialRun) -> list[float]:
    return [bound.limit - bound.value for bound in run.bounds]


def _unseeded_libraries(runs: Sequence[TrialRun]) -> list[str]:
    """The libraries whose global generator the runs draw from, and leave in a different state each time."""
    states: dict[str, set[int]] = {}
    for run in runs:
        for library, checksum in run.observed.get(_OBSERVER, {}).get("moved", {}).items():
            states.setdefault(library, set()).add(checksum)
    return sorted(library for library, checksums in states.items() if len(checksums) > 1)
