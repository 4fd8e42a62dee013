"""The commands that try a skip and remove it, quoted for a POSIX shell. They work anywhere in the checkout."""

import shlex
from collections.abc import Sequence

from bot.skips.cleanup.evidence import PastTrial
from bot.skips.cleanup.outlook import Prospect
from bot.skips.model import Idiom, Skip, Stance
from bot.skips.trial.progress import SkipDecision


def trial_command(skip: Skip, prospect: Prospect, trials: Sequence[PastTrial]) -> str | None:
    """Gives None for a skip that `skips trial` passes over, or that needs no further trial."""
    if not skip.editable or skip.stance is Stance.CAPABILITY:
        return None
    if prospect.outlook.is_ready:
        return None
    # Runs add up under the name that their platform was given, so that name is kept.
    unfinished = [trial.platform for trial in trials if trial.decision is not SkipDecision.REMOVE]
    platform = unfinished[0] if unfinished else skip.platform
    return _command("trial", skip, _option("--platform", platform))


def remove_command(skip: Skip, prospect: Prospect, trials: Sequence[PastTrial]) -> str | None:
    """The command changes the file only if trials have shown that it may. Otherwise it prints the diff."""
    if not skip.editable:
        return None
    options = []
    if prospect.outlook.is_ready:
        # The checkout in which it is pasted may have no history, so the command itself says what was tried.
        for code in sorted({code for trial in trials for code in trial.tried_code}):
            options += _option("--tried", code)
    for part in prospect.parts:
        options += _option("--test" if skip.idiom is Idiom.DECORATOR else "--type", part)
    if prospect.outlook.is_ready:
        options.append("--write")
    return _command("remove", skip, options)


def _option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def _command(name: str, skip: Skip, options: list[str]) -> str:
    key = skip.pinned_key
    if key.startswith("-"):
        key = f"./{key}"  # or it would be read as an option
    return shlex.join(["flakewarden", "skips", name, key, *options])
