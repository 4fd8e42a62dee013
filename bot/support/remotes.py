"""Which repository a git remote, or a pasted address, names."""

import re
from dataclasses import dataclass
from pathlib import Path

from bot.support.git import GitError, git

_REMOTE_NAMES = ("upstream", "origin")  # in a fork's clone, the project's own CI is at `upstream`
_ADDRESS = re.compile(
    r"""(?: \w+://[^/]+/          # https://github.com/
          | [^@/]+@[^:/]+:/?      # git@github.com:
          | [^/]+:                # an alias of ssh's or git's
        )
        (?P<repository>[\w.-]+/[\w.-]+?) (?:\.git)? (?:/(?P<page>.*))?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Remote:
    name: str
    repository: str  # OWNER/NAME


def project_remote(root: Path) -> Remote | None:
    """Finds the remote of a work tree that names the project's own repository."""
    for name in _REMOTE_NAMES:
        for address in _addresses(root, name):
            found = _ADDRESS.fullmatch(address)
            # A longer path, such as GitLab's group/subgroup/name, is no OWNER/NAME.
            if found and not found["page"]:
                return Remote(name, found["repository"])
    return None


def repository_on(host: str, root: Path) -> str | None:
    """Gives OWNER/NAME of the project's remote, if that is on this host."""
    remote = project_remote(root)
    if remote is None:
        return None
    on_that_host = re.compile(rf"(?:\w+://)?(?:[^@/]+@)?{re.escape(host)}[:/]", re.IGNORECASE)
    if any(on_that_host.match(address) for address in _addresses(root, remote.name)):
        return remote.repository
    return None


def repository_in(address: str) -> str | None:
    """Gives OWNER/NAME from the address of a repository, or of any of its pages."""
    found = _ADDRESS.fullmatch(address.strip())
    return found["repository"] if found else None


def _addresses(root: Path, remote: str) -> list[str]:
    """Gives a remote's address as it is written, and as git's `insteadOf` rewrites it."""
    try:
        return [git(root, "config", "--get", f"remote.{remote}.url"), git(root, "remote", "get-url", remote)]
    except GitError:
        return []
