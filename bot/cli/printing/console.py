"""How every command prints, with secrets masked. Rich is imported late, so that `--json` never pays for it."""

import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from bot.support.formatting import printable
from bot.support.strict_json import plain, to_json
from collectors.masking.records import masked_document
from collectors.masking.text import mask_name

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of text.")]

MAX_NAMES_SHOWN = 5
MAX_PADDED_WIDTH = 100  # a longer cell pushes only its own row out of line
_QUIET_SECONDS = 30  # CI systems stop a job that stays silent for long


def say(text: str = "") -> None:
    print(printable(mask_name(text)))


def say_patch(text: str) -> None:
    """Prints a diff of the user's own files, which would not apply once masked."""
    print(printable(text.replace("\r\n", "\n")))


def say_indented(text: str) -> None:
    """Prints a text wrapped for a terminal, and on one line for a pipe."""
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - 5, 40)
        text = "\n    ".join(textwrap.wrap(text, width, break_on_hyphens=False))
    say(f"    {text}")


def warn(text: str) -> None:
    print(printable(mask_name(text)), file=sys.stderr)


def warn_of_passed_over(names: Sequence[str]) -> None:
    if not names:
        return
    listed = ", ".join(names[:MAX_NAMES_SHOWN])
    if len(names) > MAX_NAMES_SHOWN:
        listed += f" and {len(names) - MAX_NAMES_SHOWN:,} more"
    warn(f"Not read, being hidden or no log by its suffix: {listed}. A file that you name itself is always read.")


def print_json(document: object) -> None:
    """Prints a document with its secrets masked, but for those in a patch, which must still apply."""
    shown = plain(document)
    patch = {"diff": shown["diff"]} if "diff" in shown else {}
    print_masked_json(masked_document(shown) | patch)


def print_masked_json(document: object) -> None:
    """Prints a document that is known to hold no secret. Masking a very large one again would be slow."""
    print(to_json(document))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    print("\n".join(table_lines(columns, masked_document(cells))))


def table_lines(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Aligns the columns. They are never cut or wrapped, so that a name can be copied and the output searched."""
    lines = [list(columns)]
    for row in rows:
        lines.append([printable(str(cell)).replace("\n", "\\n") for cell in row])
    widths = [min(max(map(len, column)), MAX_PADDED_WIDTH) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def exit_on_problems(problems: list[str]) -> None:
    for problem in problems:
        warn(f"flakewarden: {problem}")
    if problems:
        raise typer.Exit(2)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Yields the function that advances it by some steps."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    with _bar(what, total) as update:
        yield lambda steps: update(advance=steps)


@contextmanager
def long_progress(
    what: str, unit: str = "runs", quiet_seconds: float = _QUIET_SECONDS
) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and elsewhere a line now and then. Yields the function to tell of steps done and due."""
    if sys.stderr.isatty():
        with _bar(what, None) as update:
            yield lambda done, total: update(completed=done, total=total)
        return
    last = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= quiet_seconds:
            last = time.monotonic()
            warn(f"{what}: {done:,} of {total:,} {unit}")

    yield tell


@contextmanager
def _bar(what: str, total: int | None) -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.update, bar.add_task(escape(what), total=total))
