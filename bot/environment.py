"""The environment for the tests that we run."""

import os

SECRET_VARIABLES = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_APP_PRIVATE_KEY",
    "JENKINS_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
)


def without_tokens() -> dict[str, str]:
    """Ours, less the tokens. Of flakewarden's own variables only the platform stays: the others can hold passwords."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in SECRET_VARIABLES and (name == "FLAKEWARDEN_PLATFORM" or not name.startswith("FLAKEWARDEN_"))
    }
