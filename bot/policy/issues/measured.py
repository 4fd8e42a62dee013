"""Says whether what `fix` found of a test belongs to an incident.

A way of failing that began after the measurement may be a real bug, and must not be put down to the old cause.
"""

from dataclasses import replace
from datetime import datetime

from bot.policy.ledger import TrackedTest
from bot.policy.situation import Situation
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import cause_key


def tracked_in(situation: Situation, incident: Incident, test: str, platform: str) -> TrackedTest:
    """Gives the ledger's record of a test, less a measurement from before it failed as it does in this incident."""
    tracked = situation.tracked(test, platform)
    if tracked.fixed_at and tracked.fixed_at < _failing_since(situation, incident, test, platform):
        return replace(tracked, fix=None)
    return tracked


def _failing_since(situation: Situation, incident: Incident, test: str, platform: str) -> datetime:
    start = incident.first_job.time
    example = incident.example
    verdict = situation.assessment.verdict(test, platform)
    if example is None or verdict is None:
        return start
    # A flake keeps its incident when another way of failing takes over.
    like_the_example = [failure.job.time for failure in verdict.sightings if cause_key(failure) == cause_key(example)]
    return max(start, min(like_the_example, default=start))
