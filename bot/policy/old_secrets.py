"""Takes secrets out of the ledger, and out of what an earlier release wrote on GitHub.

That release made its keys from ids as they stood. Where such an id is still to be read, the key is made anew from the
masked id, so that the issue, the pull request and the quarantine stay with their test.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from bot.policy.actions import Action, EditComment, EditIssue, EditPull, Plan, Write
from bot.policy.forge import Comment, Post, Pull
from bot.policy.keys import as_skip_key, tracking_key
from bot.policy.ledger import ActionKind, Ledger, from_text, to_document
from bot.policy.markers import Marked, short_hash
from bot.policy.own_posts import record_post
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
    posts = [post for post in _own_posts(situation) if _has_a_secret(post)]
    ledger = situation.ledger
    for post in posts:
        ledger = record_post(ledger, post)  # should the ledger be lost, its keys come from the marker

    quoted = _code_spans_in(posts)
    texts = _texts_of(ledger)
    new_keys = _new_keys([*quoted, *texts], _possible_platforms(ledger, quoted))
    ledger = _with_replaced(ledger, mask_names(texts) | new_keys)

    editable = [post for post in posts if isinstance(post, Comment) or not post.locked]
    return Plan(ledger, [_masking_of(post, new_keys) for post in editable[:MAX_EDITS]])


def masked_ledger(ledger: Ledger) -> Ledger:
    texts = _texts_of(ledger)
    new_keys = _new_keys(texts, _possible_platforms(ledger))
    return _with_replaced(ledger, mask_names(texts) | new_keys)


def _texts_of(ledger: Ledger) -> list[str]:
    """Gives every text but the patches, which are the repository's own source and would not apply once masked."""
    without_patches = {}
    for key, tracked in ledger.watches.items():
        fix = tracked.fix.model_copy(update={"changes": ()}) if tracked.fix else None
        without_patches[key] = replace(tracked, diff="", fix=fix)
    return list(texts_in(to_document(replace(ledger, watches=without_patches))))


def _with_replaced(ledger: Ledger, replacements: dict[str, str]) -> Ledger:
    if not replacements:
        return ledger
    document = with_texts_replaced(to_document(ledger), replacements)
    return from_text(json.dumps(document).encode())


def _code_spans_in(posts: list[Post]) -> list[str]:
    said = "\n".join(post.marked.text for post in posts if post.marked)
    return [span[2] for span in _CODE_SPAN.finditer(said.replace(_NO_WIDTH, ""))]


def _possible_platforms(ledger: Ledger, quoted: Iterable[str] = ()) -> set[str]:
    platforms = {tracked.platform for tracked in ledger.watches.values()}
    for command in ledger.orders.values():
        platforms.update(target.platform for target in command.targets)
    platforms.update(entry.platform for entry in ledger.log if entry.platform)
    platforms.update(text for text in quoted if "::" not in text)
    return platforms


def _new_keys(texts: list[str], platforms: set[str]) -> dict[str, str]:
    """Maps each key that may have been made from a name with a secret in it to the key that it has now."""
    masked = mask_names(texts)  # only those that hold a secret
    new_keys = {}
    for name, masked_name in masked.items():
        # An issue of ledger 1 listed a test by the last two parts of its id.
        new_keys[short_hash(parts(name)[-2:])] = short_hash(parts(masked_name)[-2:])

    with_secret_name = product(masked, platforms)
    with_secret_platform = product(set(texts), platforms & masked.keys())
    for name, platform in (*with_secret_name, *with_secret_platform):
        old_key = short_hash(parts(name), platform.casefold())
        new_key = tracking_key(name, platform)
        new_keys[old_key] = new_key
        new_keys[as_skip_key(old_key)] = as_skip_key(new_key)
    return new_keys


def _own_posts(situation: Situation) -> list[Post]:
    """Gives what the bot has written, as far as a cycle reads it anyway."""
    forge = situation.forge
    comments = {comment.id: comment for comment in forge.recent}
    for record in situation.ledger.issues.values():
        if record.adopted and record.verdict is None:  # as only release 0.1 left them
            comments.update((comment.id, comment) for comment in forge.comments(record.number))
    posts: list[Post] = [*forge.issues.values(), *forge.pulls.values(), *comments.values()]
    return [post for post in posts if post.marked]


def _has_a_secret(post: Post) -> bool:
    text = post.marked.text if post.marked else ""
    title = "" if isinstance(post, Comment) else post.title
    return _masked_text(text) != text or mask_name(title) != title


def _masked_text(text: str) -> str:
    pieces = _PATCH.split(text)  # every second one is a patch, which would not apply once masked
    pieces[::2] = [mask_name(_LINK_TARGET.sub(_masked_target, piece)) for piece in pieces[::2]]
    return "".join(pieces)


def _masked_target(match: re.Match[str]) -> str:
    url = match[0].replace("%40", "@").replace("%2A", "*")  # as they were before they were quoted
    masked = mask_link(url)
    return match[0] if masked == url else masked


def _masking_of(post: Post, new_keys: dict[str, str]) -> Action:
    assert post.marked
    write: Write
    if isinstance(post, Comment):
        write = EditComment(post.thread, post.id, _masked_body(post.marked, "", new_keys))
        return Action(
            kind=ActionKind.UPDATE_COMMENT, title="Mask a secret", reason=_REASON, writes=(write,), number=post.thread
        )

    title = mask_name(post.title)
    body = _masked_body(post.marked, post.title, new_keys)
    if isinstance(post, Pull):
        kind = ActionKind.UPDATE_PR
        write = EditPull(post.number, title=title, body=body)
    else:
        kind = ActionKind.UPDATE_ISSUE
        write = EditIssue(post.number, title=title, body=body)
    return Action(kind=kind, title=title, reason=_REASON, writes=(write,), number=post.number)


def _masked_body(old: Marked, title: str, new_keys: dict[str, str]) -> str:
    """Masks a body and renews its marker. A text or a title that a person has edited still counts as theirs."""
    text = _masked_text(old.text)
    changes: dict[str, object] = {"about": tuple(new_keys.get(key, key) for key in old.marker.about)}
    if not old.edited:
        changes["text"] = short_hash(text)
    if old.marker.title == short_hash(title):
        changes["title"] = short_hash(mask_name(title))
    return replace(old, marker=old.marker.model_copy(update=changes), text=text).body
