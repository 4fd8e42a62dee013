"""Enters the bot's own issues, pull requests and comments in the ledger, by their markers.

This serves both for what has just been written, and for what an interrupted cycle wrote but never recorded.
"""

from dataclasses import replace

from bot.policy.forge import Comment, Issue, Post, Pull
from bot.policy.ledger import IssueRecord, Ledger, PullRecord, Remedy
from bot.policy.markers import Marker, MarkerKind


def record_post(ledger: Ledger, post: Post) -> Ledger:
    """Gives the ledger with a post entered. One that is not the bot's, or is known already, changes nothing."""
    if not post.marked:
        return ledger
    marker = post.marked.marker
    if marker.kind is MarkerKind.DIGEST:
        ledger = _with_digest(ledger, marker)

    match post, marker.kind:
        case Issue(), MarkerKind.ISSUE | MarkerKind.DIGEST:
            return _with_issue(ledger, marker, post.number, adopted=False)
        case Comment(), MarkerKind.ISSUE:
            return _with_issue(ledger, marker, post.thread, adopted=True)
        case Comment(), MarkerKind.COMMENT:
            return replace(ledger, comments={**ledger.comments, post.thread: marker.facts})
        case Comment(), MarkerKind.REPLY:
            return _with_reply(ledger, marker)
        case Pull(fork=False), kind if kind.value in list(Remedy):
            return _with_pull(ledger, marker, post.number)
    return ledger


def reply_key(comment_id: int, reply_number: int) -> str:
    """Gives the key in the marker of the first or second reply to a command."""
    return f"{comment_id}-{reply_number}"


def _with_digest(ledger: Ledger, marker: Marker) -> Ledger:
    if ledger.digest_posted and marker.made <= ledger.digest_posted:
        return ledger
    return replace(ledger, digest_posted=marker.made)


def _with_issue(ledger: Ledger, marker: Marker, number: int, *, adopted: bool) -> Ledger:
    if marker.key in ledger.issues or any(record.number == number for record in ledger.issues.values()):
        return ledger
    is_for_a_cause = marker.kind is MarkerKind.ISSUE and marker.verdict is None  # as flakewarden 0.1 filed them
    record = IssueRecord(
        number=number,
        made=marker.made,
        about=marker.about,
        adopted=adopted,
        incident=marker.incident,
        verdict=marker.verdict,
        causes=(marker.key,) if is_for_a_cause else marker.causes,
    )
    return replace(ledger, issues={**ledger.issues, marker.key: record})


def _with_pull(ledger: Ledger, marker: Marker, number: int) -> Ledger:
    if known := ledger.pulls.get(number):
        return ledger.with_pull(number, replace(known, about=marker.about))
    record = PullRecord(remedy=Remedy(marker.kind.value), key=marker.key, about=marker.about, made=marker.made)
    return ledger.with_pull(number, record)


def _with_reply(ledger: Ledger, marker: Marker) -> Ledger:
    comment_id, _, reply_number = marker.key.partition("-")
    if not (comment_id.isdigit() and reply_number.isdigit()):
        return ledger
    command = ledger.orders.get(int(comment_id))
    if command is None or command.replies >= int(reply_number):
        return ledger
    return ledger.with_command(int(comment_id), replace(command, replies=int(reply_number)))
