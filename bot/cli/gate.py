import html
import os
from typing import Annotated

import typer

from bot.cli.printing.console import say
from bot.quarantine.entries import load_list
from bot.quarantine.gate import GateResult, run_gated
from bot.settings.load import load_settings, project_root
from bot.support.formatting import counted

app = typer.Typer()
OBJECTIONS_SHOWN = 50


@app.command(context_settings={"allow_interspersed_args": False})
def gate(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The test command.")],
    platform: Annotated[str | None, typer.Option(envvar="FLAKEWARDEN_PLATFORM", help="This machine's.")] = None,
) -> None:
    """Run a test command, and excuse only quarantined tests' known failures."""
    entries = load_list(load_settings())
    ruling = run_gated(command, entries, platform, project_root())
    for line in _lines(ruling):
        say("flakewarden gate: " + line.replace("\n", "\\n"))
    if (summary := os.environ.get("GITHUB_STEP_SUMMARY")) and ruling.excuses and not ruling.status:
        with open(summary, "a", encoding="utf-8", errors="replace") as file:
            file.write(_job_summary(ruling))
    raise typer.Exit(ruling.status)


def _lines(ruling: GateResult) -> list[str]:
    """The collectors read the PASSED lines."""
    lines = [f"PASSED {test}" for test in ruling.passed]
    for excuse in ruling.excuses:
        entry = excuse.entry
        lines.append(f"{'KNOWN' if ruling.status else 'EXCUSED'} {excuse.failure.test}")
        lines.append(f"  known failure: {entry.failure}" + (f", see {entry.issue}" if entry.issue else ""))
        if entry.retry and not ruling.status:
            lines.append("  it passed when it was run again")
    lines += [f"stays red: {objection}" for objection in ruling.objections[:OBJECTIONS_SHOWN]]
    return [*lines, _conclusion(ruling)]


def _conclusion(ruling: GateResult) -> str:
    if ruling.status:
        return f"red, for {counted(len(ruling.objections), 'reason')}; nothing excused"
    return f"green; {counted(len(ruling.excuses), 'known failure')} excused"


def _job_summary(ruling: GateResult) -> str:
    """As one block of HTML, inside which Markdown does nothing."""
    cells = ((one.failure.test, one.entry.failure, one.entry.issue or "") for one in ruling.excuses)
    rows = ("".join(f"<td><code>{html.escape(' '.join(cell.split()))}</code></td>" for cell in row) for row in cells)
    head = "<th>Quarantined test</th><th>Known failure</th><th>Issue</th>"
    table = "".join(f"<tr>{row}</tr>" for row in (head, *rows))
    return f"\n### flakewarden gate: {_conclusion(ruling)}\n\n<table>{table}</table>\n\n"
