"""`flakewarden trial`: one shard of a remote trial, as the bot's CI jobs run it."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import warn
from bot.settings.files import project_root
from bot.sourcecode.text import write_atomically
from bot.support.git import git
from bot.trials.request import TrialRequest
from collectors.errors import UserError

app = typer.Typer()

REQUEST = "FLAKEWARDEN_REQUEST"


@app.command()
def trial(
    shard: Annotated[int, typer.Option(min=1, help="Which of the request's shards to run.")] = 1,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    python: Annotated[str | None, typer.Option(metavar="PATH", help="The tests' interpreter.")] = None,
) -> None:
    """Run the trial in FLAKEWARDEN_REQUEST, and write its result as JSON. The bot's CI jobs call this."""
    text = os.environ.pop(REQUEST, "").strip()
    if not text:
        raise UserError(f"{REQUEST} is not set. To run a test many times yourself: flakewarden stress TEST")
    request = TrialRequest.from_json(text)
    folder = project_root()
    if shard > request.shards:
        raise UserError(f"there is no shard {shard}: the request has {request.shards}")
    if out and not out.parent.is_dir():
        raise UserError(f"{out.parent} is not a folder: make it, or give another --out")
    _check_checkout(folder, request.commit)

    from bot.executors.shard import perform  # slow to import, so not before the request has been checked

    result = perform(request, shard, folder, python)
    if out:
        write_atomically(out, result.to_json().encode())
    else:
        print(result.to_json())
    ending = f"is invalid: {result.void}" if result.void else "is done."
    warn(f"Shard {shard} of trial {request.nonce} {ending}")


def _check_checkout(folder: Path, commit: str) -> None:
    head = git(folder, "rev-parse", "HEAD")
    if head != commit:
        raise UserError(f"the trial is for commit {commit}, but {head} is checked out")
    # GitHub serves a fork's commits under the repository's own name, but on none of its branches.
    holders = git(folder, "for-each-ref", "--contains", commit, "--format=%(refname)", "refs/heads", "refs/remotes")
    if not any(_is_own_branch(name) for name in holders.splitlines()):
        raise UserError(f"{commit} is on no branch of this repository. Is it a fork's, or is the clone shallow?")


def _is_own_branch(name: str) -> bool:
    is_pull_request = name.removeprefix("refs/remotes/origin/").startswith(("pr/", "pull/", "PR-"))
    return name.startswith(("refs/heads/", "refs/remotes/origin/")) and not is_pull_request
