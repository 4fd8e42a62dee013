"""Turns a red run green only on proof that quarantined tests' known failures, and nothing else, made it red."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.quarantine.accounts import FailedTry, RunAccount, account_of, tests_that_passed
from bot.quarantine.checkout import Checkout
from bot.quarantine.entries import QuarantineEntry
from bot.quarantine.excusing import is_about, objection_to
from bot.quarantine.rerunning import objection_after_reruns
from bot.quarantine.watching import watch
from collectors.masking.text import mask
from collectors.test_ids import own_name, same_test


@dataclass(frozen=True, slots=True)
class ExcusedFailure:
    failure: FailedTry
    entry: QuarantineEntry


@dataclass(frozen=True, slots=True)
class GateResult:
    status: int
    passed: tuple[str, ...]  # quarantined tests that ran, and never failed
    # One for each test that failed in its known way. They hold only if the run is green.
    excuses: tuple[ExcusedFailure, ...] = ()
    objections: tuple[str, ...] = ()  # why it stays red

    @property
    def is_green(self) -> bool:
        return self.status == 0


def run_gated(words: Sequence[str], entries: Sequence[QuarantineEntry], platform: str | None, root: Path) -> GateResult:
    run = watch(words, entries)
    passed = _quarantined_among(tests_that_passed(run), [entry for entry in entries if entry.holds_on(platform)])
    if run.status == 0:
        return GateResult(0, passed)
    account = account_of(run)
    checkout = Checkout(root, account.folder)
    excuses, objections = _sort_out(account, entries, platform, checkout)
    for excuse in excuses:
        if objections:
            break  # a run that stays red anyway is not worth more time
        if objection := objection_after_reruns(words, run, excuse.failure, excuse.entry, checkout):
            objections.append(f"{excuse.failure.test}: {objection}")
    if objections:
        return GateResult(run.status, passed, tuple(excuses), tuple(map(mask, dict.fromkeys(objections))))
    return GateResult(0, passed, tuple(excuses))


def _quarantined_among(tests: Sequence[str], entries: Sequence[QuarantineEntry]) -> tuple[str, ...]:
    by_name = defaultdict(list)
    for entry in entries:
        by_name[own_name(entry.test)].append(entry.test)
    quarantined = []
    for test in tests:
        namesakes = by_name.get(own_name(test), ())
        if any(same_test(test, namesake) for namesake in namesakes):
            quarantined.append(test)
    return tuple(quarantined)


def _sort_out(
    account: RunAccount, entries: Sequence[QuarantineEntry], platform: str | None, checkout: Checkout
) -> tuple[list[ExcusedFailure], list[str]]:
    """Gives the excused failures, and the objections. Every failed try needs an entry that excuses it."""
    excuses: dict[str, ExcusedFailure] = {}
    unexcused: set[str] = set()
    objections = list(account.objections)
    for failure in account.failures:
        own = [entry for entry in entries if is_about(entry, failure, checkout)]
        here = [entry for entry in own if entry.holds_on(platform)]
        reasons = [objection_to(entry, failure, checkout) for entry in here]
        if all(reasons):  # also where no entry holds
            why = "; ".join(dict.fromkeys(filter(None, reasons))) or _why_no_entry_holds(own, platform)
            objections.append(f"{failure.test}: {why}")
            unexcused.add(failure.test)
            continue
        earlier = excuses.get(failure.test)
        if not (earlier and earlier.entry.retry):  # the demand for a rerun must not be lost
            excuses[failure.test] = ExcusedFailure(failure, here[reasons.index(None)])
    return [excuse for test, excuse in excuses.items() if test not in unexcused], objections


def _why_no_entry_holds(entries: Sequence[QuarantineEntry], platform: str | None) -> str:
    if not entries:
        return "it is not quarantined"
    elsewhere = ", ".join(sorted({str(entry.platform) for entry in entries}))
    this = f"this is {platform}" if platform else "neither --platform nor FLAKEWARDEN_PLATFORM is set"
    return f"it is quarantined only on {elsewhere}, and {this}"
