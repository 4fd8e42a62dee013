"""`/flakewarden VERB [TEST] [on PLATFORM]` in a comment, from a person with write access."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from bot.policy.actions import Action, NewComment, Plan, Verb
from bot.policy.comments import failures_by_job, newest_runs, runs_of_pulls
from bot.policy.forge import Comment
from bot.policy.holds import find_holds
from bot.policy.issues.causes import trusted
from bot.policy.ledger import CommentCommand, Ledger
from bot.policy.markers import Marker, mark, watch_key
from bot.policy.pulls.quarantine import check_quarantine
from bot.policy.pulls.reenable import target_of
from bot.policy.reconcile import after_write
from bot.policy.situation import Situation
from bot.trials.request import can_request, is_commit
from collectors.errors import UserError
from collectors.masking.text import is_masked, mask_test_id
from collectors.test_ids import same_test

VERBS = ("stress", "fix", "quarantine", "unskip", "ignore")
MAX_TARGETS = 10
_COMMAND = re.compile(r"^ {0,3}/flakewarden(?:[ \t]+(\S+))?(?:[ \t]+(.*))?$", re.MULTILINE | re.IGNORECASE)
_HIDDEN = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_PLATFORM = re.compile(r"(?:^|\s)(?:on|--platform)\s+(?=[^\]]+$)")

Target = tuple[str, str]


def commands_since(ledger: Ledger, now: datetime) -> datetime:
    """With some overlap, since GitHub's clock is not ours. The ledger knows which commands were taken."""
    return max((ledger.commands_read or now) - timedelta(days=1), now - timedelta(days=7))


def read_command(body: str) -> tuple[str, str, str | None] | None:
    """The verb, the test's name if any, and the platform. What is quoted, or shown as code, is no command."""
    if not (found := _COMMAND.search(_HIDDEN.sub("", body.replace("\r\n", "\n")))):
        return None
    name, *platform = _PLATFORM.split((found[2] or "")[:2000].strip(), maxsplit=1)
    return (found[1] or "").lower(), name.strip(" `'\""), platform[0].strip(" `'\"") if platform else None


def take_orders(situation: Situation) -> Plan:
    for comment in situation.forge.recent if situation.policy.commands else ():
        if comment.marked or comment.id in situation.ledger.orders or not (command := read_command(comment.body)):
            continue
        if not comment.author.endswith("[bot]") and situation.forge.can_write(comment.author):
            situation = replace(situation, ledger=_take(situation, comment, *command))
    return Plan(situation.ledger)


def plan_replies(situation: Situation) -> Plan:
    """One reply to say what will be done, and one with the findings once its trials have ended."""
    ledger, actions = situation.ledger, []
    running = {trial.order for trial in ledger.trials.values()}
    for comment, order in sorted(ledger.orders.items()):
        due = 2 if order.findings and not order.waiting and comment not in running else 1
        if order.replies >= due or situation.now - order.time > timedelta(days=7):
            continue
        key = f"{comment}-{due}"
        if said := situation.forge.own_comment(order.thread, "reply", key):
            ledger = after_write(ledger, said)
            continue
        names = [(situation.ledger.watches.get(f"skip-{watch_key(*one)}"), *one) for one in order.targets]
        targets = [(skip.name if skip else name, platform) for skip, name, platform in names]
        tried = any(platform in situation.fleet.platforms for _, platform in targets)
        text = situation.wording.render("reply.md", order=order, targets=targets, finished=due == 2, tried=tried)
        write = NewComment(order.thread, mark(Marker(kind="reply", key=key, made=situation.now), text))
        reason, tests = order.refusal or f"{order.by} asked.", tuple(dict.fromkeys(name for name, _ in targets))
        actions.append(Action(Verb.REPLY, f"/flakewarden {order.verb}", reason, (write,), tests, number=order.thread))
    return Plan(ledger, actions)


def _take(situation: Situation, comment: Comment, verb: str, name: str, platform: str | None) -> Ledger:
    ledger = situation.ledger
    order = CommentCommand(verb if verb in VERBS else "help", comment.author, comment.thread, situation.now)
    try:
        order = _understand(situation, order, name, platform)
    except UserError as refusal:
        return replace(ledger, orders={**ledger.orders, comment.id: replace(order, refusal=str(refusal))})
    tests = {test for test, _ in order.targets}
    ignored = {test: by for test, by in ledger.ignored.items() if test not in tests or verb == "stress"}
    orders, watches = dict(ledger.orders), dict(ledger.watches)
    if verb == "ignore":
        ignored |= dict.fromkeys(sorted(tests), order.by)
    if verb in ("ignore", "quarantine", "unskip"):  # the last word counts
        for number, earlier in ledger.orders.items():
            if earlier.verb in ("quarantine", "unskip"):
                orders[number] = replace(earlier, targets=tuple(one for one in earlier.targets if one[0] not in tests))
    for key in (prefix + watch_key(*one) for one in order.targets for prefix in ("", "skip-")):
        if verb == "unskip" and key in watches:
            watches[key] = replace(watches[key], rest_until=None)
    return replace(ledger, orders={**orders, comment.id: order}, ignored=ignored, watches=watches)


