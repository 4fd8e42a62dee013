"""Plants faults in runs of one test, at the base and with the change, and sees whether the change has weakened it."""

import itertools
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.support.formatting import counted
from bot.trials.model import RunStatus, Trial, TrialRun
from bot.verify.bench import Bench, Side
from bot.verify.difference import ChangedFile
from bot.verify.faults import (
    MAX_TARGETS,
    Catches,
    Demand,
    Fault,
    FaultKind,
    demands_of,
    faults_for,
    find_missed_fault,
    targets_in,
)
from bot.verify.model import FixVerdict, Objection, hidden, unknown
from bot.verify.observed import ReachedCheck, Target, TargetRole, observation_of, observations_of_passes
from bot.verify.sides import Sides

_TRIES_AT_BASE = 5  # of each fault
_TRIES_WITH_CHANGE = 9
_TRIES_OF_A_POLL = 3  # each lasts until its deadline
_MORE_FOR_AN_ELEMENT = 2  # times as many, since each try takes another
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
    failures: Sequence[TrialRun]  # at the base
    edits_assertions: bool  # the change is to a file in which an assertion failed
    polls: bool  # the changed test waits for the right value, so only one that stays wrong can fail it
    evidence: list[str]  # that this adds to

    def find_weakness(self) -> Objection | None:
        old_targets = targets_in(observations_of_passes(self.before))
        new_targets = targets_in(observations_of_passes(self.after))
        if not any(run.passed for run in self.before):
            return self._check_alone(new_targets)

        observations = observations_of_passes(self.before)
        faults = [fault for name in self._choose(old_targets) for fault in faults_for(name, observations)]
        if self.polls:  # its first looks may be wrong, and their opposite would end the wait
            faults = [fault for fault in faults if fault.call is None and fault.kind is not FaultKind.NEGATE]
        planted = self._plant(self.sides.base, self.before, [fault.at_base() for fault in faults])
        at_base = {fault: planted[fault.at_base()] for fault in faults}
        new_subjects = {check.subject for check in _checks_only_in(self.after, self.before)}
        demands = demands_of(at_base, old_targets, new_targets, new_subjects)
        for demand in demands:
            if self._is_left_out(demand.fault.target, demand.target):
                reason = f"The test no longer calls {demand.fault.target}(), whose result it checks at the base."
                return hidden(reason, "Test the real code, and neither a mock nor a copy of it.")

        counterparts = list(dict.fromkeys(fault for demand in demands for fault in demand.counterparts))
        objection = find_missed_fault(demands, self._plant(self.sides.changed, self.after, counterparts))
        if demands:
            self.evidence.append(f"It still catches the {counted(len(demands), 'planted fault')} that the base caught.")
        else:
            self.evidence.append("No planted fault made it fail at the base, so none was tried with the change.")
        return objection or self._find_untried_edit(demands)

    def _choose(self, targets: Mapping[str, Target]) -> list[str]:
        """Returns the targets that matter most: those of assertions that failed or have changed, then results."""
        checks = [check for run in self.failures for check in observation_of(run).checks if check.failed]
        suspects = {check.subject for check in (*checks, *_checks_only_in(self.before, self.after))}
        conditions = [name for name in targets if targets[name].role == TargetRole.CONDITION]
        values = [name for name in targets if name not in conditions]
        values.sort(key=lambda name: (name not in suspects, targets[name].role != TargetRole.RESULT))
        compared = [name for name in values if targets[name].role == TargetRole.COMPARED]
        if compared and not any(file.is_test_code for file in self.files):
            # Another value may be an input, and mended code rightly copes with inputs that the old code failed on.
            values = [name for name in values if name in compared or targets[name].is_judged]
        return [*values[:MAX_TARGETS], *conditions[:MAX_TARGETS]]

    def _find_untried_edit(self, demands: Sequence[Demand]) -> Objection | None:
        """Looks for an edit to the assertion that failed, where no planted fault has shown how strong that is."""
        if any(demand.target.role == TargetRole.RESULT for demand in demands):
            return None
        failed = [check for run in self.failures for check in observation_of(run).checks if check.failed]
        if self.edits_assertions and not failed and not demands:
            reason = "It no longer fails, but the change edits a file whose assertions could not be watched or tried."
            return unknown(reason, "Have a person check that it is as strict as it can be.")
        tried = {demand.fault.target for demand in demands}
        for check in _checks_only_in(self.failures, self.after):
            if check.failed and check.subject not in tried:
                reason = f"It no longer fails, but no fault could be planted at {check.place}, which the change edits."
                return unknown(reason, "Have a person check that it is as strict as it can be.")
        return None

    def _is_left_out(self, name: str, target: Target) -> bool:
        """Says whether the changed test no longer calls a function of the code under test, which still exists."""
        if not target.is_result_under_test:
            return False
        if any(name in observation.targets for observation in observations_of_passes(self.after)):
            return False
        path = self.sides.changed.project.folder / target.place
        definition = rb"def %s\b" % re.escape(name.rpartition(".")[2].encode())
        return path.is_file() and re.search(definition, path.read_bytes()) is not None

    def _check_alone(self, targets: Mapping[str, Target]) -> Objection | None:
        """With no passing run at the base to compare with, the test has to catch a plain fault in each result."""
        results = [name for name, target in targets.items() if target.role == TargetRole.RESULT]
        faults = []
        for name in (results or list(targets))[:MAX_TARGETS]:
            faults += [Fault(name, FaultKind.SCALE, 0.1), Fault(name, FaultKind.SCALE, -0.1)]
            faults += [Fault(name, FaultKind.ALTER)]
        planted = [catches for catches in self._plant(self.sides.changed, self.after, faults).values() if catches.tries]
        if not planted or any(catches.at_least(0.5) for catches in planted):
            return None
        reason = "The test passes with a result that is 10% off, or misspelt."
        return Objection(FixVerdict.BLUNTED, reason, "Check the whole result, and no more loosely than it needs.")

    def _plant(self, side: Side, runs: Sequence[TrialRun], faults: Sequence[Fault]) -> dict[Fault, Catches]:
        """Repeats runs that passed, each time with one of the faults."""
        passes = [run for run in runs if run.passed]
        targets = {run.seed: observation_of(run).targets for run in passes}
        tries = _TRIES_AT_BASE if side.is_base else _TRIES_WITH_CHANGE
        spare_calls = _SPARE_CALLS
        if self.polls and not side.is_base:
            tries = _TRIES_OF_A_POLL
            spare_calls = sys.maxsize
        plan: dict[int, list[Fault]] = defaultdict(list)
        instructions = defaultdict(list)
        for fault in faults:
            count = tries * _MORE_FOR_AN_ELEMENT if fault.is_in_element else tries
            seeds = [seed for seed in targets if fault.target in targets[seed]]
            if fault.call:  # a run that tries again in any case would not show that the fault makes it do so
                calls = {seed: targets[seed][fault.target].calls for seed in seeds}
                seeds = [seed for seed in seeds if calls[seed] == min(calls.values())]
            for seed in itertools.islice(itertools.cycle(seeds), count):
                plan[seed].append(fault)
                instructions[seed].append(_instruction(fault, targets[seed][fault.target], spare_calls))

        catches = dict.fromkeys(faults, Catches())
        planted_runs = self._run_with(side, passes, instructions) if plan else ()
        for run in planted_runs:
            fault = plan[run.seed].pop(0)
            observation = observation_of(run)
            if observation.planted and run.passed:
                has_more_calls = observation.targets[fault.target].calls > targets[run.seed][fault.target].calls
                catches[fault] = catches[fault].with_miss(tried_again=has_more_calls)
            elif run.failed and (observation.planted or run.status in (RunStatus.CRASHED, RunStatus.HUNG)):
                catches[fault] = catches[fault].with_catch()
            elif observation.planted:  # it skipped itself
                catches[fault] = catches[fault].with_miss(tried_again=False)
        return catches

    def _run_with(
        self, side: Side, passes: Sequence[TrialRun], instructions: Mapping[int, Sequence[object]]
    ) -> Sequence[TrialRun]:
        with tempfile.TemporaryDirectory(prefix="flakewarden-") as turns:
            trial = replace(
                self.template,
                tests=[passes[0].test],
                seeds=[seed for seed, faults in instructions.items() for _ in faults],
                observers={"checks": self.template.observers["checks"] | {"faults": instructions, "turns": turns}},
                timeout=max(_MIN_TIMEOUT, _TIMEOUT_FACTOR * max(run.seconds for run in passes)),
            )
            return self.bench.run_whole(side, trial)


def _checks_only_in(runs: Sequence[TrialRun], other_runs: Sequence[TrialRun]) -> list[ReachedCheck]:
    other_codes = {check.code for run in other_runs for check in observation_of(run).checks}
    return [check for run in runs for check in observation_of(run).checks if check.code not in other_codes]


def _instruction(fault: Fault, target: Target, spare_calls: int) -> dict[str, object]:
    """Returns a fault as the observer takes it, for a run in which its target was this."""
    call = target.calls if fault.call == -1 else fault.call
    return {
        "target": fault.target,
        "kind": fault.kind.value,
        "amount": fault.amount,
        "first_call": call or 1,
        "last_call": call or target.calls + spare_calls,
    }
