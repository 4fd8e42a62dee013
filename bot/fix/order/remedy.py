"""The steps for a test whose end depends on other tests: find them, name the state, patch and verify."""

import shlex
from collections.abc import Callable
from dataclasses import replace

from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixProposal, FlakeCause, Refusal, RefusalKind, refused
from bot.trials.model import Trial
from bot.trials.polluters import PolluterSearch
from bot.trials.replays import Replays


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
    replays = Replays(session.project, test, session.seconds_left or 60, Trial(timeout=session.timeout))
    search = PolluterSearch(replays, fails_alone=fails_alone)
    finding = search.find()
    if finding is None:
        on_ruled_out(search.extent)
        return None
    kind = RefusalKind.NEEDS_OTHER_TEST if fails_alone else RefusalKind.LEAKED_STATE
    reason = f"It ends otherwise after {', '.join(finding.after)}."
    refusal = Refusal(kind, reason, "Look for the state that they share.", cause=FlakeCause.ORDER)
    repeat = shlex.join(["flakewarden", "stress", *finding.after, test, "-n", "1", "--in-order"])
    return replace(refused(name, refusal), after=finding.after, repeat=repeat)
