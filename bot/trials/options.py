"""The options that every command with a local trial has."""

from typing import Annotated

import typer

MAX_RUNS = 1_000_000


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1e9:
        raise typer.BadParameter("give a number of seconds above 0")
    return value


PythonOption = Annotated[
    str | None,
    typer.Option("--python", metavar="PATH", help="The tests' interpreter. Default: the active or .venv one."),
]
RunsOption = Annotated[int, typer.Option("--runs", "-n", min=1, max=MAX_RUNS, help="Runs of each test.")]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", "-j", min=1, max=1024, help="Processes at once. Default: one for each core.")
]
TimeoutOption = Annotated[
    float | None,
    typer.Option("--timeout", metavar="SECONDS", callback=_seconds, help="A run that takes longer has hung."),
]
BudgetOption = Annotated[
    float | None, typer.Option("--budget", metavar="SECONDS", callback=_seconds, help="Stop after this long.")
]
PlatformOption = Annotated[
    str | None, typer.Option("--platform", help="This machine's platform. Default: FLAKEWARDEN_PLATFORM, or local.")
]
