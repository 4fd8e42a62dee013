"""`flakewarden parse`: what one log says."""

import sys
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_masked_json, say, warn_of_passed_over
from bot.cli.printing.parsed_file import describe, document
from collectors.errors import UserError
from collectors.masking.records import with_masked_names
from collectors.records import Flaw, ParsedFile

app = typer.Typer()


@app.command()
def parse(
    file: Annotated[
        str, typer.Argument(help="A log, JUnit XML or an archive of them; a job's URL; - for standard input.")
    ],
    everything: Annotated[bool, typer.Option("--all", help="List passed and skipped tests too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what a log or JUnit file says. Nothing is stored."""
    reports = [with_masked_names(report) for report in _read(file)]
    if not reports:
        raise UserError(f"{file} holds no logs. Give a log, a JUnit file or an archive of them.")
    if all(_unreadable(report) for report in reports):
        raise UserError(f"{reports[0].name}: {_unreadable(reports[0])}")
    if as_json:
        print_masked_json(document(reports))
        return
    for report in reports:
        for line in describe(report, everything):
            say(line)


def _read(file: str) -> list[ParsedFile]:
    if file == "-":
        from collectors.reading import read_report

        return [read_report(sys.stdin.buffer, "standard input")]
    from collectors.sources.local.files import expand, is_link, read_file

    if is_link(file):
        from collectors.sources.links import read_link  # it brings in requests

        return [report for _, reports in read_link(file) for report in reports]
    passed_over: list[str] = []
    reports = [read_file(log) for log in expand([file], passed_over.append)]
    warn_of_passed_over(passed_over)
    return reports


def _unreadable(report: ParsedFile) -> str | None:
    if report.passed or report.skipped or report.results:
        return None
    return next((problem.detail for problem in report.problems if problem.flaw is Flaw.UNREADABLE), None)
