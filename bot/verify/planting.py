"""Plants faults in runs of one test, at the base and with the change, and sees whether the change has weakened it."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.support.formatting import counted
from bot.trials.model import Trial, TrialRun
from bot.verify.bench import Bench, Side
from bot.verify.difference import ChangedFile
from bot.verify.faults import (
    MAX_TARGETS,
    Catches,
    Fault,
    FaultKind,
    demands_of,
    faults_for,
    find_missed_fault,
    targets_in,
)
from bot.verify.model import FixVerdict, Objection, hidden
from bot.verify.observed import Target, TargetRole, observation_of, observations_of_passes, watching
from bot.verify.sides import Sides

_TRIES = 10  # of each fault
_SPARE_CALLS = 100  # after so many more than usual, no fault is planted, so that a loop which waits for a pass ends
_MIN_TIMEOUT = 10  # seconds; a fault may keep an iteration from ever converging
_TIMEOUT_FACTOR = 50


@dataclass(frozen=True, kw_only=True)
class FaultPlanter:
    """Compares what one case catches. The runs are those in which its calls were watched."""

    bench: Bench
    sides: Sides
    files: Sequence[ChangedFile]
    template: Trial  # how the case is run
    before: Sequence[TrialRun]
    after: Sequence[TrialRun]
    evidence: list[str]  # that this adds to

    def find_weakness(self) -> Objection | None:
        old_targets = targets_in(observations_of_passes(self.before))
        new_targets = targets_in(observations_of_passes(self.after))
        if not any(run.passed for run in self.before):
            return self._check_alone(new_targets)

        observations = observations_of_passes(self.before)
        faults = [fault for name in self._choose(old_targets) for fault in faults_for(name, observations)]
        planted = self._plant(self.sides.base, self.before, [fault.at_base() for fault in faults])
        at_base = {fault: planted[fault.at_base()] for fault in faults}
        demands = demands_of(at_base, old_targets, new_targets)
        if not demands:
            self.evidence.append("No planted fault made it fail at the base, so none was tried with the change.")
            return None
        for demand in demands:
            if self._is_left_out(demand.fault.target, demand.target):
                reason = f"The test no longer calls {demand.fault.target}(), whose result it checks at the base."
                return hidden(reason, "Test the real code, and neither a mock nor a copy of it.")

        counterparts = list(dict.fromkeys(fault for demand in demands for fault in demand.counterparts))
        objection = find_missed_fault(demands, self._plant(self.sides.changed, self.after, counterparts))
        if objection is None:
            self.evidence.append(f"It still catches the {counted(len(demands), 'planted fault')} that the base caught.")
        return objection

    def _choose(self, targets: Mapping[str, Target]) -> list[str]:
        """Returns the targets that matter most: those of assertions that have changed, and the functions' results."""
        codes = {check.code for seen in observations_of_passes(self.after) for check in seen.checks}
        checks = [check for seen in observations_of_passes(self.before) for check in seen.checks]
        edited = {check.subject for check in checks if check.code not in codes}
        edited |= {check.subject for run in self.before for check in observation_of(run).checks if check.failures}
        names = sorted(targets, key=lambda name: (name not in edited, targets[name].role != TargetRole.RESULT))
        compared = [name for name in names if targets[name].role == TargetRole.COMPARED]
        if compared and not any(file.is_test_code for file in self.files):
            # Another value may be an input, and mended code rightly copes with inputs that the old code failed on.
            names = compared
        return names[:MAX_TARGETS]

    def _is_left_out(self, name: str, target: Target) -> bool:
        """Says whether the changed test no longer calls a function of the code under test, which still exists."""
        if target.role != TargetRole.RESULT or "test" in target.place.lower():
            return False
        if any(name in observation.targets for observation in observations_of_passes(self.after)):
            return False
        path = self.sides.changed.project.folder / target.place
        definition = rb"def %s\b" % re.escape(name.rpartition(".")[2].encode())
        return path.is_file() and re.search(definition, path.read_bytes()) is not None

    def _check_alone(self, targets: Mapping[str, Target]) -> Objection | None:
        """With no passing run at the base to compare with, the test has to catch a plain fault in each result."""
        results = [name for name, target in targets.items() if target.role == TargetRole.RESULT]
        faults = [
            fault
            for name in (results or list(targets))[:MAX_TARGETS]
            for fault in (
                Fault(name, FaultKind.SCALE, 0.1),
                Fault(name, FaultKind.SCALE, -0.1),
                Fault(name, FaultKind.DROP),
            )
        ]
        planted = [catches for catches in self._plant(self.sides.changed, self.after, faults).values() if catches.tries]
        if not planted or any(catches.at_least(0.5) for catches in planted):
            return None
        reason = "The test passes with a result that is 10% off or short of an item."
        return Objection(FixVerdict.BLUNTED, reason, "Check the whole result, and no more loosely than it needs.")

    def _plant(self, side: Side, runs: Sequence[TrialRun], faults: Sequence[Fault]) -> dict[Fault, Catches]:
        """Repeats runs that passed, each time with one of the faults."""
        passes = [run for run in runs if run.passed]
        by_seed = defaultdict(list)
        seeds = []
        for (number, fault), turn in itertools.product(enumerate(faults), range(_TRIES)):
            run = passes[(number + turn) % len(passes)]
            if target := observation_of(run).targets.get(fault.target):
                by_seed[run.seed].append(_instruction(number, fault, target))
                seeds.append(run.seed)
        tries: Counter[int | None] = Counter()
        caught: Counter[int | None] = Counter()
        if seeds:
            trial = replace(
                self.template,
                tests=[passes[0].test],
                seeds=seeds,
                observers=watching(self.template.observers["checks"]["calls"], by_seed),
                timeout=max(_MIN_TIMEOUT, _TIMEOUT_FACTOR * max(run.seconds for run in passes)),
            )
            for run in self.bench.run(side, trial).runs:
                planted = observation_of(run).planted
                tries[planted] += 1
                caught[planted] += run.failed
        return {fault: Catches(caught[number], tries[number]) for number, fault in enumerate(faults)}


def _instruction(number: int, fault: Fault, target: Target) -> dict[str, object]:
    """Returns a fault as the observer takes it, for a run in which its target was this."""
    call = target.calls if fault.call == -1 else fault.call
    return {
        "number": number,
        "target": fault.target,
        "kind": fault.kind.value,
        "amount": fault.amount,
        "first_call": call or 1,
        "last_call": call or target.calls + _SPARE_CALLS,
    }
