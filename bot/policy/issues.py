"""One issue for each cause: opened or adopted, kept up to date, closed when cured and reopened if it comes back."""

import math
import re
import shlex
from datetime import datetime

from bot.ledger import IssueRecord
from bot.policy import codeowners
from bot.policy.actions import Action, EditComment, EditIssue, NewComment, NewIssue, Step, Verb, Write
from bot.policy.bookkeeping import after_write
from bot.policy.cases import Case, comes_and_goes, established, has_gone_quiet, passes_in_ci, shows_a_bug, trusted
from bot.policy.forge import Issue
from bot.policy.markers import Marker, mark, short_hash
from bot.policy.situation import Situation
from bot.trials.request import is_native
from bot.verdicts.identity import has_path, parts, same_test
from bot.verdicts.model import State, Verdict, diagnosis_of
from bot.verdicts.statistics import rate_interval, runs_to_rule_out
from bot.words import counted
from collectors.records import Job

SHOWN = 15
_DISABLED = re.compile(r"\s*DISABLED\s+(\S+)\s+\(([\w.]+)\)")
_FLAKY = re.compile(r"\W*(?:\[[^\]]*\]\W*){0,3}?(?:flaky|disabled)\b", re.IGNORECASE)
_NAME = re.compile(r"\w[\w./:-]*\w(?:\[[^\]]*\])?")


def plan_issues(situation: Situation) -> Step:
    if not situation.policy.issues or not situation.forge.has_issues:
        return Step(situation.ledger)
    ledger, actions, waiting = situation.ledger, [], 0
    made = (record.made for key, record in ledger.issues.items() if key != "digest")
    room = situation.room(situation.policy.issues_per_day, made)
    taken = {record.number for record in ledger.issues.values()}
    for case in situation.cases.values():
        if case.key in ledger.issues:
            actions += _follow(situation, case, ledger.issues[case.key])
        elif any(_needs_an_issue(situation, verdict) for verdict in case.due):
            if room <= 0:
                waiting += 1
                continue
            room -= 1
            if own := _own_issue(situation, case):
                ledger = after_write(ledger, own)
                continue
            theirs = _issue_to_adopt(situation, case, taken)
            if theirs:
                taken.add(theirs.number)
            if theirs and (said := situation.forge.own_comment(theirs.number, "issue", case.key)):
                ledger = after_write(ledger, said)
            else:
                actions.append(_begin(situation, case, theirs))
    notes = [f"The daily cap on new issues holds back {counted(waiting, 'more cause')}."] if waiting else []
    return Step(ledger, actions, notes)


def _needs_an_issue(situation: Situation, verdict: Verdict) -> bool:
    return verdict.test not in situation.ledger.ignored and not has_gone_quiet(verdict, situation.assessment.as_of)


def _begin(situation: Situation, case: Case, theirs: Issue | None) -> Action:
    title = _title(situation, case)
    body = mark(_marker(situation, case, situation.now, title, cured=False), _text(situation, case, cured=False))
    reason, tests = case.due[0].reason, case.tests[:100]
    if theirs:
        comment = NewComment(theirs.number, body)
        return Action(Verb.ADOPT_ISSUE, theirs.title, reason, (comment,), tests, case.due[0].platform, theirs.number)
    issue = NewIssue(title, body, tuple(situation.policy.labels))
    return Action(Verb.OPEN_ISSUE, title, reason, (issue,), tests, case.due[0].platform)


def _follow(situation: Situation, case: Case, record: IssueRecord) -> list[Action]:
    issue = situation.forge.issue(record.number)
    if issue is None or issue.locked or all(test in situation.ledger.ignored for test in case.tests):
        return []
    cured = _is_cured(situation, case)
    if issue.closed:
        if issue.not_planned or cured or not (back := _comes_back(situation, case, record)):
            return []
        verb, state, reason = Verb.REOPEN_ISSUE, "open", f"It failed again after the issue was closed. {back.reason}"
    elif cured and record.settled is None:  # else a person has reopened it
        verb, state, reason = Verb.CLOSE_ISSUE, "closed", "It has passed often enough to rule out its old rate."
    else:
        verb, state, reason = Verb.UPDATE_ISSUE, None, case.verdicts[0].reason
    writes = _edits(situation, case, issue, record, state, cured)
    return [Action(verb, issue.title, reason, writes, case.tests[:100], number=issue.number)] if writes else []


