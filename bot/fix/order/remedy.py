"""The steps for a test whose end depends on other tests: find them, name the state, patch and verify."""

import posixpath
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.fix.changes import apply_changes, diff_of
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, FlakeCause, Refusal, RefusalKind, refused
from bot.fix.order import refusals
from bot.fix.order.edits import RestoreChange
from bot.fix.order.leaks import Leak, LeakFinder
from bot.fix.order.planning import alternatives
from bot.fix.order.refusals import in_a_list
from bot.fix.order.verifying import PatchFailed, RestoreVerifier
from bot.sourcecode.errors import CannotEdit
from bot.support.formatting import printable
from bot.support.git import GitError, git
from bot.trials.model import Trial
from bot.trials.polluters import OrderFinding, PolluterSearch
from bot.trials.replays import OutOfReplayTime, Replays
from collectors.test_ids import file_of

# Seconds, where no budget is given. Most tests that are searched have no polluter, so the first look is short.
_SEARCH_SECONDS = 60
_SEARCH_SECONDS_IF_FAILED_IN_CI = 300
_SEARCH_SECONDS_IF_FAILS_ALONE = 20
_SECONDS_ONCE_SEEN = 1200  # for all the rest, once another test is known to matter
_MAX_SECONDS_FOR_MORE_POLLUTERS = 180
_MORE_SEEDS = 2
_MORE_SEEDS_IF_FAILED_IN_CI = 10
_MAX_ROUNDS = 3  # of searching again with the patch in place


def fix_order(
    session: MeasuringSession,
    name: str,
    test: str,
    *,
    fails_alone: bool,
    failed_in_ci: bool,
    on_ruled_out: Callable[[str], None] = lambda extent: None,
) -> FixProposal | None:
    """Proposes a patch or a refusal with the cause `order`, if other tests decide how this one ends.

    If none does, `on_ruled_out` gets one sentence on how far the search got.
    """
    seconds, seconds_once_seen = _time_allowed(session.seconds_left, fails_alone, failed_in_ci)
    replays = Replays(session.project, test, seconds, Trial(timeout=session.timeout))
    changed_before = _uncommitted(session)
    search = PolluterSearch(
        replays, fails_alone=fails_alone, more_seeds=_MORE_SEEDS_IF_FAILED_IN_CI if failed_in_ci else _MORE_SEEDS
    )
    with session.progress("Running it after other tests"):
        finding = search.find(seconds_once_seen=seconds_once_seen)
    if finding is None:
        on_ruled_out(" ".join([search.extent, *_left_over(session, changed_before)]))
        return None

    if fails_alone:
        proposal = refused(name, _needs_other_test(finding))
        failing_order = [test]
    else:
        with session.progress("Finding what leaks"):
            proposal = _Restorer(session, replays, name, finding).propose()
        failing_order = [*(proposal.after or finding.after), test]
    seed = finding.run.seed
    left_over = _left_over(session, changed_before)
    return replace(
        proposal,
        cause=FlakeCause.ORDER,
        evidence=(_how_confirmed(finding, fails_alone), *proposal.evidence, *left_over),
        after=tuple(failing_order[:-1]),
        runs=finding.pairs,
        failures=finding.pairs - finding.changed_alone if fails_alone else finding.changed,
        seed=seed,
        repeat=shlex.join(["flakewarden", "stress", *failing_order, "-n", "1", "--seed", str(seed), "--in-order"]),
    )


def _time_allowed(budget_left: float | None, fails_alone: bool, failed_in_ci: bool) -> tuple[float, float]:
    """Returns the seconds for the search, and those that are added once it has seen something."""
    if fails_alone:
        seconds = _SEARCH_SECONDS_IF_FAILS_ALONE
    elif budget_left is not None:
        return budget_left / 2, budget_left / 2
    elif failed_in_ci:
        seconds = _SEARCH_SECONDS_IF_FAILED_IN_CI
    else:
        seconds = _SEARCH_SECONDS
    if budget_left is None:
        return seconds, _SECONDS_ONCE_SEEN
    return min(seconds, budget_left), max(budget_left - seconds, 0)


def _uncommitted(session: MeasuringSession) -> set[str]:
    with suppress(GitError):
        options = ("--modified", "--others", "--exclude-standard", "--exclude=.flakewarden", "-z")
        return set(git(session.project.folder, "ls-files", *options).split("\0")) - {""}
    return set()


def _left_over(session: MeasuringSession, changed_before: set[str]) -> list[str]:
    """Names the files that the replays could not put back, since they may as well be a person's."""
    names = sorted(printable(name) for name in _uncommitted(session) - changed_before)
    if not names:
        return []
    return [f"While the tests ran, {in_a_list(names)} changed. No test was seen to do that, so it was not undone."]


def _needs_other_test(finding: OrderFinding) -> Refusal:
    others = in_a_list(finding.after)
    reason = f"It fails alone, and passes after {others}: it relies on something that is left behind there."
    return Refusal(RefusalKind.NEEDS_OTHER_TEST, reason, f"Move the set-up that it needs from {others} into a fixture.")


def _how_confirmed(finding: OrderFinding, fails_alone: bool) -> str:
    ending = "passed" if fails_alone else "failed"
    return (
        f"In new processes with one seed, it {ending} {finding.changed} of {finding.pairs} times after "
        f"{in_a_list(finding.after)}, and {finding.changed_alone} of {finding.pairs} times alone."
    )


