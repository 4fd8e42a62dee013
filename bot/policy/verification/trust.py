"""Says whose code the bot may run without being asked. `collect` is as wary of the same branches."""

import re

from bot.policy.forge import Pull
from bot.policy.situation import Situation
from collectors.sources.selection import matches

# Such as `pull-request/123`, `ci/PR-123` or `pull/123/head`.
_NAMED_AS_A_COPY = re.compile(r"(?:pr|pull)/|(?:.*/)?(?:pr|pull|pull-request)[-_/][0-9]", re.IGNORECASE)
_ENDS_IN_A_NUMBER = re.compile(r".*/([0-9]{1,9})(?:/head|/merge)?")  # such as `ci/gpu/123`


def may_hold_a_strangers_code(situation: Situation, pull: Pull) -> bool:
    if pull.fork or _NAMED_AS_A_COPY.match(pull.branch):
        return True
    trusted_branches = situation.settings.collect.trusted_branches
    if trusted_branches and matches(trusted_branches, pull.branch):
        return False
    is_our_own = pull.number in situation.ledger.pulls
    if pull.by_a_bot and not is_our_own:
        return True  # a bot may copy anyone's code, under any name
    return _is_named_for_a_forks_pull(situation, pull.branch)


def _is_named_for_a_forks_pull(situation: Situation, branch: str) -> bool:
    numbered = _ENDS_IN_A_NUMBER.fullmatch(branch)
    named = situation.forge.pulls.get(int(numbered[1])) if numbered else None
    return named is not None and named.fork
