"""Proposing to undo a quarantine of the bot's own that has turned out to hide a bug."""

from datetime import date
from functools import partial

from bot.ledger import Fate, Remedy, Watch
from bot.policy.holds import Hold, find_holds
from bot.policy.proposals import Draft, Proposal, Proposals
from bot.policy.releases import files_without
from bot.policy.situation import Situation
from bot.policy.tracking import issue_numbers
from bot.verdicts.identity import parts
from bot.verdicts.model import State


def propose_exposures(situation: Situation) -> Proposals:
    found, holds = Proposals(), {hold.key: hold for hold in find_holds(situation) if hold.test}
    for record in situation.ledger.pulls.values():
        for key in record.about if record.remedy is Remedy.UNQUARANTINE and record.fate is Fate.OPEN else ():
            if key not in holds:
                found.obsolete[Remedy.UNQUARANTINE, key] = "What it takes out is no longer there."
    for key, hold in holds.items():
        watch = situation.ledger.watches.get(key)
        if not watch or not situation.pulls_about(key, Remedy.QUARANTINE, Fate.MERGED):
            continue
        verdict = situation.assessment.verdict(watch.name, watch.platform)
        if verdict and verdict.state is State.BROKEN:
            reason = f"It is broken now, not flaky. {verdict.reason}"
        elif watch.fix and watch.fix.bug and not watch.insisted:
            reason = f"Measuring it points to a bug. {watch.fix.reason}"
        else:
            if verdict and verdict.clean_runs:
                found.obsolete[Remedy.UNQUARANTINE, key] = "The test has passed again."
            continue
        declined = situation.pulls_about(key, Remedy.UNQUARANTINE, Fate.DECLINED)
        if not declined and watch.name not in situation.ledger.ignored:
            draft, name = partial(_draft, situation, hold, watch, reason), parts(watch.name)[-1]
            found.wanted.append(Proposal(Remedy.UNQUARANTINE, key, name, (key,), watch.platform, reason, draft))
    return found


def _draft(situation: Situation, hold: Hold, watch: Watch, reason: str, _day: date) -> Draft:
    issue = issue_numbers(situation).get((watch.name, watch.platform))
    text = situation.wording.render("unquarantine.md", watch=watch, reason=reason, issue=issue)
    title = situation.wording.title("unquarantine", test=watch.name)
    return Draft(title, text, files_without(situation, [hold.cause]), {hold.key: watch}, (watch.name,))