def _edits(
    situation: Situation, case: Case, issue: Issue, record: IssueRecord, state: str | None, cured: bool
) -> tuple[Write, ...]:
    comment = situation.forge.own_comment(issue.number, "issue") if record.adopted else None
    old = comment.marked if comment else issue.marked
    only_state = (EditIssue(issue.number, state=state),) if state else ()
    if old is None:
        return only_state
    title = _title(situation, case) if case.due else issue.title
    marker = _marker(situation, case, record.made, title, cured)
    # A history that is being rebuilt knows less than the issue does.
    outdated = marker.facts != old.marker.facts and case.last_failure >= (old.marker.seen or case.last_failure)
    if not state and (not outdated or (old.edited and marker.seen == old.marker.seen)):
        return ()
    new_title = None if comment else old.retitled(issue.title, title)
    marker = marker if new_title else marker.model_copy(update={"title": old.marker.title})
    body = old.rewritten(marker, _text(situation, case, cured))
    if comment:
        return (*only_state, EditComment(issue.number, comment.id, body))
    return (EditIssue(issue.number, new_title, body, state),)


def _comes_back(situation: Situation, case: Case, record: IssueRecord) -> Verdict | None:
    for verdict in case.verdicts:
        own = case.of(verdict)
        if verdict.state in (State.FIXED, State.STABLE) or record.settled is None:
            continue
        news = [one for one in own if _is_after(situation, one.job, record.settled)]
        # A pull request may be older than the fix, so one of them alone shows nothing.
        if established(news, situation.assessment.default_branch):
            return verdict
    return None


def _is_after(situation: Situation, job: Job, time: datetime) -> bool:
    """A queued shard or a rerun of an older commit says nothing of the fix that closed the issue."""
    if job.time <= time or not job.commit or job.commit == situation.repository.base:
        return job.time > time
    return not any(one.job.commit == job.commit and one.job.time <= time for one in situation.assessment.jobs)


def _is_cured(situation: Situation, case: Case) -> bool:
    """By passes that a runner named, and with nothing left in quarantine."""
    proven = [verdict for verdict in case.verdicts if verdict.old_rate_floor]
    if not proven or case.last_failure > max(trusted(verdict)[-1].job.time for verdict in proven):
        return False
    for verdict in proven:
        if _is_mended_beside_a_flake(situation, case, verdict):
            continue
        watch = situation.watch(verdict.test, verdict.platform)
        released = watch.lifted and watch.since and watch.since >= trusted(verdict)[-1].job.time
        runs = verdict.real_clean_runs + (watch.clean_runs if released and not watch.by_hand else 0)
        over = verdict.state in (State.FIXED, State.STABLE) or released
        if watch.held or not over or runs < runs_to_rule_out(verdict.old_rate_floor or 1):
            return False
    return True


def _is_mended_beside_a_flake(situation: Situation, case: Case, verdict: Verdict) -> bool:
    """The issue of a breakage does not wait for the test's flake, which has its own."""
    own = case.of(verdict)
    if verdict.state is not State.FLAKY or comes_and_goes(own) or any(verdict is one for one in case.due):
        return False
    passes = passes_in_ci(situation.assessment, verdict.test, verdict.platform, own[-1].job.time)
    return passes >= runs_to_rule_out(rate_interval(len(own), len(own))[0])


def _own_issue(situation: Situation, case: Case) -> Issue | None:
    """One last look before opening: the list of the bot's own issues depends on a filter."""
    issues = situation.forge.open_issues()
    return next((issue for issue in issues if issue.marked and issue.marked.marker.key == case.key), None)


def _issue_to_adopt(situation: Situation, case: Case, taken: set[int]) -> Issue | None:
    tests = [verdict.test for verdict in case.due[:SHOWN]]
    for issue in sorted(situation.forge.open_issues(), key=lambda issue: issue.number):
        if issue.number in taken or issue.marked or issue.locked or not _FLAKY.match(issue.title):
            continue
        disabled = _DISABLED.match(issue.title)
        names = [f"{disabled[2]}::{disabled[1]}"] if disabled else _NAME.findall(issue.title)
        if any(_means(situation, name, test) for name in names for test in tests):
            return issue
    return None


