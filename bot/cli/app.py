"""Builds the command line, and turns expected errors into messages."""

import gc
import io
import os
import sys
from importlib import import_module

import typer

from collectors.errors import UserError
from collectors.masking.text import is_masked, mask_name

# Each is a module in this package with an `app`. Only the one that is called gets imported, because `parse` and `gate`
# run inside users' CI jobs and must start quickly.
COMMANDS = (
    "demo",
    "parse",
    "ingest",
    "collect",
    "status",
    "show",
    "report",
    "stress",
    "fix",
    "verify",
    "audit",
    "skips",
    "quarantine",
    "gate",
    "act",
    "run",
    "trial",
    "review",
    "serve",
    "history",
    "init",
    "doctor",
)
_FIND_TESTS_IN_THE_SOURCE = ("stress", "fix", "verify", "audit", "skips")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("flakewarden", version("flakewarden"))
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Find flaky tests in CI logs, and see each one through to its fix."""


def build_app(command: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    needed = [command] if command in COMMANDS else COMMANDS
    for name in needed:
        app.add_typer(import_module(f"bot.cli.{name}").app)
    return app


def main() -> None:
    """The one error boundary: expected errors get a message, and only our own bugs a traceback."""
    # A history is millions of objects with no cycles, which the default scans over and over.
    gc.set_threshold(100_000, 50)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a test's name may not fit the locale's encoding
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:  # while the command is still being imported; later, Typer does the same
        sys.exit(130)
    except (UserError, OSError, MemoryError) as error:
        print(f"flakewarden: {mask_name(str(error)) or 'it ran out of memory'}", file=sys.stderr)
        sys.exit(2)


def _run(arguments: list[str]) -> None:
    command = arguments[0] if arguments else ""
    try:
        if command in _FIND_TESTS_IN_THE_SOURCE:
            _refuse_masked_ids(arguments)
        build_app(command)(prog_name="flakewarden")
    finally:
        _flush_output()
        gc.freeze()  # or the interpreter's last act is to scan every module for cycles


def _refuse_masked_ids(arguments: list[str]) -> None:
    masked = [argument for argument in arguments if "::" in argument and is_masked(argument)]
    if masked:
        raise UserError(
            f"{masked[0]} has a secret masked in it, so no test runner knows it by that name. Give the id as the "
            "runner prints it, or leave out the parameters to take all the cases of its function"
        )


def _flush_output() -> None:
    """Left to the interpreter's end, a closed pipe or a full disk would print a traceback and change the status."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
