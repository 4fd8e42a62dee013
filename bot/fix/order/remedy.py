"""The steps for a test whose end depends on other tests: find them, name the state, patch and verify."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixProposal, FlakeCause, Refusal, RefusalKind, refused
from bot.fix.order.left_over import LeftOverFiles
from bot.fix.order.refusals import in_a_list
from bot.fix.order.restorer import Restorer
from bot.trials.model import Trial
from bot.trials.polluters import OrderFinding, PolluterSearch
from bot.trials.replays import Replays

# Seconds, where no budget is given. Most tests that are searched have no polluter, so the first look is short.
_SEARCH_SECONDS = 60
_SEARCH_SECONDS_IF_FAILED_IN_CI = 300
_SEARCH_SECONDS_IF_FAILS_ALONE = 20
_SECONDS_ONCE_SEEN = 1200  # for all the rest, once another test is known to matter
_MORE_SEEDS = 2
_MORE_SEEDS_IF_FAILED_IN_CI = 10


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
    left_over = LeftOverFiles(replays)
    more_seeds = _MORE_SEEDS_IF_FAILED_IN_CI if failed_in_ci else _MORE_SEEDS
    search = PolluterSearch(replays, fails_alone=fails_alone, more_seeds=more_seeds)
    with session.progress("Running it after other tests"):
        finding = search.find(seconds_once_seen=seconds_once_seen)
    if finding is None:
        on_ruled_out(" ".join([search.extent, *left_over.sentences()]))
        return None

    if fails_alone:
        proposal = refused(name, _needs_other_test(finding))
        failures = finding.pairs - finding.changed_alone
    else:
        with session.progress("Finding what leaks"):
            proposal = Restorer(session, replays, name, finding).propose()
        failures = finding.changed
    seed = finding.run.seed
    return replace(
        proposal,
        cause=FlakeCause.ORDER,
        evidence=(_how_confirmed(finding, fails_alone), *proposal.evidence, *left_over.sentences()),
        runs=finding.pairs,
        failures=failures,
        seed=seed,
        repeat=_repeat_command([*proposal.after, test], seed),
    )


def _repeat_command(tests: Sequence[str], seed: int) -> str:
    return shlex.join(["flakewarden", "stress", *tests, "-n", "1", "--seed", str(seed), "--in-order"])


def _time_allowed(budget_left: float | None, fails_alone: bool, failed_in_ci: bool) -> tuple[float, float]:
    """Returns the seconds for the search, and those that are added once it has seen something."""
    if budget_left is None:
        return _search_seconds(fails_alone, failed_in_ci), _SECONDS_ONCE_SEEN
    if fails_alone:
        seconds = min(_SEARCH_SECONDS_IF_FAILS_ALONE, budget_left)
        return seconds, budget_left - seconds
    return budget_left / 2, budget_left / 2


def _search_seconds(fails_alone: bool, failed_in_ci: bool) -> float:
    if fails_alone:
        return _SEARCH_SECONDS_IF_FAILS_ALONE
    if failed_in_ci:
        return _SEARCH_SECONDS_IF_FAILED_IN_CI
    return _SEARCH_SECONDS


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
