"""From a polluter to a verified patch that makes it put its state back, or to a refusal."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.fix.changes import apply_changes, diff_of
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, refused
from bot.fix.order import refusals
from bot.fix.order.leaks import Leak, LeakFinder
from bot.fix.order.model import RestoreChange
from bot.fix.order.planning import alternatives
from bot.fix.order.refusals import in_a_list
from bot.fix.order.shared_set_up import shared_set_ups
from bot.fix.order.verifying import PatchFailed, RestoreVerifier
from bot.sourcecode.errors import CannotEdit
from bot.trials.polluters import OrderFinding, PolluterSearch
from bot.trials.replays import OutOfReplayTime, Replays
from collectors.test_ids import file_of

_MAX_SECONDS_FOR_MORE_POLLUTERS = 180
_MAX_SECONDS_TO_SEARCH_AGAIN = 30
_MAX_ROUNDS = 3  # of searching again with the patch in place


class Restorer:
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
            if refusal := self._add([self._current]):
                return refusal
            if refusal := self._add(self._more_polluters()):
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
            shared = shared_set_ups(self._session.read, leak.polluter, self._replays.test)
            if refusal := refusals.refuse_what_is_not_plain(leak, shared):
                return replace(refused(self._name, refusal), after=leak.after)
            self._leaks.append(leak)
        return None

    def _refuse(self, why: str, next_step: str) -> FixProposal:
        refusal = refusals.leaked_state(self._current, why, next_step)
        return replace(refused(self._name, refusal), after=self._current.after)

    def _more_polluters(self) -> list[Leak]:
        """Looks for the same leak in the polluter's own file first, and then in as much of the suite as it can."""
        replays = self._replays
        with replays.within(min(_MAX_SECONDS_FOR_MORE_POLLUTERS, replays.seconds_left / 3)):
            return self._finder.others_like(self._leaks, self._tests_nearest_first())

    def _tests_nearest_first(self) -> list[str]:
        file = file_of(self._current.polluter)
        folder = posixpath.dirname(file) or file
        tests: list[str] = []
        with suppress(OutOfReplayTime), self._replays.within(self._replays.seconds_left / 4):
            for names in ([file], [folder], []):
                tests += self._replays.tests_in(names)
        return list(dict.fromkeys(tests))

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
        seconds = min(_MAX_SECONDS_TO_SEARCH_AGAIN, self._replays.seconds_left / 4)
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
            reason=f"{refusals.what_happens(first)} The patch puts that back. {refusals.caution(self._leaks)}".strip(),
            verified=True,
            evidence=tuple(evidence),
            changes=tuple(changes),
            diff=diff_of(self._session.read, texts),
            texts=texts,
            originals=self._session.originals,
            after=first.after,
        )
