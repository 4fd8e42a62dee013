"""A trial that is worth running, and what every kind must meet to be one."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.policy.ledger import OpenFlake, TrackedTest, TrialPurpose
from bot.policy.situation import Situation
from bot.skips.model import Skip
from bot.trials.request import can_request, is_commit
from bot.verdicts.identity.accidents import changes_each_run
from collectors.masking.text import is_masked
from collectors.records import Signature


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialCandidate:
    purpose: TrialPurpose
    platform: str
    commit: str
    tracked: Sequence[tuple[str, TrackedTest]]  # each test or skip, with its key
    reason: str
    skips: Sequence[Skip] = ()  # one for each of those, in a trial of skips
    runs: int | None = None  # None: as the settings say
    logged: Sequence[Signature] = ()  # CI's failures, which a patch has to account for
    comment_id: int | None = None  # of the command that asked for it
    pr: int | None = None  # whose head it runs
    flake: OpenFlake | None = None  # to verify, in the place of `tracked`
    base: str | None = None  # to verify it against


def commit_to_run(situation: Situation, platform: str, wanted: str | None = None) -> str | None:
    """Gives the commit that a trial would run there, by default the tip. None means that no trial can run."""
    if not can_request(platform):
        return None
    if not is_commit(wanted):
        wanted = situation.repository.base
    commit = situation.machines.commit_for(platform, wanted)
    return commit if is_commit(commit) else None


def may_be_tried(situation: Situation, key: str, tracked: TrackedTest, name: str, *, asked: bool = False) -> bool:
    """Whether a test or a skip can have a trial now. `name` is what the request would call it."""
    if changes_each_run(name) or is_masked(name):
        return False  # no runner knows a test by such an id
    if not can_request(name) or tracked.is_resting(situation.now):
        return False
    if situation.is_ignored(tracked.name) and not asked:
        return False
    return not any(key in trial.about for trial in situation.ledger.trials.values())
