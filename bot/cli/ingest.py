"""`flakewarden ingest`: logs, JUnit files and links, into the history."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_json, progress, say, warn, warn_of_passed_over
from bot.collect.ingest import IngestSummary, group_by_job, overlay
from bot.collect.ingest import ingest as ingest_jobs
from bot.support.formatting import counted
from collectors.errors import UserError
from collectors.sources.local.dates import parse_time
from collectors.sources.local.files import LogFile, expand, is_link
from collectors.sources.local.manifest import Facts, read_manifest

app = typer.Typer()

MAX_PROBLEMS_SHOWN = 20


@app.command()
def ingest(
    paths: Annotated[list[str] | None, typer.Argument(help="Files, folders, archives, or links to CI jobs.")] = None,
    manifest: Annotated[Path | None, typer.Option(help="JSON Lines: a file and its facts on each line.")] = None,
    commit: Annotated[str | None, typer.Option(help="The commit that was tested.")] = None,
    branch: Annotated[str | None, typer.Option(help="The branch that was tested. Default: the default branch.")] = None,
    platform: Annotated[str | None, typer.Option(help="Where it ran. Default: the job's name, less its shard.")] = None,
    run: Annotated[str | None, typer.Option(help="The CI run. With it, the files are one job's.")] = None,
    attempt: Annotated[int | None, typer.Option(min=1, max=10**9, help="The attempt of the run. Default: 1.")] = None,
    job: Annotated[str | None, typer.Option(help="The job's name, with any shard number.")] = None,
    time: Annotated[str | None, typer.Option(help="When it ran. Default: as the file says, or its own time.")] = None,
    pr: Annotated[int | None, typer.Option(min=1, max=10**9, help="The pull request's number.")] = None,
    fork: Annotated[bool, typer.Option("--fork", help="The run was a fork's, and is not trusted.")] = False,
    url: Annotated[str | None, typer.Option(help="A link to the log.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add logs and JUnit files to the history."""
    if not paths and not manifest:
        raise UserError("name files, folders, archives or links to ingest, or give --manifest")
    when = parse_time(time) if time else None
    given = Facts(
        commit=commit,
        branch=branch,
        platform=platform,
        run=run,
        attempt=attempt,
        job=job,
        time=when,
        pr=pr,
        fork=fork,
        url=url,
    )
    links = [path for path in paths or () if is_link(path)]
    local_paths = [Path(path) for path in paths or () if not is_link(path)]
    files = _files_with_facts(local_paths, manifest, given)
    if not files and not links:
        raise UserError("found no files to read there")
    with progress("Reading", len(files) + len(links)) as advance:
        summary = ingest_jobs(group_by_job(files), links, given, advance)
    _warn_of_problems(summary)
    if summary.nothing_was_readable:
        raise UserError("nothing could be read")
    if as_json:
        print_json(_document(summary))
    else:
        say(_describe(summary))


def _files_with_facts(paths: list[Path], manifest: Path | None, given: Facts) -> list[tuple[LogFile, Facts]]:
    named = [(path, given) for path in paths]
    if manifest:
        named += [(path, overlay(given, facts)) for path, facts in read_manifest(manifest)]
    files = []
    passed_over: list[str] = []
    for path, facts in named:
        files += [(file, facts) for file in expand([path], passed_over.append)]
    warn_of_passed_over(passed_over)
    return files


def _warn_of_problems(summary: IngestSummary) -> None:
    for name, problem in summary.problems[:MAX_PROBLEMS_SHOWN]:
        warn(f"{name}: {problem.detail}")
    if len(summary.problems) > MAX_PROBLEMS_SHOWN:
        warn(f"... and {len(summary.problems) - MAX_PROBLEMS_SHOWN:,} more: the report lists them all.")
    unordered = sum(count for count in summary.loose_times.values() if count > 1)
    if unordered:
        warn(
            f"{unordered:,} files have the same time as another, and are taken in the order of their names. "
            "If their jobs ran in another order, give each its time in a manifest."
        )
    if summary.in_the_future:
        warn(f"Set aside for a date in the future: {counted(summary.in_the_future, 'job')}. Give --time.")


def _document(summary: IngestSummary) -> dict[str, object]:
    problems = [{"file": name, "flaw": problem.flaw, "detail": problem.detail} for name, problem in summary.problems]
    return {
        "jobs": summary.jobs,
        "files": summary.files,
        "new_files": summary.new_files,
        "passed": summary.passed,
        "failed": summary.failed,
        "skipped": summary.skipped,
        "problems": problems,
    }


def _describe(summary: IngestSummary) -> str:
    text = (
        f"Read {counted(summary.files, 'file')} of {counted(summary.jobs, 'job')}: {summary.passed:,} passed, "
        f"{summary.failed:,} failed, {summary.skipped:,} skipped."
    )
    if known := summary.files - summary.new_files:
        text += f" The history already had {known:,} of the files."
    return text
