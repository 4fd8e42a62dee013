"""Asking git about a work tree."""

import subprocess
from pathlib import Path

from collectors.errors import UserError


class GitError(UserError):
    """git is missing, or refused."""


def git(folder: Path, *arguments: str) -> str:
    """Runs git, and gives what it printed less the last newline."""
    return git_bytes(folder, *arguments).decode(errors="surrogateescape").removesuffix("\n")


def git_bytes(folder: Path, *arguments: str) -> bytes:
    """Runs git, and gives exactly what it printed."""
    try:
        done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise GitError(f"cannot run git in {folder}: {error}") from error
    if done.returncode:
        raise GitError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
