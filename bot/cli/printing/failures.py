"""A failure's excerpt, as `show` prints it."""

from bot.cli.printing.console import say
from collectors.records import Signature

EXCERPT_LINES = 20
LINES_BEFORE = 4  # the message


def print_excerpt(signature: Signature, excerpt: str) -> None:
    for line in _around(signature.message, (excerpt or signature.message).splitlines()):
        say(f"    | {line}")


def _around(message: str, lines: list[str]) -> list[str]:
    """Gives the end of a traceback, unless pytest's `--showlocals` has pushed the message out of that."""
    start = len(lines) - EXCERPT_LINES
    with_message = [number for number, line in enumerate(lines) if message and message in line]
    if with_message:
        start = min(start, with_message[-1] - LINES_BEFORE)
    start = max(start, 0)
    return lines[start : start + EXCERPT_LINES]
