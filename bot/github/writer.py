"""Carries out the policy's writes on GitHub.

A write that makes something new is sent once. If no answer comes, the next cycle finds the thing by its marker.
"""

from typing import Any

from bot.github import git_objects
from bot.github.reader import COMMIT_TRAILER, GitHubForge
from bot.policy.actions import (
    EditComment,
    EditIssue,
    EditPull,
    ForgeRefused,
    GitHubWrite,
    NewComment,
    NewIssue,
    NewPull,
    Push,
)
from bot.policy.forge import Branch, Comment, Issue, Pull


def write_to_github(forge: GitHubForge, write: GitHubWrite) -> Issue | Pull | Comment | Branch:
    """Makes one write, and gives the thing as it now is."""
    repository = forge.client.repository  # its `get_issue`, `get_pull` and `get_comment` are lazy, and read nothing
    match write:
        case NewIssue():
            issue = repository.create_issue(write.title, body=write.body, labels=list(write.labels))
            forge.learn_login(issue)
            return forge.to_issue(issue)
        case EditIssue():
            issue = repository.get_issue(write.number)
            issue.edit(**_changes(write))
            return forge.to_issue(issue)
        case NewComment():
            comment = repository.get_issue(write.thread).create_comment(write.body)
            forge.learn_login(comment)
            return forge.to_comment(comment, write.thread)
        case EditComment(thread, comment_id, body):
            comment = repository.get_issue(thread).get_comment(comment_id)
            comment.edit(body)
            return forge.to_comment(comment, thread)
        case Push():
            return _push(forge, write)
        case NewPull():
            return _open_pull(forge, write)
        case EditPull():
            pull = repository.get_pull(write.number)
            pull.edit(**_changes(write))
            return forge.to_pull(pull)


def _changes(edit: EditIssue | EditPull) -> dict[str, Any]:
    fields = {"title": edit.title, "body": edit.body, "state": edit.state}
    return {name: value for name, value in fields.items() if value is not None}


def _push(forge: GitHubForge, push: Push) -> Branch:
    """Replaces the bot's branch by one commit on `push.base`, unless a person has pushed to it."""
    tree = git_objects.write_tree(forge.client, push.files, push.base)
    trailer = COMMIT_TRAILER.format(change=push.change, tree=tree.sha)
    commit = git_objects.write_commit(forge.client, f"{push.message}\n\n{trailer}", tree, push.base)

    old = forge.read_branch(push.branch)  # at the last moment, since the move is forced
    if old is not None and old.base is None:
        raise _someone_else_pushed(push.branch)
    old_head = old.head if old else None
    if not git_objects.move_branch(forge.client, push.branch, old_head, commit, force=True):
        raise _someone_else_pushed(push.branch)
    return Branch(name=push.branch, head=commit, base=push.base, change=push.change)


def _someone_else_pushed(branch: str) -> ForgeRefused:
    return ForgeRefused(f"someone else has pushed to {branch}, so it was left alone. Delete it to start afresh.", 409)


def _open_pull(forge: GitHubForge, new: NewPull) -> Pull:
    branch = new.push.branch
    if earlier := _earlier_pull(forge, branch):
        forge.remember(earlier)
        raise ForgeRefused(f"{branch} already has pull request #{earlier.number}, so no other was opened.", 409)
    forge.remember(_push(forge, new.push))
    pull = forge.client.repository.create_pull(base=forge.default_branch, head=branch, title=new.title, body=new.body)
    forge.learn_login(pull)
    return forge.to_pull(pull)


def _earlier_pull(forge: GitHubForge, branch: str) -> Pull | None:
    """Finds a pull request, open or closed, from this branch of the repository itself."""
    owner = forge.full_name.partition("/")[0]
    for found in forge.client.repository.get_pulls(head=f"{owner}:{branch}", state="all").get_page(0):
        pull = forge.to_pull(found)
        if pull.branch == branch and not pull.fork:
            return pull
    return None
