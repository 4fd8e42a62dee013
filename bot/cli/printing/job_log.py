"""The log and the summary of a job on GitHub Actions. Both show text from tests and logs, which must stay text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.cli.printing import console
from bot.settings.load import load_settings
from bot.support.formatting import cut_middle
from collectors.errors import UserError
from collectors.masking.text import mask_name

# The runner takes `::name::` for a command at the start of a line, after any blanks, and `##[name]` anywhere.
_START_OF_A_COMMAND = re.compile(r"^[^!-~\n]*+:(?=:)|##(?=\[)", re.MULTILINE)
_MAX_ERROR = 3000  # characters in the summary


def has_summary() -> bool:
    return bool(os.environ.get("GITHUB_STEP_SUMMARY"))


def without_commands(text: str) -> str:
    """On Actions, puts a space into whatever the runner would take for a workflow command."""
    if not os.environ.get("GITHUB_ACTIONS") and not has_summary():
        return text
    return _START_OF_A_COMMAND.sub(r"\g<0> ", text)


def say(text: str = "") -> None:
    console.say(without_commands(text))


def warn(text: str) -> None:
    console.warn(without_commands(text))


def exit_on_problems(problems: list[str]) -> None:
    console.exit_on_problems([without_commands(problem) for problem in problems])


def add_to_summary(template: str, /, **values: object) -> None:
    """Adds a template of `templates/github/` to the job's summary. A summary that cannot be written fails nothing."""
    if not has_summary():
        return
    from bot.policy.wording import Wording  # slow to import, and only a job needs it

    try:
        text = Wording(_template_overrides()).render(template, **values)
        with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
            summary.write(f"{text}\n\n")
    except (UserError, OSError) as error:
        warn(f"The job's summary was not written: {error}")


@contextmanager
def errors_in_summary(command: str) -> Iterator[None]:
    """Puts an error that ends the command into the job's summary too."""
    try:
        yield
    except (UserError, OSError) as error:
        add_to_summary("summary-error.md", command=command, error=cut_middle(mask_name(str(error)), _MAX_ERROR))
        if isinstance(error, OSError):
            raise
        raise UserError(without_commands(str(error))) from error


def _template_overrides() -> Path | None:
    try:
        return load_settings().template_overrides
    except UserError:  # wrong settings may be the very error that the summary is to show
        return None
