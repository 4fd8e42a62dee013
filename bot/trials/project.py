"""The project under trial: its folder, its interpreter, the state of its code, and this machine's platform."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.settings.load import Settings, load_settings
from bot.settings.trials import TrialSettings
from bot.support.environment import named_platform
from bot.support.git import GitError, git
from bot.trials.interpreter import find_python

_NOT_CODE = {"__pycache__", ".flakewarden"}
_MAX_HASHED_BYTES = 10_000_000  # a stray data set or build product is not worth reading


@dataclass(frozen=True, slots=True)
class Project:
    """Where a trial runs, and with what."""

    folder: Path  # where the tests run; absolute
    python: str
    settings: TrialSettings


def open_project(folder: Path | None = None, python: str | None = None, settings: Settings | None = None) -> Project:
    """Returns the project in a folder, by default the current one. `python` is the value of --python."""
    folder = (folder or Path()).resolve()
    settings = settings or load_settings(folder)
    interpreter = find_python(folder, given=python, configured=settings.trials.python)
    return Project(folder=folder, python=interpreter, settings=settings.trials)


def this_platform(given: str | None = None) -> str:
    """Returns the platform to store a trial's results under. `given` is the value of --platform."""
    return named_platform(given) or "local"


def as_bytes(text: str | bytes) -> bytes:
    """Returns an edit's text as it would be on disk."""
    if isinstance(text, bytes):
        return text
    return text.encode(errors="surrogateescape")


def code_of(folder: Path, edits: Mapping[str, str | bytes] | None = None) -> tuple[str | None, str]:
    """Returns the commit, and a hash of the uncommitted changes and edits.

    Outside git the commit is None. With no changes the hash is empty. Results are stored with both, so that a test
    which is fixed between two trials does not look flaky.
    """
    states = {}
    for name, text in (edits or {}).items():
        states[(folder / name).resolve()] = _digest(as_bytes(text))
    try:
        top = Path(git(folder, "rev-parse", "--show-toplevel"))
        commit = git(folder, "rev-parse", "--verify", "HEAD")
    except GitError:
        top = folder
        commit = None
    else:
        for path in uncommitted_paths(top):
            states.setdefault(path, _state_of(path))
    if not states:
        return commit, ""
    listing = sorted((os.path.relpath(path, top), state) for path, state in states.items())
    return commit, _digest(ascii(listing).encode())


def uncommitted_paths(top: Path) -> Iterator[Path]:
    """Yields each file that differs from HEAD or is untracked. It leaves the index as it is."""
    listing = git(top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    for entry in listing.split("\0"):
        name = entry[3:]  # after two letters of status and a space
        if name and _NOT_CODE.isdisjoint(Path(name).parts):
            yield top / name


def _state_of(path: Path) -> str:
    """Returns a text that changes whenever the file does."""
    if path.is_symlink():
        return os.readlink(path)
    if (path / ".git").exists():  # a submodule
        return repr(code_of(path))
    if not path.is_file():
        return "gone"
    status = path.stat()
    if status.st_size >= _MAX_HASHED_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    return _digest(path.read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
