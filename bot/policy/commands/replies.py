"""Answers each command: first to say what will be done, and again with the findings once its trials have ended."""

from datetime import timedelta

from bot.policy.actions import Action, NewComment, Plan
from bot.policy.keys import Target, as_skip_key
from bot.policy.ledger import ActionKind, CommentCommand, Ledger
from bot.policy.markers import Marker, MarkerKind, mark
from bot.policy.own_posts import record_post, reply_key
from bot.policy.situation import Situation

MAX_DELAY = timedelta(days=7)  # an older command gets no reply


def plan_replies(situation: Situation) -> Plan:
    ledger = situation.ledger
    actions = []
    with_running_trial = {trial.order for trial in ledger.trials.values()}
    for comment_id, command in sorted(situation.ledger.orders.items()):
        finished = bool(command.findings) and not command.waiting and comment_id not in with_running_trial
        reply_number = 2 if finished else 1
        if command.replies >= reply_number or situation.now - command.time > MAX_DELAY:
            continue
        key = reply_key(comment_id, reply_number)
        if posted := situation.forge.own_comment(command.thread, MarkerKind.REPLY, key):
            ledger = record_post(ledger, posted)  # an interrupted cycle wrote it
        else:
            actions.append(_reply(situation, command, key, finished))
    return Plan(ledger, actions)


def _reply(situation: Situation, command: CommentCommand, key: str, finished: bool) -> Action:
    targets = [_for_people(situation.ledger, target) for target in command.targets]
    can_be_tried = any(target.platform in situation.machines.platforms for target in targets)
    text = situation.wording.render("reply.md", order=command, targets=targets, finished=finished, tried=can_be_tried)
    marker = Marker(kind=MarkerKind.REPLY, key=key, made=situation.now)
    return Action(
        kind=ActionKind.REPLY,
        title=f"/flakewarden {command.verb}",
        reason=command.refusal or f"{command.by} asked.",
        writes=(NewComment(command.thread, mark(marker, text)),),
        tests=tuple(dict.fromkeys(target.name for target in targets)),
        number=command.thread,
    )


def _for_people(ledger: Ledger, target: Target) -> Target:
    """Names a skip by its file and line, and not by its key."""
    skip = ledger.watches.get(as_skip_key(target.key))
    return Target(skip.name, target.platform) if skip else target
