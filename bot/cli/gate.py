"""`flakewarden gate`: runs a test command, and excuses only quarantined tests' known failures."""

import html
import os
from typing import Annotated

import typer

from bot.cli.printing.console import say
from bot.quarantine.entries import load_list
from bot.quarantine.gate import GateResult, run_gated
from bot.settings.files import project_root
from bot.settings.load import load_settings
from bot.support.formatting import counted

app = typer.Typer()

MAX_OBJECTIONS_SHOWN = 50


@app.command(context_settings={"allow_interspersed_args": False})
def gate(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The test command.")],
    platform: Annotated[
        str | None, typer.Option(envvar="FLAKEWARDEN_PLATFORM", help="This machine's platform.")
    ] = None,
) -> None:
    """Run a test command, and excuse only quarantined tests' known failures."""
    entries = load_list(load_settings())
    result = run_gated(command, entries, platform, project_root())
    for line in _lines(result):
        say("flakewarden gate: " + line.replace("\n", "\\n"))
    summary_path = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary_path and result.is_green and result.excuses:
        with open(summary_path, "a", encoding="utf-8", errors="replace") as file:
            file.write(_job_summary(result))
    raise typer.Exit(result.status)


def _lines(result: GateResult) -> list[str]:
    """The collectors read these lines back from CI's logs, so their first words are a format."""
    lines = [f"PASSED {test}" for test in result.passed]
    word = "EXCUSED" if result.is_green else "KNOWN"
    for excuse in result.excuses:
        entry = excuse.entry
        reference = f", see {entry.issue}" if entry.issue else ""
        lines.append(f"{word} {excuse.failure.test}")
        lines.append(f"  known failure: {entry.failure}{reference}")
        if entry.retry and result.is_green:
            lines.append("  it passed when it was run again")
    lines += [f"stays red: {objection}" for objection in result.objections[:MAX_OBJECTIONS_SHOWN]]
    return [*lines, _conclusion(result)]


def _conclusion(result: GateResult) -> str:
    if result.is_green:
        return f"green; {counted(len(result.excuses), 'known failure')} excused"
    return f"red, for {counted(len(result.objections), 'reason')}; nothing excused"


def _job_summary(result: GateResult) -> str:
    """Lists the excused tests as one block of HTML, inside which Markdown does nothing."""
    table = "<tr><th>Quarantined test</th><th>Known failure</th><th>Issue</th></tr>"
    for excuse in result.excuses:
        texts = (excuse.failure.test, excuse.entry.failure, excuse.entry.issue or "")
        table += "<tr>" + "".join(map(_cell, texts)) + "</tr>"
    return f"\n### flakewarden gate: {_conclusion(result)}\n\n<table>{table}</table>\n\n"


def _cell(text: str) -> str:
    on_one_line = " ".join(text.split())
    return f"<td><code>{html.escape(on_one_line)}</code></td>"
