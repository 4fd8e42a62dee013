"""GitHub's issues, pull requests and comments, each read at most once in a cycle."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from bot.github import git_objects
from bot.github.client import PAGE, GitHubClient
from bot.policy.actions import ForgeRefused
from bot.policy.forge import Branch, Comment, Forge, Issue, Pull
from bot.policy.ledger import Ledger, PullState
from bot.policy.markers import Marked, read_marked

WORKFLOWS = "github-actions[bot]"  # who a workflow's own token writes as
SIGNATURE = "Flakewarden-Change: {change} {tree}"  # the last line of the bot's commits


class GitHubForge(Forge):
    def __init__(self, client: GitHubClient, ledger: Ledger, login: str | None) -> None:
        super().__init__()
        self.client = client
        about = client.get("")
        self.default_branch: str = about.get("default_branch") or "main"
        self.full_name: str = about.get("full_name") or client.repository
        client.repository = self.full_name  # after a renaming, GitHub redirects writes, and PyGithub does not follow
        self.url: str | None = about.get("html_url")
        self.has_issues = about.get("has_issues", True)
        self._also: set[str] = set()
        if login is None:
            login = client.login()
            if login is None or login.endswith("[bot]"):  # a workflow may have acted before, with its own token
                self._also = {WORKFLOWS}
        self.logins = {name.lower() for name in (*ledger.logins, login) if name}
        self._open_issues: list[Issue] | None = None
        self._writers: dict[str, bool] = {}

    def read_issues(self) -> None:
        filters = [{"creator": name} for name in sorted(self.logins | self._also)]
        for only in filters if self.has_issues else ():
            for issue in self._issues(state="all", **only):
                if issue.marked:
                    self.remember(issue)

    def read_pulls(self, ledger: Ledger) -> None:
        for one in self.client.pages("pulls", state="open"):
            self.remember(self.to_pull(one))
        # One of ours may have been opened and closed before the ledger heard of it.
        for one in self.client.get("pulls", state="closed", sort="updated", direction="desc", per_page=PAGE):
            if (pull := self.to_pull(one)).marked:
                self.remember(pull)
        for number, record in ledger.pulls.items():
            if record.fate is PullState.OPEN and number not in self.pulls:
                self.read_pull(number)

    def read_pull(self, number: int) -> None:
        if found := self.client.find(f"pulls/{number}"):
            self.remember(self.to_pull(found))

    def read_recent_comments(self, since: datetime) -> None:
        stamp = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        try:
            found = [self.to_comment(one) for one in self.client.pages("issues/comments", since=stamp)]
        except ForgeRefused as error:
            if error.status not in (404, 410):
                raise
            # A server with no such list, as the emulator is, has each thread read instead.
            threads = [*self.issues.values(), *self.pulls.values(), *(self.open_issues() if self.has_issues else ())]
            found = [comment for number in {one.number for one in threads} for comment in self.comments(number)]
        self.recent = sorted((comment for comment in found if comment.created >= since), key=lambda one: one.id)

    def issue(self, number: int) -> Issue | None:
        # One that was moved to another repository answers from there, under another number.
        found = None if number in self.issues or number < 1 else self.client.find(f"issues/{number}")
        if found and found["number"] == number and not found.get("pull_request"):
            self.remember(self.to_issue(found))
        return self.issues.get(number)

    def open_issues(self) -> Iterable[Issue]:
        if self._open_issues is None:
            self._open_issues = self._issues(state="open")
        return self._open_issues

    def comments(self, number: int) -> Iterable[Comment]:
        if number not in self.threads and number > 0:
            try:
                found = [self.to_comment(one, number) for one in self.client.pages(f"issues/{number}/comments")]
            except ForgeRefused as error:
                if error.status not in (404, 410):
                    raise
                found = []
            self.threads[number] = {comment.id: comment for comment in found}
        return super().comments(number)

    def branch(self, name: str) -> Branch | None:
        if name not in self.branches:
            self.branches[name] = self.read_branch(name)
        return self.branches[name]

    def read_branch(self, name: str) -> Branch | None:
        if (head := git_objects.head_of(self.client, name)) is None:
            return None
        commit = self.client.get(f"git/commits/{head}")
        # An amended or rebased commit keeps the message, but not the tree that it names.
        signed = re.search(SIGNATURE.format(change=r"(\w+)", tree=commit["tree"]["sha"]) + r"\s*\Z", commit["message"])
        if signed and len(commit["parents"]) == 1:
            return Branch(name, head, commit["parents"][0]["sha"], signed[1])
        return Branch(name, head)

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            try:
                found = self.client.get(f"collaborators/{quote(login, safe='')}/permission")
            except ForgeRefused:  # anyone can comment, so this must not stop the cycle
                found = {}
            self._writers[login] = bool({found.get("permission"), found.get("role_name")} & _WRITING)
        return self._writers[login]

    def learn_login(self, written: Any) -> None:
        if login := _author(written):
            self.logins.add(login.lower())

    def to_issue(self, one: Any) -> Issue:
        return Issue(**self._thread(one), not_planned=one.get("state_reason") in ("not_planned", "duplicate"))

    def to_pull(self, one: Any) -> Pull:
        head = one.get("head") or {}
        home = (head.get("repo") or {}).get("full_name", "")  # a deleted fork has none
        return Pull(
            **self._thread(one),
            branch=head.get("ref", ""),
            head=head.get("sha", ""),
            fork=home.lower() != self.full_name.lower(),
            merged=bool(one.get("merged_at") or one.get("merged")),
        )

    def to_comment(self, one: Any, thread: int | None = None) -> Comment:
        return Comment(
            id=one["id"],
            thread=thread or int(one["issue_url"].rpartition("/")[2]),
            created=_time(one.get("created_at")),
            author=_author(one),
            body=one.get("body") or "",
            marked=self._marked(one),
            url=one.get("html_url"),
        )

    def _issues(self, **filters: str) -> list[Issue]:
        return [self.to_issue(one) for one in self.client.pages("issues", **filters) if not one.get("pull_request")]

    def _thread(self, one: Any) -> dict[str, Any]:
        return {
            "number": one["number"],
            "title": one.get("title") or "",
            "created": _time(one.get("created_at")),
            "closed": _time(one.get("closed_at")) if one.get("state") == "closed" else None,
            "marked": self._marked(one),
            "locked": bool(one.get("locked")),
            "url": one.get("html_url"),
        }

    def _marked(self, one: Any) -> Marked | None:
        author = _author(one).lower()
        ours = author in self.logins | self._also
        return read_marked(one.get("body") or "") if ours else None


_WRITING = {"admin", "maintain", "write", "push"}


def _author(one: Any) -> str:
    return str((one.get("user") or {}).get("login", ""))


def _time(text: str | None) -> datetime:
    return datetime.fromisoformat(text) if text else datetime.now(UTC)