def _understand(situation: Situation, order: CommentCommand, name: str, platform: str | None) -> CommentCommand:
    if order.verb == "help":
        raise UserError(f"The commands are {', '.join(VERBS)}. Each may be followed by a test, and by 'on PLATFORM'.")
    pull = situation.forge.pulls.get(order.thread)
    if pull and pull.fork and order.verb in ("stress", "fix"):
        raise UserError("A fork's code is never dispatched. It gets the stress check of its own pull_request run.")
    targets = (
        _held(situation, order.thread, name) if order.verb == "unskip" else _tests(situation, order, name, platform)
    )
    targets = [one for one in dict.fromkeys(targets) if not platform or one[1].casefold() == platform.casefold()]
    if not targets:
        what = "quarantined or skipped test" if order.verb == "unskip" else "test"
        raise UserError(f"I know of no such {what} here. Name one, as in: /flakewarden {order.verb} path.py::test_name")
    if order.verb == "quarantine":
        return replace(order, targets=_quarantinable(situation, targets[:MAX_TARGETS]))
    if order.verb in ("ignore", "unskip"):
        return replace(order, targets=tuple(targets[:100]))
    head = pull.head if pull and order.verb == "stress" and not pull.closed and is_commit(pull.head) else None
    fleet = situation.fleet.remote if head else situation.fleet.platforms
    targets = [one for one in targets if not is_masked(mask_test_id(one[0]))]
    if not targets:
        raise UserError(
            "Its id holds a masked secret, so no runner knows it by that name. Give its cases ids of their own."
        )
    runnable = tuple(one for one in targets if one[1] in fleet and can_request(one[0]))[:MAX_TARGETS]
    if not runnable:
        raise UserError(f"No executor is set up to run that on {targets[0][1]}. Run flakewarden {order.verb} there.")
    return replace(order, targets=runnable, commit=head, waiting=tuple(watch_key(*one) for one in runnable))


def _tests(situation: Situation, order: CommentCommand, name: str, platform: str | None) -> list[Target]:
    if not name:
        return _subject_of(situation, order.thread)
    found = situation.assessment.find(name)
    if len({test.partition("[")[0] for test in found}) > 1:
        raise UserError(f"That could be any of {len(found):,} tests, such as {found[0]} or {found[-1]}. Name one.")
    verdicts = [verdict for test in found[:100] for verdict in situation.assessment.verdicts_of(test)]
    failing = [] if platform else [verdict for verdict in verdicts if verdict.sightings or verdict.excused]
    if not found and order.verb == "stress" and ".py::" in name:  # a new test, which no log has named yet
        return [(name, one) for one in situation.fleet.platforms]
    return [(verdict.test, verdict.platform) for verdict in failing or verdicts]


def _subject_of(situation: Situation, thread: int) -> list[Target]:
    ledger = situation.ledger
    for record in ledger.issues.values():
        if record.number == thread:
            topic = situation.topics.of_issue(record)
            return [(one.test, one.platform) for one in (topic.due if topic else situation.topics.tests_of(record))]
    if thread in ledger.pulls:
        watches = (ledger.watches.get(key) for key in ledger.pulls[thread].about if not key.startswith("skip-"))
        return [(watch.name, watch.platform) for watch in watches if watch]
    if summaries := runs_of_pulls(situation).get(thread):
        failures = failures_by_job(situation.assessment)
        return [(one.test, one.job.platform) for run in newest_runs(summaries) for one in failures.get(run.job.key, ())]
    return []


def _held(situation: Situation, thread: int, name: str) -> list[Target]:
    tests = [name.replace(".", "::") if "::" not in name else name] if name else []
    tests = tests or [test for test, _ in _subject_of(situation, thread)]
    return [
        target_of(hold)
        for hold in find_holds(situation)
        if name in (hold.name, hold.name.rpartition(":")[0] or None)
        or (not name and hold.cause.issue == f"#{thread}")
        or any(same_test(test, held) for test in tests for one in hold.tests for held in (one, one.partition("[")[0]))
    ]


def _quarantinable(situation: Situation, targets: list[Target]) -> tuple[Target, ...]:
    allowed, problem = [], UserError("It has not failed outside a fork or one pull request's own changes.")
    for target in targets:
        verdict = situation.assessment.verdict(*target)
        try:
            if verdict and trusted(verdict):
                check_quarantine(situation, verdict)
                allowed.append(target)
        except UserError as error:
            problem = error
    if not allowed:
        raise problem
    return tuple(allowed)
