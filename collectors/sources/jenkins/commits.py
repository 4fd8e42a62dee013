"""Reads a build's `actions`: its parameters, and which of its checkouts is the project's.

Each shared library adds a checkout too.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from collectors.sources.http import JsonObject
from collectors.sources.ranking import narrow

ACTION_FIELDS = (
    "actions[remoteUrls,lastBuiltRevision[SHA1,branch[name]],revision[hash,pullHash],parameters[name,value]]"
)
_LIBRARY_NAME = re.compile(r"jenkins|pipeline|shared|librar|(?<![a-z])libs?(?![a-z])")
_REF_PREFIX = re.compile(r"^(?:refs/heads/|refs/remotes/[^/]+/|(?:remotes/)?origin\d*/)")


class BuildCheckout(NamedTuple):
    commit: str | None
    branch: str | None


def actions_of(item: JsonObject) -> list[JsonObject]:
    """Gives the actions of a build or a queue item, less those that Jenkins lists as empty or null."""
    return [action for action in item.get("actions") or () if action]


def revision(actions: Sequence[JsonObject], field: str) -> str | None:
    """Gives what a multibranch project set out to build: a branch's `hash`, or a pull request's `pullHash`."""
    for action in actions:
        if commit := (action.get("revision") or {}).get(field):
            return str(commit)
    return None


def parameter(actions: Sequence[JsonObject], name: str) -> str | None:
    for action in actions:
        for given in action.get("parameters", ()):
            if given.get("name") == name:
                return str(given.get("value"))
    return None


def own_checkout(
    actions: Sequence[JsonObject], repository: str | None, job_names: Sequence[str], branch: str | None
) -> BuildCheckout:
    """Finds the project's checkout. Where several fit as well, the commit is unknown: a guess would fake a flake."""
    names = {name.lower() for name in job_names}
    words = {word for name in names for word in re.split(r"[\W_]+", name)}
    likeliest = narrow(
        [action for action in actions if (action.get("lastBuiltRevision") or {}).get("SHA1")],
        lambda checkout: _is_of_repository(checkout, repository),
        lambda checkout: _repository_name(checkout) in names,
        lambda checkout: not _LIBRARY_NAME.search(_repository_name(checkout)),
        lambda checkout: _repository_name(checkout) in words,
        lambda checkout: branch is not None and _branch(checkout) == branch,
    )
    return BuildCheckout(
        commit=_only({str(checkout["lastBuiltRevision"]["SHA1"]) for checkout in likeliest}),
        branch=_only({_branch(checkout) for checkout in likeliest}),
    )


def _only(values: set[str | None]) -> str | None:
    return values.pop() if len(values) == 1 else None


def _is_of_repository(checkout: JsonObject, repository: str | None) -> bool:
    if not repository:
        return False
    return f"/{_remote_path(checkout)}".endswith(f"/{repository.lower()}")


def _remote_path(checkout: JsonObject) -> str:
    """Gives the checkout's remote with slashes between all its parts, whether it is a URL or `git@host:path`."""
    urls = checkout.get("remoteUrls") or [""]
    return str(urls[0]).lower().replace(":", "/").rstrip("/").removesuffix(".git")


def _repository_name(checkout: JsonObject) -> str:
    return _remote_path(checkout).rpartition("/")[2]


def _branch(checkout: JsonObject) -> str | None:
    branches = checkout["lastBuiltRevision"].get("branch")
    name = branches[0].get("name") if branches else None
    return _REF_PREFIX.sub("", name) if name else None
