"""`flakewarden history`: export, import, restore, prune, remove and rename."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_json, say, warn
from bot.history.store import default_location, open_history
from bot.history.transfer import export_history, import_history
from bot.settings.load import load_settings
from bot.support.formatting import counted
from collectors.errors import UserError

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Export and import the history, or delete jobs from it.")
app.add_typer(group, name="history")

MAX_JOBS_SHOWN = 20
ExportFile = Annotated[Path, typer.Argument(help="A gzipped JSON Lines file, such as history.jsonl.gz.")]


def _print_count(what: str, jobs: int, as_json: bool) -> None:
    if as_json:
        print_json({"jobs": jobs})
    else:
        say(f"{what} {counted(jobs, 'job')}.")


@group.command()
def export(file: ExportFile, as_json: JsonFlag = False) -> None:
    """Write the whole history to a file."""
    where = default_location()
    if "://" not in where and not Path(where).exists():
        raise UserError(f"there is no history at {where} to export. Check FLAKEWARDEN_DB")
    with open_history(where) as history:
        if history.database.is_sqlite and file.resolve() == Path(history.database.name).resolve():
            raise UserError(f"{file} is the history itself: name another file")
        _print_count("Exported", export_history(history.database, file), as_json)


@group.command("import")
def import_(file: ExportFile, as_json: JsonFlag = False) -> None:
    """Fill an empty database from an export."""
    with open_history() as history:
        _print_count("Imported", import_history(history.database, file), as_json)


@group.command()
def restore(as_json: JsonFlag = False) -> None:
    """Fill an empty database from the artifact of the last cycle on GitHub Actions."""
    from bot.collect.restore import restore_history
    from bot.collect.sources import github_api  # only this one needs the network's libraries

    settings = load_settings()
    repository = settings.github_repository
    if not repository:
        raise UserError("name the repository in the settings or in GITHUB_REPOSITORY")
    with open_history() as history, closing(github_api(settings, repository)) as api:
        jobs = restore_history(history.database, api)
    if jobs is None:
        warn("No cycle has left a history yet, or it has expired. `collect` will build one from the logs.")
    _print_count("Restored", jobs or 0, as_json)


@group.command()
def prune(
    keep_days: Annotated[int | None, typer.Option(min=1, max=36500, help="[default: the keep_days setting]")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Delete the jobs that are so many days older than the newest."""
    keep_days = keep_days or load_settings().keep_days
    if not keep_days:
        raise UserError("give --keep-days, or set keep_days in the settings")
    with open_history() as history:
        _print_count("Deleted", history.prune(keep_days), as_json)


@group.command()
def remove(
    run: Annotated[str, typer.Argument(help="The job's run, its link, or its file as `ingest` was given it.")],
    platform: Annotated[str | None, typer.Option(help="Only the job on this platform.")] = None,
    job: Annotated[str | None, typer.Option(help="Only the job of this name.")] = None,
    attempt: Annotated[int | None, typer.Option(min=1, help="Only this attempt.")] = None,
    every_job: Annotated[bool, typer.Option("--all", help="Delete every job that fits, if several do.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete a job, such as one that was given a wrong date or commit."""
    with open_history() as history:
        found = history.find_jobs(run)
        if platform is not None:
            found = [stored for stored in found if stored.platform == platform]
        if job is not None:
            found = [stored for stored in found if stored.name == job]
        if attempt is not None:
            found = [stored for stored in found if stored.attempt == attempt]
        if not found:
            raise UserError(
                f"no job in the history fits {run}. `flakewarden show TEST --json` gives each failure's run"
            )
        if len(found) > 1 and not every_job:
            for stored in found[:MAX_JOBS_SHOWN]:
                name = stored.name or "(no name)"
                warn(f"run {stored.run}, attempt {stored.attempt}, platform {stored.platform}, job {name}")
            raise UserError(f"{len(found):,} jobs fit. Choose with --platform, --job or --attempt, or give --all")
        history.remove(found)
    _print_count("Deleted", len(found), as_json)


@group.command()
def rename(repository: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The new name.")]) -> None:
    """Bind the history to its repository's new name."""
    with open_history() as history:
        history.rename(repository)
    say(f"This is now the history of {repository}.")
