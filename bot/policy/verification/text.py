"""The verdicts, as the comment on a pull request gives them. `templates/github/verdicts.md` has their wording."""

from bot.policy.forge import Pull
from bot.policy.ledger import FixCheck
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.policy.verification.checks import checks_of
from bot.support.formatting import short_commit
from bot.verdicts.incidents.repeat_command import command_to_verify


def is_worth_a_comment(situation: Situation, pull: Pull) -> bool:
    """That there is no verdict is news only to someone who set out to fix the test."""
    return any(check.outcome or (check.claimed and check.problem) for check in checks_of(situation, pull))


def verdict_facts(situation: Situation, pull: Pull) -> str:
    """Gives a hash that changes with the verdicts, or nothing if the pull request has no test to verify."""
    checks = checks_of(situation, pull)
    if not checks:
        return ""
    facts = [(check.flake.test, check.judged, check.by_own_run, check.problem, check.claimed) for check in checks]
    outcomes = [check.outcome.to_json() for check in checks if check.outcome]
    return short_hash(pull.head, facts, outcomes)


def verdicts_text(situation: Situation, pull: Pull) -> str:
    checks = checks_of(situation, pull)
    if not checks:
        return ""
    checked = situation.ledger.checked_pulls[pull.number]
    base = checked.base or f"origin/{pull.base_branch}"
    return situation.wording.render(
        "verdicts.md",
        head=short_commit(pull.head),
        current=[check for check in checks if check.judged == pull.head],
        unjudged=[(check, short_commit(check.judged)) for check in checks if check.judged != pull.head],
        left_out=checked.left_out,
        commands="\n".join(_command_for(check, base) for check in checks),
    )


def _command_for(check: FixCheck, base: str) -> str:
    flake = check.flake
    seed = flake.seeds[0] if flake.seeds else None
    return command_to_verify(
        flake.test, flake.failed_in, base, seed=seed, after=flake.after, offset_seeds=flake.offset_seeds
    )
