"""The commands that a page offers, to be pasted into a shell in the project's checkout."""

from typing import NamedTuple

from bot.report.filters import argument
from bot.verdicts.incidents.repeat_command import PROGRAM, command_to_repeat_failure, is_python
from bot.verdicts.model import Occurrence, State
from collectors.records import Kind


class Command(NamedTuple):
    purpose: str
    line: str
    remark: str = ""


def commands_for(failure: Occurrence, state: State, *, is_bug: bool) -> list[Command]:
    """Return the ways to look into a test's failure. There are none if its name is not safe to paste."""
    test = argument(failure.test)
    if test is None:
        return []
    repeat = command_to_repeat_failure(failure, state)
    if not is_python(failure.test, failure.signature.file):
        remark = f"It is no Python test, so put the command that runs it in place of {PROGRAM}."
        return [Command("Reproduce it", repeat, remark)]

    commands = [Command("Reproduce it", repeat)]
    if state in (State.FLAKY, State.SUSPECT) and not is_bug:
        purpose = "Measure its error" if failure.signature.kind is Kind.TOLERANCE else "Find its cause"
        commands.append(Command(purpose, f"flakewarden fix {test}"))
    return commands
