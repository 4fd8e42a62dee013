"""Which of a build's checkouts is the project's. Each shared library adds one too."""

import re
from collections.abc import Sequence
from typing import Any

from collectors.sources.source import narrow

ACTION_FIELDS = (
    "actions[remoteUrls,lastBuiltRevision[SHA1,branch[name]],revision[hash,pullHash],parameters[name,value]]"
)
_LIBRARY = re.compile(r"jenkins|pipeline|shared|librar|(?<![a-z])libs?(?![a-z])")


def revision(actions: Sequence[Any], field: str) -> str | None:
    """What a multibranch project set out to build: a branch's `hash`, or a pull request's `pullHash`."""
    return next((str(found) for action in actions if (found := (action.get("revision") or {}).get(field))), None)


def parameter(actions: Sequence[Any], name: str) -> str | None:
    given = (each for action in actions for each in action.get("parameters", ()) if each.get("name") == name)
    return next((str(each.get("value")) for each in given), None)


def own_checkout(
    actions: Sequence[Any], repository: str | None, job_names: Sequence[str], branch: str | None
) -> tuple[str | None, str | None]:
    """Its commit and branch. Where several fit equally well, the commit is unknown: a guess would fake a flake."""
    names = {name.lower() for name in job_names}
    words = {word for name in names for word in re.split(r"[\W_]+", name)}
    checkouts = narrow(
        [action for action in actions if (action.get("lastBuiltRevision") or {}).get("SHA1")],
        lambda checkout: bool(repository) and f"/{_remote(checkout)}".endswith(f"/{repository}".lower()),
        lambda checkout: _name(checkout) in names,
        lambda checkout: not _LIBRARY.search(_name(checkout)),
        lambda checkout: _name(checkout) in words,
        lambda checkout: branch is not None and _branch(checkout) == branch,
    )
    commits = {str(checkout["lastBuiltRevision"]["SHA1"]) for checkout in checkouts}
    branches = {_branch(checkout) for checkout in checkouts}
    return commits.pop() if len(commits) == 1 else None, branches.pop() if len(branches) == 1 else None


def _remote(checkout: Any) -> str:
    url = str(next(iter(checkout.get("remoteUrls") or ()), ""))
    return url.lower().replace(":", "/").rstrip("/").removesuffix(".git")


def _name(checkout: Any) -> str:
    return _remote(checkout).rpartition("/")[2]


def _branch(checkout: Any) -> str | None:
    name = next((branch.get("name") for branch in checkout["lastBuiltRevision"].get("branch") or ()), None)
    return re.sub(r"^(?:refs/heads/|refs/remotes/[^/]+/|(?:remotes/)?origin\d*/)", "", name) if name else None
