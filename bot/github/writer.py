"""Carries a write out. What makes something new is sent once: if no answer comes, the next cycle finds its marker."""

from typing import Any

from bot.github import git_objects
from bot.github.reader import SIGNATURE, GitHubForge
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
    client = forge.client
    match write:
        case NewIssue(title, body, labels):
            return forge.to_issue(_create(forge, "issues", title=title, body=body, labels=list(labels)))
        case EditIssue(number):
            return forge.to_issue(client.send("PATCH", f"issues/{number}", _changes(write)))
        case NewComment(thread, body):
            return forge.to_comment(_create(forge, f"issues/{thread}/comments", body=body), thread)
        case EditComment(thread, comment, body):
            return forge.to_comment(client.send("PATCH", f"issues/comments/{comment}", {"body": body}), thread)
        case Push():
            return _push(forge, write)
        case NewPull():
            return _open_pull(forge, write)
        case EditPull(number):
            return forge.to_pull(client.send("PATCH", f"pulls/{number}", _changes(write)))


def _create(forge: GitHubForge, path: str, **fields: object) -> Any:
    made = forge.client.send("POST", path, fields)
    forge.learn_login(made)
    return made


def _changes(edit: EditIssue | EditPull) -> dict[str, str]:
    fields = {"title": edit.title, "body": edit.body, "state": edit.state}
    return {name: value for name, value in fields.items() if value is not None}


def _push(forge: GitHubForge, push: Push) -> Branch:
    tree = git_objects.write_tree(forge.client, push.files, push.base)
    message = f"{push.message}\n\n{SIGNATURE.format(change=push.change, tree=tree)}"
    commit = git_objects.write_commit(forge.client, message, tree, push.base)
    old = forge.read_branch(push.branch)  # at the last moment, since the move is forced
    theirs = old is not None and old.base is None
    if theirs or not git_objects.move_branch(forge.client, push.branch, old.head if old else None, commit, force=True):
        raise ForgeRefused(
            f"someone else has pushed to {push.branch}, so it was left alone. Delete it to start afresh.", 409
        )
    return Branch(push.branch, commit, push.base, push.change)


def _open_pull(forge: GitHubForge, new: NewPull) -> Pull:
    head = f"{forge.full_name.partition('/')[0]}:{new.push.branch}"
    for one in forge.client.get("pulls", head=head, state="all"):
        if (earlier := forge.to_pull(one)).branch == new.push.branch and not earlier.fork:
            forge.remember(earlier)
            raise ForgeRefused(
                f"{new.push.branch} already has pull request #{earlier.number}, so no other was opened.", 409
            )
    forge.remember(_push(forge, new.push))
    fields = {"title": new.title, "body": new.body, "head": new.push.branch, "base": forge.default_branch}
    return forge.to_pull(_create(forge, "pulls", **fields))
