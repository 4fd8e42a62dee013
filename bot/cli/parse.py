"""`flakewarden parse`: what one log says."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_masked_json, say, warn_of_passed_over
from bot.cli.printing.parsed_file import describe, document
from collectors.errors import UserError
from collectors.logs.unread import failed_job, has_unexplained_end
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
    parsed_files = [with_masked_names(parsed) for parsed in _read(file)]
    if not parsed_files:
        raise UserError(f"{file} holds no logs. Give a log, a JUnit file or an archive of them.")
    if all(_why_unreadable(parsed) for parsed in parsed_files):
        raise UserError(f"{parsed_files[0].name}: {_why_unreadable(parsed_files[0])}")
    if has_unexplained_end(parsed_files):
        parsed_files = [_with_unexplained_end(parsed) for parsed in parsed_files]
    if as_json:
        print_masked_json(document(parsed_files))
        return
    for parsed in parsed_files:
        for line in describe(parsed, everything):
            say(line)


def _read(file: str) -> list[ParsedFile]:
    """Each kind of input imports only what it needs, since `parse` runs inside users' CI jobs."""
    if file == "-":
        from collectors.reading import read_report

        return [read_report(sys.stdin.buffer, "standard input")]
    from collectors.sources.local.files import expand, is_link, read_file

    if is_link(file):
        from collectors.sources.links import read_link

        return [parsed for _job, parsed_files in read_link(file) for parsed in parsed_files]
    passed_over: list[str] = []
    parsed_files = [read_file(log) for log in expand([file], passed_over.append)]
    warn_of_passed_over(passed_over)
    return parsed_files


def _with_unexplained_end(parsed: ParsedFile) -> ParsedFile:
    if parsed.job_failed and not parsed.problems:
        return replace(parsed, problems=(failed_job(),))
    return parsed


def _why_unreadable(parsed: ParsedFile) -> str | None:
    if parsed.passed or parsed.skipped or parsed.results:
        return None
    for problem in parsed.problems:
        if problem.flaw is Flaw.UNREADABLE:
            return problem.detail
    return None
