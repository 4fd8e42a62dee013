"""Runs a `verify` trial on this machine, in a work tree of its own, so that the bot's checkout stays as it is."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.executors.shard import perform
from bot.executors.shard_verify import sentence_of
from bot.support.git import GitError, git
from bot.trials.project import open_project
from bot.trials.request import TrialRequest, TrialResult
from collectors.errors import UserError


def perform_at_head(request: TrialRequest, checkout: Path) -> TrialResult:
    try:
        python = open_project(checkout).python  # git ignores `.venv`, so the new work tree has none
        with _work_tree(checkout, request.commit) as folder, _imported_first(folder):
            return perform(request, shard=1, folder=folder, python=python)
    except UserError as problem:
        return TrialResult(nonce=request.nonce, commit=request.commit, shard=1, void=sentence_of(str(problem)))


@contextmanager
def _work_tree(checkout: Path, commit: str) -> Iterator[Path]:
    try:
        git(checkout, "cat-file", "-e", commit)
    except GitError:
        git(checkout, "fetch", "--quiet", "--no-tags", "origin", commit)  # which brings its base, and moves no branch
    with tempfile.TemporaryDirectory(prefix="flakewarden-") as scratch:
        folder = Path(scratch).resolve() / "head"
        git(checkout, "worktree", "add", "--quiet", "--detach", str(folder), commit)
        try:
            yield folder
        finally:
            with suppress(GitError):
                git(checkout, "worktree", "remove", "--force", str(folder))


@contextmanager
def _imported_first(folder: Path) -> Iterator[None]:
    """The tests' environment may have the checkout installed, whose code is not the pull request's."""
    before = os.environ.get("PYTHONPATH")
    roots = [str(root) for root in (folder / "src", folder / "python", folder) if root.is_dir()]
    os.environ["PYTHONPATH"] = os.pathsep.join([*roots, before] if before else roots)
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONPATH"]
        else:
            os.environ["PYTHONPATH"] = before
