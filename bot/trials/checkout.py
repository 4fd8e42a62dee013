"""A disposable copy of the work tree, for edits that no import hook can apply: C++ and data files."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from bot.settings.load import project_root
from bot.support.git import git
from bot.trials.model import Trial
from bot.trials.project import Project, as_bytes
from bot.trials.sandbox import Sandbox, TrialOver, tail
from collectors.errors import UserError
from collectors.masking.text import mask


def needs_checkout(trial: Trial) -> bool:
    return any(trial.command or not path.endswith(".py") for path in trial.edits)


def move_to_checkout(trial: Trial, project: Project, sandbox: Sandbox) -> tuple[Trial, Project]:
    """The same trial in a copy that has the edits and has been built."""
    if not project.settings.build:
        raise UserError(
            f"an edit to {next(iter(trial.edits))} can only be tried in a copy of the project. "
            'Say how to build one in flakewarden.toml: [trials] build = "make tests", or "true" if it needs no build'
        )
    top, copy = Path(git(project.folder, "rev-parse", "--show-toplevel")), sandbox.scratch / "checkout"
    _copy_tree(top, copy)
    folder = copy / project.folder.relative_to(top)
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in trial.edits.items():
        target = (folder / path).resolve()
        if not target.is_relative_to(copy):
            raise UserError(f"{path} is outside the repository, so an edit to it cannot be tried")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(as_bytes(text))
    root = project_root(project.folder)
    _build(project, copy / root.relative_to(top) if root.is_relative_to(top) else copy, sandbox)
    # Python files are still loaded through the hook: that proves that it is the copy's which get imported.
    edits = {} if trial.command else {path: text for path, text in trial.edits.items() if path.endswith(".py")}
    command = [_moved(word, top, copy) for word in trial.command]
    return replace(trial, edits=edits, command=command), replace(project, folder=folder)


def _moved(word: str, top: Path, copy: Path) -> str:
    """An absolute path to a program would run the unedited one. The interpreter in `.venv` has no copy, and stays."""
    moved = word.replace(f"{top}/", f"{copy}/")
    return word if os.path.isabs(word) and not os.path.exists(moved) and "/bin/python" in word else moved


def _copy_tree(source: Path, target: Path) -> None:
    """What git does not ignore, as it is now. A link to a file becomes a file."""
    target.mkdir(parents=True, exist_ok=True)
    for name in filter(None, git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")):
        path, copy = source / name, target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():
            shutil.copy2(path, copy)
        elif path.is_symlink():
            copy.symlink_to(os.readlink(path))
        elif (path / ".git").exists():
            _copy_tree(path, copy)


def _build(project: Project, root: Path, sandbox: Sandbox) -> None:
    log, settings = sandbox.scratch / "build.log", project.settings
    process = sandbox.start(["sh", "-c", settings.build or ""], root, log, {})
    ended = sandbox.wait(process, settings.build_timeout)
    sandbox.end(process)
    if not ended and sandbox.over:
        raise TrialOver
    if process.returncode:
        what = "failed" if ended else f"took over {settings.build_timeout:g} seconds"
        raise UserError(
            f"the build {what} in a copy of the project:\n{mask(tail(log, 3000)).strip()}\n"
            "Check that [trials] build works in a fresh clone"
        )
