"""Those of a test's earlier failures that count for `fix`: from the history, and from logs given by hand."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.fix.tolerances.cpp.fixing import as_parsed, is_from_cpp
from bot.history.known_failures import assess_history, failed_tests_in, shown_log
from bot.settings.files import project_root
from bot.settings.load import Settings
from bot.verdicts.model import State
from collectors.errors import UserError
from collectors.records import Origin, Signature
from collectors.test_ids import same_test, without_parameters

MAX_SEEDS = 50
_MAX_OTHERS_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class RecentFailures:
    signatures: tuple[Signature, ...] = ()
    seeds: tuple[int, ...] = ()
    broken: str | None = None  # the verdict's reason, where it fails run after run


def from_logs(logs: Sequence[str], test: str, settings: Settings) -> list[Signature]:
    """The test's failures in these files and jobs, each of which must show one."""
    signatures = []
    for log in logs:
        failed = failed_tests_in(log, settings)
        own = [result for result in failed if _is_meant(test, result.test)]
        if not own:
            message = f"{shown_log(log)} shows no failure of {test}."
            if failed:
                others = ", ".join(result.test for result in failed[:_MAX_OTHERS_NAMED])
                message += f" It shows failures of: {others}"
            raise UserError(message)
        signatures += [failure.signature for result in own for failure in result.failures]
    return signatures


def from_history(test: str, platform: str | None, settings: Settings) -> RecentFailures:
    """The recent failures that count against the test: never a fork's, a pull request's own or an outage's."""
    if not has_history():
        return RecentFailures()  # and none is made
    assessment = assess_history(settings)
    since = assessment.as_of - timedelta(days=settings.tolerances.history_days)

    verdicts = []
    for verdict in assessment.verdicts:
        if _is_meant(test, verdict.test) and platform in (None, verdict.platform) and verdict.state is not State.FIXED:
            verdicts.append(verdict)
    recent = [failure for verdict in verdicts for failure in verdict.sightings if failure.job.time >= since]

    signatures = []
    for failure in recent:
        # A local run may be of code that has since been fixed. In Python, its seed will tell.
        if failure.job.origin is not Origin.LOCAL or is_from_cpp(failure.signature):
            signatures.append(failure.signature)
    seeds = tuple(dict.fromkeys(seed for failure in recent for seed in failure.seeds))
    broken = next((verdict.reason for verdict in verdicts if verdict.state is State.BROKEN), None)
    return RecentFailures(signatures=tuple(signatures), seeds=seeds[-MAX_SEEDS:], broken=broken)


def has_history() -> bool:
    return bool(os.environ.get("FLAKEWARDEN_DB")) or (project_root() / ".flakewarden" / "history.db").exists()


def _is_meant(asked: str, test: str) -> bool:
    """Whether a name that a person gave stands for a test. One without parameters stands for all of them."""
    without_arguments = test.partition("@")[0]  # as the Arm Compute Library writes its parameters
    return any(same_test(as_parsed(asked), name) for name in {test, without_parameters(test), without_arguments})
