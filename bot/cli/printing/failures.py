"""A failure's excerpt, as `show` prints it."""

from bot.cli.printing.console import say
from collectors.records import Signature

EXCERPT_LINES, LINES_BEFORE = 20, 4


def print_excerpt(signature: Signature, excerpt: str) -> None:
    for line in _around(signature.message, (excerpt or signature.message).splitlines()):
        say(f"    | {line}")


def _around(message: str, lines: list[str]) -> list[str]:
    """The end of a traceback, unless pytest's `--showlocals` has pushed the message out of that."""
    said = [number for number, line in enumerate(lines) if message and message in line]
    start = max(0, min([len(lines) - EXCERPT_LINES, *(number - LINES_BEFORE for number in said[-1:])]))
    return lines[start : start + EXCERPT_LINES]
