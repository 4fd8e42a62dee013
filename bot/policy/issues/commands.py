"""The commands that an issue or a patch gives. The bot writes them from data, and takes none from a trial."""

from dataclasses import dataclass

from bot.policy.ledger import TrackedTest
from bot.policy.situation import Situation
from bot.verdicts.incidents.repeat_command import command_to_replay, command_to_verify

FIRST_SEED = 1  # for a failure that takes only the tests before it


@dataclass(frozen=True, slots=True)
class FlakeCommands:
    replay: str | None  # repeats a failure that `fix` saw
    verify: str  # says whether a change cures the test


def commands_for(situation: Situation, tracked: TrackedTest) -> FlakeCommands:
    verdict = situation.assessment.verdict(tracked.name, tracked.platform)
    failed_in = verdict.sightings[-1].signature.file if verdict and verdict.sightings else None
    fix = tracked.fix
    after = fix.after if fix else ()
    offset_seeds = bool(fix and fix.offset_seeds)
    replay = None
    if fix and (fix.seed is not None or after):
        seed = FIRST_SEED if fix.seed is None else fix.seed
        replay = command_to_replay(tracked.name, failed_in, seed, after=after, offset_seeds=offset_seeds)
    base = f"origin/{situation.assessment.default_branch}"
    known_seed = fix.seed if fix else None
    verify = command_to_verify(tracked.name, failed_in, base, seed=known_seed, after=after, offset_seeds=offset_seeds)
    return FlakeCommands(replay=replay, verify=verify)
