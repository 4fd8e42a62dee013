"""A performer carries actions out. This module has the one that only pretends, and `live.py` has the real one.

A dry run and a replay are the same cycle as a real one, with this performer.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count
from typing import Protocol, TypeVar

from bot.policy.actions import EditComment, EditIssue, EditPull, NewComment, NewIssue, NewPull, Push, Write
from bot.policy.forge import Branch, Comment, Forge, Issue, Post, Pull
from bot.policy.ledger import Ledger
from bot.policy.markers import read_marked

_Thread = TypeVar("_Thread", Issue, Pull)


@dataclass(frozen=True, slots=True)
class StartedTrial:
    nonce: str
    handle: str  # by which its executor finds it again


Written = Post | Branch | StartedTrial


class Performer(Protocol):
    def store(self, ledger: Ledger, message: str, work: timedelta | None) -> None:
        """Stores the ledger. It locks other bots out for that much work, or with None lets them in again."""

    def write(self, write: Write, now: datetime) -> Written | None:
        """Carries one write out, and gives what it made or changed, if there is anything to remember."""


class DryRunPerformer:
    """Makes up what GitHub would have answered. Its numbers are below zero, which nothing on GitHub has."""

    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._numbers = count(-1, -1)

    def store(self, ledger: Ledger, message: str, work: timedelta | None) -> None:
        pass

    def write(self, write: Write, now: datetime) -> Written | None:
        match write:
            case NewIssue(title, body):
                return Issue(number=next(self._numbers), title=title, created=now, marked=read_marked(body))
            case NewPull(push, title, body):
                self._forge.remember(_branch_after(push))
                number = next(self._numbers)
                return Pull(
                    number=number, title=title, created=now, marked=read_marked(body), branch=push.branch, head=""
                )
            case NewComment(thread, body):
                return Comment(id=next(self._numbers), thread=thread, created=now, marked=read_marked(body))
            case EditComment(thread, comment_id, body):
                return Comment(id=comment_id, thread=thread, created=now, marked=read_marked(body))
            case Push():
                return _branch_after(write)
            case EditIssue(number):
                return _edited(self._forge.issues[number], write, now)
            case EditPull(number):
                return _edited(self._forge.pulls[number], write, now)
        return None


def _branch_after(push: Push) -> Branch:
    return Branch(push.branch, head="", base=push.base, change=push.change)


def _edited(thread: _Thread, edit: EditIssue | EditPull, now: datetime) -> _Thread:
    if edit.title:
        thread = replace(thread, title=edit.title)
    if edit.body:
        thread = replace(thread, marked=read_marked(edit.body))
    if edit.state:
        thread = replace(thread, closed=now if edit.state == "closed" else None)
    return thread
