"""Asks git how the work tree differs from a base. It writes nothing, not even to the index."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.probe.frames import is_test_code
from bot.sourcecode.cpp import is_cpp
from bot.support.git import GitError, git, git_bytes
from bot.trials.project import uncommitted_paths
from collectors.errors import UserError

_COMPILED = re.compile(r"\.(c|pyx|pxd|pxi|f|f77|f90|f95|pyf|rs|cmake)(\.in|\.tp|\.src)?$", re.IGNORECASE)
_BUILD_FILES = ("CMakeLists.txt", "meson.build", "Cargo.toml")
_PYTEST_CONFIGURATIONS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_NO_PART_OF_THE_PROJECT = {"site-packages", ".pytest_cache", ".hypothesis", ".mypy_cache", ".ruff_cache"}
_PLAIN_FILE = "100"  # how git's mode begins, but for a link or a submodule


@dataclass(frozen=True)
class ChangedFile:
    """A file that the change adds, edits or deletes. A rename is one of each."""

    top: Path  # of the repository
    name: str  # from there
    old: bytes | None  # None if the base has no such file

    @property
    def path(self) -> Path:
        return self.top / self.name

    @cached_property
    def new(self) -> bytes | None:
        return self.path.read_bytes() if self.path.is_file() else None

    @property
    def is_python(self) -> bool:
        return self.name.endswith(".py")

    @property
    def is_test_code(self) -> bool:
        """Whether it holds tests, their fixtures or their helpers."""
        return self.is_python and is_test_code(self.name)

    @property
    def is_compiled(self) -> bool:
        return is_cpp(self.name) or bool(_COMPILED.search(self.name)) or self.path.name in _BUILD_FILES

    @property
    def may_configure_pytest(self) -> bool:
        return self.path.name in _PYTEST_CONFIGURATIONS

    @property
    def configures_pytest(self) -> bool:
        """Whether the change is to pytest's own part of a file of settings."""
        return self.may_configure_pytest and _pytest_sections(self.old) != _pytest_sections(self.new)


def changed_files(folder: Path, base: str) -> list[ChangedFile]:
    """Returns each plain file that differs from the base, uncommitted and untracked ones too."""
    try:
        top = Path(git(folder, "rev-parse", "--show-toplevel"))
    except GitError as error:
        raise UserError(
            f"verify compares the work tree with a commit, so it needs a git repository. {error}"
        ) from error
    commit = _commit_of(top, base)
    if not _has_a_commit(top):
        raise UserError("this branch has no commit yet. Check out the branch that has the change")
    # Not by `git diff`, which refreshes the index.
    committed = git(top, "diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, "HEAD", "--").split("\0")
    names = {*filter(None, committed), *(os.path.relpath(path, top) for path in uncommitted_paths(top))}
    modes = _modes_at(top, commit)

    files = []
    for name in sorted(names):
        is_plain = modes.get(name, _PLAIN_FILE).startswith(_PLAIN_FILE) and not (top / name).is_symlink()
        if not is_plain or not _NO_PART_OF_THE_PROJECT.isdisjoint(Path(name).parts):
            continue
        if name in modes:
            file = ChangedFile(top, name, git_bytes(top, "cat-file", "--filters", f"{commit}:{name}"))
            if file.old != file.new:
                files.append(file)
        elif (top / name).is_file():
            files.append(ChangedFile(top, name, None))
    return files


def names_of(files: Iterable[ChangedFile], limit: int = 3) -> str:
    names = [file.name for file in files]
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def _has_a_commit(top: Path) -> bool:
    try:
        git(top, "rev-parse", "--verify", "--quiet", "HEAD")
    except GitError:
        return False
    return True


def _commit_of(top: Path, base: str) -> str:
    commit = ""
    with suppress(GitError):
        commit = git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if not commit.isalnum():  # git answers `^HEAD` too, with a `^`
        raise UserError(
            f"--base: {base!r} names no commit of this repository. Give a branch, a tag or a commit; "
            "a shallow clone may need more history (git fetch, or fetch-depth: 0 on Actions)"
        )
    return commit


def _modes_at(top: Path, commit: str) -> dict[str, str]:
    entries = filter(None, git(top, "ls-tree", "-r", "-z", commit).split("\0"))
    return {entry.partition("\t")[2]: entry.partition(" ")[0] for entry in entries}


def _pytest_sections(content: bytes | None) -> list[bytes]:
    sections = re.split(rb"(?m)^(?=\[)", content or b"")
    return [section.strip() for section in sections if re.match(rb"\[(tool[.:])?pytest", section)]
