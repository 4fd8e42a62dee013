"""Makes a disposable copy of the work tree, for edits that no import hook can apply: C++ and data files."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.settings.files import project_root
from bot.settings.trials import TrialSettings
from bot.support.git import git
from bot.trials.model import Trial
from bot.trials.project import Project, as_bytes
from bot.trials.sandbox import Sandbox, TrialOver, tail
from collectors.errors import UserError
from collectors.masking.text import mask

_MAX_BUILD_LOG_BYTES = 3000  # that a message quotes


def needs_checkout(trial: Trial) -> bool:
    """Says whether the trial has an edit that the probe cannot load for it."""
    if trial.command:  # another program has no probe in it
        return bool(trial.edits)
    return any(not path.endswith(".py") for path in trial.edits)


def move_to_checkout(trial: Trial, project: Project, sandbox: Sandbox) -> tuple[Trial, Project]:
    """Returns the same trial in a copy that has the edits and has been built."""
    if not project.settings.build:
        raise UserError(
            f"an edit to {next(iter(trial.edits))} can only be tried in a copy of the project. "
            'Say how to build one in flakewarden.toml: [trials] build = "make tests", or "true" if it needs no build'
        )
    copy = copy_project(project, sandbox.scratch / "checkout", trial.edits)
    copy.build(sandbox)
    if trial.command:
        return replace(trial, edits={}, command=copy.command_for(trial.command)), copy.project
    # Python files are still loaded through the hook: that proves that it is the copy's which get imported.
    python_edits = {path: text for path, text in trial.edits.items() if path.endswith(".py")}
    return replace(trial, edits=python_edits), copy.project


@dataclass(frozen=True, slots=True)
class ProjectCopy:
    """A disposable copy of a repository's work tree."""

    project: Project  # in the copy
    top: Path
    original_top: Path

    def build(self, sandbox: Sandbox) -> None:
        _build(self.project.settings, project_root(self.project.folder), sandbox)

    def link_ignored_files(self) -> None:
        """Lends the copy what git ignores, such as compiled extensions, in place of a build."""
        listing = git(self.original_top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        for name in filter(None, listing.split("\0")):
            link = self.top / name
            if link.name != "__pycache__" and link.parent.is_dir() and not os.path.lexists(link):
                link.symlink_to(self.original_top / name)

    def command_for(self, command: Sequence[str]) -> list[str]:
        return [_point_at_copy(word, self.original_top, self.top) for word in command]


def copy_project(project: Project, target: Path, edits: Mapping[str, str | bytes | None]) -> ProjectCopy:
    """Copies the project's repository to a new folder, and edits the copy. An edit of None deletes its file."""
    top = Path(git(project.folder, "rev-parse", "--show-toplevel"))
    _copy_tree(top, target)
    (target / ".git").mkdir()  # which marks the project's root
    folder = target / project.folder.relative_to(top)
    folder.mkdir(parents=True, exist_ok=True)
    _write_edits(edits, folder, target)
    return ProjectCopy(replace(project, folder=folder), target, top)


def _copy_tree(source: Path, target: Path) -> None:
    """Copies all that git does not ignore, as it is now. A link to a file becomes a file."""
    target.mkdir(parents=True, exist_ok=True)
    listing = git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listing.split("\0"):
        if not name:
            continue
        original = source / name
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_file():
            shutil.copy2(original, copy)
        elif original.is_symlink():
            copy.symlink_to(os.readlink(original))
        elif (original / ".git").exists():  # a submodule
            _copy_tree(original, copy)


def _write_edits(edits: Mapping[str, str | bytes | None], folder: Path, copy: Path) -> None:
    for path, text in edits.items():
        target = (folder / path).resolve()
        if not target.is_relative_to(copy):
            raise UserError(f"{path} is outside the repository, so an edit to it cannot be tried")
        if text is None:
            target.unlink(missing_ok=True)
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(as_bytes(text))


def _build(settings: TrialSettings, folder: Path, sandbox: Sandbox) -> None:
    log = sandbox.scratch / "build.log"
    process = sandbox.start(["sh", "-c", settings.build or ""], folder=folder, log=log, variables={})
    ended = sandbox.wait(process, settings.build_timeout)
    sandbox.end(process)
    if not ended and sandbox.over:
        raise TrialOver
    if process.returncode:
        problem = "failed" if ended else f"took over {settings.build_timeout:g} seconds"
        output = mask(tail(log, _MAX_BUILD_LOG_BYTES)).strip()
        raise UserError(
            f"the build {problem} in a copy of the project:\n{output}\nCheck that [trials] build works in a fresh clone"
        )


def _point_at_copy(word: str, top: Path, copy: Path) -> str:
    """Rewrites an absolute path in a word of the command, which would otherwise run the unedited program."""
    moved = word.replace(f"{top}/", f"{copy}/")
    is_interpreter = os.path.isabs(word) and "/bin/python" in word
    if is_interpreter and not os.path.exists(moved):  # git ignores `.venv`, so it has no copy
        return word
    return moved
