"""The project under trial: its folder, its interpreter, its code and this machine's platform."""

import hashlib
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.settings.load import Settings, load_settings, project_root
from bot.settings.trials import TrialSettings
from bot.support.environment import named_platform
from bot.support.git import GitError, git
from collectors.errors import UserError


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path  # where the tests run; absolute
    python: str
    settings: TrialSettings


def open_project(folder: Path | None = None, python: str | None = None, settings: Settings | None = None) -> Project:
    """The project in a folder, by default the current one. `python` is the value of --python."""
    folder = (folder or Path()).resolve()
    trials = (settings or load_settings(folder)).trials
    return Project(folder, find_python(folder, python, trials.python), trials)


def find_python(folder: Path, given: str | None = None, configured: str | None = None) -> str:
    """The one given, the settings', the active environment's, the project's `.venv`, or the one on PATH."""
    root = project_root(folder)
    for name, base in ((given, Path()), (configured, root)):
        if name:
            if found := _interpreter(base / os.path.expanduser(name)) or shutil.which(name):
                return os.path.abspath(found)
            raise UserError(f"{name} is no Python interpreter. Give that of the tests' environment with --python PATH")
    conda = os.environ.get("CONDA_PREFIX")
    in_base = os.environ.get("CONDA_DEFAULT_ENV") == "base"  # active in every shell, so it says little
    homes = (os.environ.get("VIRTUAL_ENV"), None if in_base else conda, folder / ".venv", root / ".venv", root / "venv")
    for home in homes:
        if home and (found := _interpreter(Path(home))):
            return os.path.abspath(found)
    return shutil.which("python") or shutil.which("python3") or sys.executable


def _interpreter(path: Path) -> str | None:
    # Links are not followed: a virtual environment's python is one.
    return shutil.which(os.path.abspath(path / "bin" / "python" if path.is_dir() else path))


def this_platform(given: str | None = None) -> str:
    return named_platform(given) or "local"


def as_bytes(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def code_of(folder: Path, edits: Mapping[str, str | bytes] | None = None) -> tuple[str | None, str]:
    """The commit, and a hash of the uncommitted changes and edits ("" with none). Outside git the commit is None."""
    changes = {(folder / path).resolve(): _digest(as_bytes(text)) for path, text in (edits or {}).items()}
    try:
        top = Path(git(folder, "rev-parse", "--show-toplevel"))
        commit = git(folder, "rev-parse", "--verify", "HEAD")
    except GitError:
        top, commit = folder, None
    else:
        for entry in git(top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all").split("\0"):
            path = top / entry[3:]
            if entry and not {"__pycache__", ".flakewarden"}.intersection(Path(entry[3:]).parts):
                changes.setdefault(path, _state_of(path))
    listing = sorted((os.path.relpath(path, top), state) for path, state in changes.items())
    return commit, _digest(ascii(listing).encode()) if listing else ""


def _state_of(path: Path) -> str:
    if path.is_symlink():
        return os.readlink(path)
    if (path / ".git").exists():
        return repr(code_of(path))
    if not path.is_file():
        return "gone"
    status = path.stat()
    # A stray data set or build product is not worth reading.
    return _digest(path.read_bytes()) if status.st_size < 10_000_000 else f"{status.st_size} {status.st_mtime_ns}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
