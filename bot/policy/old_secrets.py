"""Takes secrets out of the ledger, and out of what an earlier release wrote on GitHub.

That release made its keys from ids as they stood. Where such an id is still to be read, the key is made anew from the
masked id, so that the issue, the pull request and the quarantine stay with their test.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from bot.policy import ledger as ledgers
from bot.policy.actions import Action, EditComment, EditIssue, EditPull, Plan, Verb, Write
from bot.policy.forge import Comment, Issue, Pull
from bot.policy.ledger import Ledger
from bot.policy.markers import Marked, short_hash, watch_key
from bot.policy.reconcile import after_write
from bot.policy.situation import Situation
from collectors.masking.records import texts_in, with_texts_replaced
from collectors.masking.text import mask_link, mask_name, mask_names
from collectors.test_ids import parts

MAX_EDITS = 20  # in one cycle, since GitHub limits how fast a bot may write
_REASON = "What an earlier flakewarden wrote there holds a secret. GitHub keeps the old text, so change that secret."
_NO_WIDTH = "\u200b"  # which that release put into links and mentions
_CODE_SPAN = re.compile(r"(?<!`)(`{1,20}+) ?([^\n]{1,2000}?) ?\1(?!`)")
_PATCH = re.compile(r"(^```+(?:diff|patch)\n.*?^```+$)", re.MULTILINE | re.DOTALL)
_LINK_TARGET = re.compile(r"(?<=\]\()https?://[^\s)]++")


def plan_masking(situation: Situation) -> Plan:
    written = [one for one in _own_words(situation) if _has_a_secret(one)]
    ledger = situation.ledger
    for one in written:
        ledger = after_write(ledger, one)  # should the ledger be lost, its keys come from the marker
    said = "\n".join(one.marked.text for one in written if one.marked)
    quoted = [span[2] for span in _CODE_SPAN.finditer(said.replace(_NO_WIDTH, ""))]
    new_keys = _new_keys([*quoted, *texts_in(_without_patches(ledger))], _platforms(ledger, quoted))
    ledger = _with_replaced(masked_ledger(ledger), new_keys)
    unlocked = [one for one in written if isinstance(one, Comment) or not one.locked]
    return Plan(ledger, [_masking_of(one, new_keys) for one in unlocked[:MAX_EDITS]])


def masked_ledger(ledger: Ledger) -> Ledger:
    texts = list(texts_in(_without_patches(ledger)))
    return _with_replaced(ledger, mask_names(texts) | _new_keys(texts, _platforms(ledger)))


def _without_patches(ledger: Ledger) -> object:
    """A patch is the repository's own source, and would not apply once masked."""
    watches = {
        key: replace(watch, diff="", fix=watch.fix and watch.fix.model_copy(update={"changes": ()}))
        for key, watch in ledger.watches.items()
    }
    return json.loads(ledgers.to_text(replace(ledger, watches=watches)))


def _with_replaced(ledger: Ledger, new: dict[str, str]) -> Ledger:
    if not new:
        return ledger
    document = with_texts_replaced(json.loads(ledgers.to_text(ledger)), new)
    return ledgers.from_text(json.dumps(document).encode())


def _platforms(ledger: Ledger, quoted: Iterable[str] = ()) -> set[str]:
    """All that may be one."""
    ordered = (platform for order in ledger.orders.values() for _, platform in order.targets)
    logged = (entry.platform for entry in ledger.log if entry.platform)
    named = (text for text in quoted if "::" not in text)
    return {*(watch.platform for watch in ledger.watches.values()), *ordered, *logged, *named}


def _new_keys(texts: list[str], platforms: set[str]) -> dict[str, str]:
    """By each key that may have been made from a name with a secret in it."""
    masked = mask_names(texts)
    new = {short_hash(parts(name)[-2:]): short_hash(parts(masked[name])[-2:]) for name in masked}
    pairs = [*product(masked, platforms), *product(set(texts), platforms & masked.keys())]
    for name, platform in pairs:
        old_key, key = short_hash(parts(name), platform.casefold()), watch_key(name, platform)
        new |= {old_key: key, f"skip-{old_key}": f"skip-{key}"}
    return new


def _own_words(situation: Situation) -> list[Issue | Pull | Comment]:
    """As far as a cycle reads them anyway."""
    forge = situation.forge
    comments = {comment.id: comment for comment in forge.recent}
    for record in situation.ledger.issues.values():
        if record.adopted and record.verdict is None:  # as only release 0.1 left them
            comments.update((comment.id, comment) for comment in forge.comments(record.number))
    written: list[Issue | Pull | Comment] = [*forge.issues.values(), *forge.pulls.values(), *comments.values()]
    return [one for one in written if one.marked]


def _has_a_secret(written: Issue | Pull | Comment) -> bool:
    text = written.marked.text if written.marked else ""
    title = "" if isinstance(written, Comment) else written.title
    return _masked_text(text) != text or mask_name(title) != title


def _masked_text(text: str) -> str:
    pieces = _PATCH.split(text)  # every second one is a patch, which would not apply once masked
    pieces[::2] = [mask_name(_LINK_TARGET.sub(_masked_target, piece)) for piece in pieces[::2]]
    return "".join(pieces)


def _masked_target(match: re.Match[str]) -> str:
    url = match[0].replace("%40", "@").replace("%2A", "*")  # as they were before they were quoted
    return match[0] if mask_link(url) == url else mask_link(url)


def _masking_of(written: Issue | Pull | Comment, new_keys: dict[str, str]) -> Action:
    old = written.marked
    assert old
    write: Write
    if isinstance(written, Comment):
        write = EditComment(written.thread, written.id, _masked_body(old, "", new_keys))
        return Action(Verb.UPDATE_COMMENT, "Mask a secret", _REASON, (write,), number=written.thread)
    title, body = mask_name(written.title), _masked_body(old, written.title, new_keys)
    if isinstance(written, Pull):
        return Action(Verb.UPDATE_PR, title, _REASON, (EditPull(written.number, title, body),), number=written.number)
    return Action(Verb.UPDATE_ISSUE, title, _REASON, (EditIssue(written.number, title, body),), number=written.number)


def _masked_body(old: Marked, title: str, new_keys: dict[str, str]) -> str:
    """A text or a title that a person has edited still counts as theirs."""
    text = _masked_text(old.text)
    changes: dict[str, object] = {"about": tuple(new_keys.get(key, key) for key in old.marker.about)}
    if not old.edited:
        changes["text"] = short_hash(text)
    if old.marker.title == short_hash(title):
        changes["title"] = short_hash(mask_name(title))
    return replace(old, marker=old.marker.model_copy(update=changes), text=text).body
