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
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_own_secret(name: str) -> bool:
    """A token that flakewarden uses, or a variable of its own: all but the platform can hold passwords."""
    return name in _TOKENS or (name.startswith("FLAKEWARDEN_") and name != "FLAKEWARDEN_PLATFORM")


def without_tokens() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not is_own_secret(name)}


def without_secrets(keep: Sequence[str]) -> dict[str, str]:
    """Never our own tokens, and nobody else's unless the settings ask for them."""
    return {name: value for name, value in without_tokens().items() if name in keep or not _SECRET.search(name)}
