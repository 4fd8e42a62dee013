"""What the environment says of this machine, and how much of it the tests that we run may see."""

import os
import re
from collections.abc import Sequence

_TOKENS = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_APP_PRIVATE_KEY",
    "JENKINS_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
)
_SECRET = re.compile(
    r"(?:^|_)(?:TOKEN|SECRETS?|PASSWORD|PASSWD|CREDENTIALS?|PAT|PSW|WEBHOOK|(?:API|ACCESS|PRIVATE)_?KEY)(?:_|$)"
    r"|^(?:GITHUB_APP_|JENKINS_USER$)",
    re.IGNORECASE,
)


def named_platform(given: str | None = None) -> str | None:
    """This machine's platform, if an option or the environment says which it is."""
    return given or os.environ.get("FLAKEWARDEN_PLATFORM") or None


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a container may allow fewer cores than the machine has
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_own_secret(name: str) -> bool:
    """Whether a variable holds a token that flakewarden uses, or may hold a password of its own."""
    if name == "FLAKEWARDEN_PLATFORM":
        return False
    return name in _TOKENS or name.startswith("FLAKEWARDEN_")


def without_tokens() -> dict[str, str]:
    """Gives the environment less flakewarden's own secrets."""
    return {name: value for name, value in os.environ.items() if not is_own_secret(name)}


def without_secrets(keep: Sequence[str]) -> dict[str, str]:
    """Gives the environment less all that looks like a secret. `keep` names exceptions, but never our own tokens."""
    return {name: value for name, value in without_tokens().items() if name in keep or not _SECRET.search(name)}
