"""What is on GitHub, as the policy sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from bot.policy.markers import Marked, MarkerKind


@dataclass(frozen=True, slots=True, kw_only=True)
class Thread:
    """What issues and pull requests have in common."""

    number: int
    title: str
    created: datetime
    closed: datetime | None = None
    marked: Marked | None = None  # only where the bot is the author
    locked: bool = False
    url: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Issue(Thread):
    not_planned: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Pull(Thread):
    branch: str
    head: str
    fork: bool = False
    by_a_bot: bool = False
    merged: bool = False
    base_branch: str = ""  # that it is to be merged into
    description: str = ""
    updated: datetime | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """What a pull request changes."""

    base: str  # the commit at which its branch left the other
    paths: tuple[str, ...]  # a renamed file has both of its names here


@dataclass(frozen=True, slots=True, kw_only=True)
class Comment:
    id: int
    thread: int
    created: datetime
    author: str = ""
    body: str = ""
    marked: Marked | None = None  # only where the bot is the author
    url: str | None = None


Post = Issue | Pull | Comment


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    head: str
    base: str | None = None  # what the bot's commit was made on; None once a person has pushed
    change: str = ""  # a hash of the files that the commit wrote


@dataclass
class Forge:
    """A GitHub that holds only what it is told, which is all that a replay, or a dry run with no token, has.

    `bot.github.reader` has the subclass that reads the real one.
    """

    has_issues: bool = True
    has_pull_requests: bool = True
    issues: dict[int, Issue] = field(default_factory=dict)  # the bot's own, and any that were asked for
    pulls: dict[int, Pull] = field(default_factory=dict)  # all that are open, and the bot's own
    threads: dict[int, dict[int, Comment]] = field(default_factory=dict)  # comments, by thread and id
    branches: dict[str, Branch | None] = field(default_factory=dict)
    recent: list[Comment] = field(default_factory=list)  # anywhere in the repository, oldest first

    def issue(self, number: int) -> Issue | None:
        return self.issues.get(number)

    def open_issues(self) -> Iterable[Issue]:
        """Gives every open issue, whoever wrote it."""
        return ()

    def comments(self, number: int) -> Iterable[Comment]:
        return self.threads.setdefault(number, {}).values()

    def branch(self, name: str) -> Branch | None:
        return self.branches.get(name)

    def comparison(self, pull: Pull) -> Comparison | None:
        """Gives None if the pull request cannot be compared with its base."""
        return None

    def can_write(self, login: str) -> bool:
        return False

    def own_comment(self, number: int, kind: MarkerKind, key: str | None = None) -> Comment | None:
        """Finds the bot's first comment of that kind in a thread, and with that key if one is given."""
        for comment in self.comments(number):
            if not comment.marked or comment.marked.marker.kind != kind:
                continue
            if key is None or key == comment.marked.marker.key:
                return comment
        return None

    def remember(self, item: Post | Branch) -> None:
        """Takes in what a write returned. GitHub's lists can lag behind its writes, so they are not read again."""
        match item:
            case Issue():
                self.issues[item.number] = item
            case Pull():
                self.pulls[item.number] = item
            case Branch():
                self.branches[item.name] = item
            case Comment() if item.thread in self.threads:
                self.threads[item.thread][item.id] = item