def _means(situation: Situation, name: str, test: str) -> bool:
    name = name if "::" in name or "[" in name else "::".join(name.rsplit(".", 1))
    if not same_test(name, test if "[" in name else test.partition("[")[0]):
        return False
    plain = name.partition("[")[0]
    namesakes = {other.partition("[")[0] for other in situation.assessment.find(parts(name)[-1])}
    return sum(same_test(plain, other) for other in namesakes) <= 1


def _marker(situation: Situation, case: Case, made: datetime, title: str, cured: bool) -> Marker:
    facts: list[object] = [cured, len(case.sightings), case.last_failure]
    for verdict in case.verdicts[:SHOWN]:
        watch = situation.watch(verdict.test, verdict.platform)
        grown = round(8 * math.log1p(verdict.runs + verdict.trial_runs))  # a few more passes are no news
        facts += [verdict.test, verdict.platform, verdict.state, grown, watch.held, watch.fix and watch.fix.reason]
    hashes = {"facts": short_hash(facts), "title": short_hash(title)}
    return Marker(kind="issue", key=case.key, made=made, seen=case.last_failure, about=case.names, **hashes)


def _title(situation: Situation, case: Case) -> str:
    return situation.wording.title(
        "issue",
        broken=any(verdict.state is State.BROKEN for verdict in case.due),
        test=case.tests[0],
        others=len({verdict.test for verdict in case.due}) - 1,
        platforms=sorted({verdict.platform for verdict in case.due}),
    )


def _text(situation: Situation, case: Case, cured: bool) -> str:
    verdicts = list({(one.test, one.platform): one for one in (*case.due, *case.verdicts)}.values())
    shown = [(verdict, situation.watch(verdict.test, verdict.platform)) for verdict in verdicts[:SHOWN]]
    last = case.sightings[-1]
    seeded = next((one for one in reversed(case.sightings) if one.seeds), None)
    steady = all(verdict.was is State.BROKEN for verdict in verdicts if verdict.test == last.test)
    how = ["-n", "1", "--seed", str(seeded.seeds[0])] if seeded else ["-n", "1" if steady else "1000"]
    python = has_path(last.test) or (not is_native(last.test) and (last.signature.file or ".py").endswith(".py"))
    how += [] if python else ["--command", "TEST_PROGRAM"]
    return situation.wording.render(
        "issue.md",
        cured=cured,
        tests=shown,
        more=len(verdicts) - len(shown),
        signature=last.signature,
        excerpt=situation.excerpts([last.result_id]).get(last.result_id, ""),
        diagnosis=diagnosis_of(case.sightings),
        bug=any(shows_a_bug(case.of(verdict)) or (watch.fix and watch.fix.bug) for verdict, watch in shown),
        failures=len(case.sightings),
        sightings=case.sightings[:-6:-1],
        command=shlex.join(["flakewarden", "stress", (seeded or last).test, *how]),
        command_platform=(seeded or last).job.platform,
        owners=_owners(situation, case),
        mention_owners=situation.policy.mention_owners,
    )


def _owners(situation: Situation, case: Case) -> list[str]:
    repository = situation.repository
    text = next(filter(None, map(repository.read, codeowners.PLACES)), b"").decode("utf-8-sig", "replace")
    hints = {one.test: one.signature.file for one in case.sightings}
    owners = []
    for test in case.tests[:5] if text else ():
        owners += codeowners.owners_of(repository.locate(test, hints[test]) or test.partition("::")[0], text)
    return list(dict.fromkeys(owners))[:10]


def issue_of(situation: Situation, case: Case) -> Issue | None:
    record = situation.ledger.issues.get(case.key)
    return situation.forge.issue(record.number) if record else None


def issue_numbers(situation: Situation) -> dict[tuple[str, str], int]:
    """By test and platform, the issue of its worst cause."""
    tracked = [case for case in situation.cases.values() if case.key in situation.ledger.issues]
    return {
        (verdict.test, verdict.platform): situation.ledger.issues[case.key].number
        for case in reversed(tracked)
        for verdict in case.verdicts
    }
