"""`flakewarden report`: the web report, as a folder of files."""

from typing import Annotated

import typer

from bot.cli.options import REPORT_FOLDER, ReportFolderOption
from bot.cli.printing.console import JsonFlag, print_json, progress, say
from bot.history.store import open_history
from bot.report.write import write_report
from bot.settings.load import load_settings

app = typer.Typer()


@app.command()
def report(
    out: ReportFolderOption = REPORT_FOLDER,
    scan: Annotated[bool, typer.Option("--scan/--no-scan", help="Read the skips in the project's source.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Write the web report: a static site that works offline."""
    settings = load_settings()
    with open_history() as history, progress("Writing pages") as advance:
        index = write_report(history, settings, out, scan=scan, on_file=lambda: advance(1))
    if as_json:
        print_json({"index": index.resolve()})
    else:
        say(f"The report is at {index.resolve().as_uri()}")
