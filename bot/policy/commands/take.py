"""Enters new commands in the ledger, each with its targets or with the reason why it is refused."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.policy.actions import Plan
from bot.policy.commands.syntax import CommandLine, read_command
from bot.policy.commands.targets import find_targets
from bot.policy.forge import Comment
from bot.policy.issues.causes import trusted_failures
from bot.policy.keys import Target
from bot.policy.ledger import CommandVerb, CommentCommand, Ledger
from bot.policy.pulls.quarantine import check_quarantine
from bot.policy.situation import Situation
from bot.trials.request import can_request, is_commit
from collectors.errors import UserError
from collectors.masking.text import is_masked, mask_test_id

MAX_TARGETS = 10  # to stress, fix or quarantine
MAX_CHEAP_TARGETS = 100  # to ignore or unskip
MAX_LOOK_BACK = timedelta(days=7)
OVERLAP = timedelta(days=1)  # since GitHub's clock is not ours; the ledger knows which commands were taken

_VERBS = [verb for verb in CommandVerb if verb is not CommandVerb.HELP]
_NEED_A_TRIAL = (CommandVerb.STRESS, CommandVerb.FIX)
_NEED_A_PULL = (CommandVerb.QUARANTINE, CommandVerb.UNSKIP)


def commands_since(ledger: Ledger, now: datetime) -> datetime:
    """Gives the time from which comments have to be read."""
    last_read = ledger.commands_read or now
    return max(last_read - OVERLAP, now - MAX_LOOK_BACK)


def take_commands(situation: Situation) -> Plan:
    if not situation.policy.commands:
        return Plan(situation.ledger)
    for comment in situation.forge.recent:
        if comment.marked or comment.id in situation.ledger.orders:
            continue
        line = read_command(comment.body)
        if line and _may_command(situation, comment.author):
            situation = replace(situation, ledger=_take(situation, comment, line))
    return Plan(situation.ledger)


def _may_command(situation: Situation, author: str) -> bool:
    return not author.endswith("[bot]") and situation.forge.can_write(author)


def _take(situation: Situation, comment: Comment, line: CommandLine) -> Ledger:
    ledger = situation.ledger
    verb = CommandVerb(line.verb) if line.verb in _VERBS else CommandVerb.HELP
    command = CommentCommand(verb=verb, by=comment.author, thread=comment.thread, time=situation.now)
    try:
        command = _with_targets(situation, command, line)
    except UserError as refusal:
        return ledger.with_command(comment.id, replace(command, refusal=str(refusal)))

    tests = {target.name for target in command.targets}
    if verb is not CommandVerb.STRESS:
        ledger = replace(ledger, ignored={test: by for test, by in ledger.ignored.items() if test not in tests})
    if verb is CommandVerb.IGNORE:
        ledger = replace(ledger, ignored={**ledger.ignored, **dict.fromkeys(sorted(tests), command.by)})
    if verb not in _NEED_A_TRIAL:
        ledger = _overruling_earlier_commands(ledger, tests)
    if verb is CommandVerb.UNSKIP:
        ledger = _ready_for_a_trial(ledger, command.targets)
    return ledger.with_command(comment.id, command)


def _overruling_earlier_commands(ledger: Ledger, tests: set[str]) -> Ledger:
    """The last word counts, so earlier commands no longer ask for a pull request for these tests."""
    commands = dict(ledger.orders)
    for comment_id, earlier in ledger.orders.items():
        if earlier.verb in _NEED_A_PULL:
            left = tuple(target for target in earlier.targets if target.name not in tests)
            commands[comment_id] = replace(earlier, targets=left)
    return replace(ledger, orders=commands)


def _ready_for_a_trial(ledger: Ledger, targets: tuple[Target, ...]) -> Ledger:
    tracked_tests = dict(ledger.watches)
    for target in targets:
        for key in target.possible_keys:
            if key in tracked_tests:
                tracked_tests[key] = replace(tracked_tests[key], rest_until=None)
    return replace(ledger, watches=tracked_tests)


def _with_targets(situation: Situation, command: CommentCommand, line: CommandLine) -> CommentCommand:
    """Completes a command, or raises UserError with the reason why it is refused."""
    if command.verb is CommandVerb.HELP:
        raise UserError(f"The commands are {', '.join(_VERBS)}. Each may be followed by a test, and by 'on PLATFORM'.")
    pull = situation.forge.pulls.get(command.thread)
    if pull and pull.fork and command.verb in _NEED_A_TRIAL:
        raise UserError("A fork's code is never dispatched. It gets the stress check of its own pull_request run.")

    targets = find_targets(situation, command, line)
    if command.verb is CommandVerb.QUARANTINE:
        return replace(command, targets=_quarantinable(situation, targets[:MAX_TARGETS]))
    if command.verb not in _NEED_A_TRIAL:
        return replace(command, targets=tuple(targets[:MAX_CHEAP_TARGETS]))

    if command.verb is CommandVerb.STRESS and pull and not pull.closed and is_commit(pull.head):
        command = replace(command, commit=pull.head)
    runnable = _runnable(situation, command, targets)
    return replace(command, targets=runnable, waiting=tuple(target.key for target in runnable))


def _runnable(situation: Situation, command: CommentCommand, targets: list[Target]) -> tuple[Target, ...]:
    targets = [target for target in targets if not is_masked(mask_test_id(target.name))]
    if not targets:
        raise UserError(
            "Its id holds a masked secret, so no runner knows it by that name. Give its cases ids of their own."
        )
    # This machine runs only its checkout, never a pull request's head.
    platforms = situation.machines.remote if command.commit else situation.machines.platforms
    runnable = [target for target in targets if target.platform in platforms and can_request(target.name)]
    if not runnable:
        platform = targets[0].platform
        raise UserError(f"No executor is set up to run that on {platform}. Run flakewarden {command.verb} there.")
    return tuple(runnable[:MAX_TARGETS])


def _quarantinable(situation: Situation, targets: list[Target]) -> tuple[Target, ...]:
    """Gives the targets that may be quarantined. If there is none, it raises the last objection."""
    allowed = []
    objection = UserError("It has not failed outside a fork or one pull request's own changes.")
    for target in targets:
        verdict = situation.assessment.verdict(target.name, target.platform)
        if not verdict or not trusted_failures(verdict):
            continue
        try:
            check_quarantine(situation, verdict)
        except UserError as error:
            objection = error
        else:
            allowed.append(target)
    if not allowed:
        raise objection
    return tuple(allowed)
