"""Reads GitHub's issues, pull requests, comments and branches for the policy, each at most once in a cycle.

PyGithub loads the whole of a listed object, with a request of its own, when it is asked for a field that the list
left out. So this module reads only fields that lists have.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from github.Issue import Issue as GitHubIssue
from github.IssueComment import IssueComment as GitHubComment
from github.PaginatedList import PaginatedList
from github.PullRequest import PullRequest as GitHubPull

from bot.github import git_objects
from bot.github.client import GitHubClient, unless_missing
from bot.policy.actions import ForgeRefused
from bot.policy.forge import Branch, Comment, Comparison, Forge, Issue, Pull
from bot.policy.ledger import Ledger, PullState
from bot.policy.markers import Marked, read_marked

WORKFLOW_LOGIN = "github-actions[bot]"  # who a workflow's own token writes as
COMMIT_TRAILER = "Flakewarden-Change: {change} {tree}"  # the last line of the bot's commits
_WRITING_ROLES = {"admin", "maintain", "write", "push"}
# A list has no `pull_request` on an issue that is not one, and an old Enterprise Server has no `state_reason`.
_ISSUE_DEFAULTS = {"pull_request": None, "state_reason": None}

Authored = GitHubIssue | GitHubPull | GitHubComment


class GitHubForge(Forge):
    """The policy's view of a real repository."""

    def __init__(self, client: GitHubClient, ledger: Ledger, login: str | None) -> None:
        super().__init__()
        self.client = client
        repository = client.repository.complete()
        self.default_branch: str = repository.default_branch or "main"
        self.full_name: str = repository.full_name or client.name
        client.name = self.full_name  # after a renaming, GitHub redirects writes, and PyGithub does not follow
        self.url: str | None = repository.html_url
        self.has_issues = repository.has_issues is not False
        self.has_pull_requests = repository.raw_data.get("has_pull_requests") is not False  # older servers lack it

        self._possible_logins: set[str] = set()  # taken as the bot's in this cycle, but not kept in the ledger
        if login is None:
            login = client.login()
            if login is None or login.endswith("[bot]"):  # a workflow may have acted before, with its own token
                self._possible_logins = {WORKFLOW_LOGIN}
        self.logins = {name.lower() for name in (*ledger.logins, login) if name}
        self._open_issues: list[Issue] | None = None
        self._can_write: dict[str, bool] = {}

    # What a cycle reads at its start

    def read_issues(self) -> None:
        """Reads the bot's own issues, open or closed."""
        if not self.has_issues:
            return
        for login in sorted(self._own_logins()):
            for issue in self._list_issues(state="all", creator=login):
                if issue.marked:
                    self.remember(issue)

    def read_pulls(self, ledger: Ledger) -> None:
        """Reads all open pull requests, and those of the bot's own that were closed lately."""
        if not self.has_pull_requests:
            return  # GitHub answers 404 for their list
        repository = self.client.repository
        for found in repository.get_pulls(state="open"):
            self.remember(self.to_pull(found))
        # One of ours may have been opened and closed before the ledger heard of it.
        for found in repository.get_pulls(state="closed", sort="updated", direction="desc").get_page(0):
            pull = self.to_pull(found)
            if pull.marked:
                self.remember(pull)
        for number, record in ledger.pulls.items():
            if record.fate is PullState.OPEN and number not in self.pulls:
                self.read_pull(number)

    def read_pull(self, number: int) -> None:
        with unless_missing():
            self.remember(self.to_pull(self.client.repository.get_pull(number).complete()))

    def read_recent_comments(self, since: datetime) -> None:
        """Reads the comments that were written since then, on any issue or pull request."""
        listed = self.client.repository.get_issues_comments(since=since.astimezone(UTC))
        try:
            comments = [self.to_comment(found) for found in listed]
        except ForgeRefused as error:
            # Only a repository that has turned its issues off may lack this list.
            if self.has_issues or error.status not in (404, 410):
                raise
            # Its pull requests can still hold commands.
            comments = [comment for number in self.pulls for comment in self.comments(number)]
        # The list also has older comments that were edited since.
        new_comments = [comment for comment in comments if comment.created >= since]
        self.recent = sorted(new_comments, key=lambda comment: comment.id)

    # What is read when the policy asks for it

    def issue(self, number: int) -> Issue | None:
        if number > 0 and number not in self.issues:  # a dry run's made-up numbers are below zero
            with unless_missing():
                found = self.client.repository.get_issue(number).complete()
                # One that was moved to another repository answers from there, under another number.
                if found.number == number and not found.pull_request:
                    self.remember(self.to_issue(found))
        return self.issues.get(number)

    def open_issues(self) -> Iterable[Issue]:
        if self._open_issues is None:
            self._open_issues = self._list_issues(state="open")
        return self._open_issues

    def comments(self, number: int) -> Iterable[Comment]:
        if number > 0 and number not in self.threads:
            comments = []
            with unless_missing():
                listed = self.client.repository.get_issue(number).get_comments()
                comments = [self.to_comment(found, number) for found in listed]
            self.threads[number] = {comment.id: comment for comment in comments}
        return super().comments(number)

    def branch(self, name: str) -> Branch | None:
        if name not in self.branches:
            self.branches[name] = self.read_branch(name)
        return self.branches[name]

    def read_branch(self, name: str) -> Branch | None:
        """Reads a branch afresh. It has a `base` only if its newest commit is the bot's, untouched."""
        head = git_objects.head_of(self.client, name)
        if head is None:
            return None
        commit = self.client.repository.get_git_commit(head)
        # An amended or rebased commit keeps the message, but not the tree that it names.
        trailer = COMMIT_TRAILER.format(change=r"(\w+)", tree=commit.tree.sha)
        found = re.search(trailer + r"\s*\Z", commit.message)
        if found and len(commit.parents) == 1:
            return Branch(name=name, head=head, base=commit.parents[0].sha, change=found[1])
        return Branch(name=name, head=head)

    def comparison(self, pull: Pull) -> Comparison | None:
        # A raw request, to ask for one commit in the place of 250. The first page lists up to 300 files all the same.
        url = f"{self.client.repository.url}/compare/{quote(pull.base_branch)}...{pull.head}"
        try:
            _, answer = self.client.requester.requestJsonAndCheck("GET", url, {"per_page": 1})
        except ForgeRefused as error:
            if error.status in (404, 422):  # they have no commit in common, or the difference is too large
                return None
            raise
        paths = []
        for file in answer.get("files") or ():
            paths.append(file["filename"])
            if file.get("previous_filename"):
                paths.append(file["previous_filename"])
        return Comparison(base=answer["merge_base_commit"]["sha"], paths=tuple(paths))

    def can_write(self, login: str) -> bool:
        if login not in self._can_write:
            self._can_write[login] = not _WRITING_ROLES.isdisjoint(self._roles_of(login))
        return self._can_write[login]

    # From PyGithub's objects to the policy's

    def learn_login(self, written: Authored) -> None:
        """Takes the author of what the bot has just written for one of the bot's logins."""
        if login := _author(written):
            self.logins.add(login.lower())

    def to_issue(self, found: GitHubIssue) -> Issue:
        return Issue(**self._thread_fields(found), not_planned=found.state_reason in ("not_planned", "duplicate"))

    def to_pull(self, found: GitHubPull) -> Pull:
        head = found.head
        head_repository = head.repo.full_name if head.repo else ""  # a deleted fork has none
        return Pull(
            **self._thread_fields(found),
            branch=head.ref,
            head=head.sha,
            fork=head_repository.lower() != self.full_name.lower(),
            by_a_bot=_author(found).endswith("[bot]"),
            merged=found.merged_at is not None,  # lists have no `merged`
            base_branch=found.base.ref,
            description=found.body or "",
            updated=found.updated_at,
        )

    def to_comment(self, found: GitHubComment, thread: int | None = None) -> Comment:
        return Comment(
            id=found.id,
            thread=thread or int(found.issue_url.rpartition("/")[2]),
            created=_or_now(found.created_at),
            author=_author(found),
            body=found.body or "",
            marked=self._marked(found),
            url=found.html_url,
        )

    def _thread_fields(self, found: GitHubIssue | GitHubPull) -> dict[str, Any]:
        return {
            "number": found.number,
            "title": found.title or "",
            "created": _or_now(found.created_at),
            "closed": _or_now(found.closed_at) if found.state == "closed" else None,
            "marked": self._marked(found),
            "locked": bool(found.locked),
            "url": found.html_url,
        }

    def _marked(self, found: Authored) -> Marked | None:
        """Reads the marker in a body, but only in the bot's own: anyone can copy one."""
        if _author(found).lower() not in self._own_logins():
            return None
        return read_marked(found.body or "")

    def _own_logins(self) -> set[str]:
        return self.logins | self._possible_logins

    def _list_issues(self, **filters: str) -> list[Issue]:
        # With `get_issues`, to tell an issue from a pull request would cost a request for each issue.
        listed = PaginatedList(
            GitHubIssue,
            self.client.requester,
            f"{self.client.repository.url}/issues",
            filters,
            attributesTransformer=lambda fields: {**_ISSUE_DEFAULTS, **fields},
        )
        return [self.to_issue(found) for found in listed if not found.pull_request]

    def _roles_of(self, login: str) -> list[str | None]:
        # A raw request: PyGithub makes one for the permission, and another for the role's name.
        url = f"{self.client.repository.url}/collaborators/{quote(login, safe='')}/permission"
        try:
            _, answer = self.client.requester.requestJsonAndCheck("GET", url)
        except ForgeRefused:  # anyone can comment, so this must not stop the cycle
            return []
        return [answer.get("permission"), answer.get("role_name")]


def _author(found: Authored) -> str:
    return found.user.login if found.user else ""


def _or_now(time: datetime | None) -> datetime:
    return time or datetime.now(UTC)