class _Restorer:
    """Patches all the polluters of one victim that can be found, or none."""

    def __init__(self, session: MeasuringSession, replays: Replays, name: str, finding: OrderFinding) -> None:
        self._session = session
        self._replays = replays
        self._name = name
        self._seed = finding.run.seed
        self._finder = LeakFinder(replays, self._seed)
        self._leaks: list[Leak] = []
        self._current = Leak(after=finding.after, polluter=finding.after[-1])  # that a refusal would be about

    def propose(self) -> FixProposal:
        try:
            return self._propose()
        except OutOfReplayTime:
            return self._refuse("The time ran out before a patch was verified.", "Give `fix` a larger --budget.")
        except (PatchFailed, CannotEdit) as error:
            next_step = f"Make {self._current.polluter} put that state back, and check it with `flakewarden verify`."
            return self._refuse(f"No patch to put it back held: {error}.", next_step)

    def _propose(self) -> FixProposal:
        after = self._current.after
        for _ in range(_MAX_ROUNDS):
            self._current = self._finder.explain(after)
            if refusal := self._add([self._current]) or self._add(self._more_polluters()):
                return refusal
            changes = self._choose_changes()
            texts = self._apply(changes)
            finding = self._search_again(texts)
            if finding is None:
                return self._verified(changes, texts)
            after = finding.after
        self._current = Leak(after=after, polluter=after[-1])
        return self._refuse(
            "Other polluters were found before this one, with state of their own.",
            "Reset the shared state in a fixture for the whole suite.",
        )

    def _add(self, leaks: Sequence[Leak]) -> FixProposal | None:
        """Takes these leaks into the patch, or returns the refusal of the first that can have none."""
        for leak in leaks:
            if refusal := refusals.refuse_leak_of_code_under_test(leak, self._session.read):
                return replace(refused(self._name, refusal), bug=True, after=leak.after)
            if refusal := refusals.refuse_what_is_not_plain(leak):
                return replace(refused(self._name, refusal), after=leak.after)
            self._leaks.append(leak)
        return None

    def _refuse(self, why: str, next_step: str) -> FixProposal:
        refusal = refusals.leaked_state(self._current, why, next_step)
        return replace(refused(self._name, refusal), after=self._current.after)

    def _more_polluters(self) -> list[Leak]:
        """Looks for the same leak in the polluter's own file first, and then in as much of the suite as it can."""
        replays = self._replays
        tests: list[str] = []
        with replays.within(min(_MAX_SECONDS_FOR_MORE_POLLUTERS, replays.seconds_left / 3)):
            with suppress(OutOfReplayTime), replays.within(replays.seconds_left / 4):
                file = file_of(self._current.polluter)
                for names in ([file], [posixpath.dirname(file) or file], []):
                    tests += replays.tests_in(names)
            return self._finder.others_like(self._leaks, list(dict.fromkeys(tests)))

    def _choose_changes(self) -> list[RestoreChange]:
        by_file: dict[str, list[Leak]] = {}
        for leak in self._leaks:
            by_file.setdefault(file_of(leak.polluter), []).append(leak)
        changes: list[RestoreChange] = []
        for leaks in by_file.values():
            changes += self._smallest_that_cures(leaks, changes)
        return changes

    def _smallest_that_cures(self, leaks: Sequence[Leak], earlier: Sequence[RestoreChange]) -> list[RestoreChange]:
        problem: Exception = CannotEdit("the state has no name that the test's file could use")
        for changes in alternatives(self._session.read, leaks):
            try:
                verifier = RestoreVerifier(self._replays, self._seed, self._apply([*earlier, *changes]))
                verifier.check_cure(leaks)
                verifier.check_tests_in([changes[0].file])
                return changes
            except PatchFailed as error:
                problem = error
            except CannotEdit as error:
                if not isinstance(problem, PatchFailed):  # which says more
                    problem = error
        self._current = leaks[0]
        raise problem

    def _apply(self, changes: Sequence[RestoreChange]) -> dict[str, bytes]:
        return apply_changes(self._session.read, changes, self._session.settings)

    def _search_again(self, texts: dict[str, bytes]) -> OrderFinding | None:
        """Another test may fail the victim by other state."""
        seconds = min(_SEARCH_SECONDS / 2, self._replays.seconds_left / 4)
        patched = self._replays.with_edits(texts, seconds)
        return PolluterSearch(patched, self._seed).find(seconds_once_seen=self._replays.seconds_left / 4)

    def _verified(self, changes: Sequence[RestoreChange], texts: dict[str, bytes]) -> FixProposal:
        first = self._current = self._leaks[0]
        verifier = RestoreVerifier(self._replays, self._seed, texts)
        states = in_a_list([state.name for state in first.states])
        evidence = [f"It passed when nothing but {states} was put back in between.", *verifier.check_victim(first)]
        if others := [leak.polluter for leak in self._leaks[1:]]:
            evidence.append(f"It also failed after {in_a_list(others)}, and with the patch it passes there too.")
        evidence.append(verifier.check_suite())
        return FixProposal(
            test=self._name,
            decision=FixDecision.PATCH,
            reason=f"{refusals.what_happens(first)} The patch puts that back.",
            verified=True,
            evidence=tuple(evidence),
            changes=tuple(changes),
            diff=diff_of(self._session.read, texts),
            texts=texts,
            originals=self._session.originals,
            after=first.after,
        )
