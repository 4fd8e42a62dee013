"""The options that several commands have."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from collectors.errors import UserError

MAX_RUNS = 1_000_000
REPORT_FOLDER = Path("flakewarden-report")

_NEEDS_A_SHELL = re.compile(r"[|&;<>$`\n]|^\s*\w+=")


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UserError(f"--command: {error}. Quote it as you would in a shell") from error


def split_command(text: str) -> list[str]:
    """Turns the value of --command into words. It goes through a shell only if it must, since that hides crashes."""
    words = words_of(text)
    if not words:
        raise UserError('--command is empty. Give a program and its arguments: --command "./build/tests --seed={seed}"')
    if _NEEDS_A_SHELL.search(text):
        return ["sh", "-c", text]
    return words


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
LoosenedPlatformOption = Annotated[
    str | None,
    typer.Option("--platform", help="This machine's platform: with a condition in the settings, only it is loosened."),
]
GitHubOption = Annotated[str | None, typer.Option("--github", metavar="OWNER/NAME", help="A repository's Actions.")]
JenkinsOption = Annotated[
    list[str] | None, typer.Option("--jenkins", metavar="JOB_URL", help="A Jenkins job or folder. Can be repeated.")
]
ApplyFlag = Annotated[bool, typer.Option("--apply", help="Carry the actions out. Without it, nothing is written.")]
ReportFolderOption = Annotated[Path, typer.Option("--out", help="The report's folder. Other files in it are kept.")]
