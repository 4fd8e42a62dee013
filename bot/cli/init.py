"""`flakewarden init`: the settings file, and the CI files that run the bot."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_json, say
from bot.onboarding.init import pin, plan_files
from bot.settings.collect import check_job_url
from bot.settings.files import FILE_NAME, has_settings, project_root
from bot.settings.load import load_settings
from bot.sourcecode.text import write_atomically
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def init(
    source: Annotated[str | None, typer.Option(metavar="GIT_URL", help="Where CI installs flakewarden from.")] = None,
    revision: Annotated[str | None, typer.Option(help="Its tag, branch or commit, to pin. [default: HEAD]")] = None,
    jenkins: Annotated[
        list[str] | None, typer.Option(metavar="JOB_URL", help="Set up for Jenkins. Repeatable.")
    ] = None,
    pages: Annotated[bool, typer.Option("--pages", help="Publish the report on GitHub Pages.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace CI files that exist. Never the settings.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a settings file, and the CI files that run the bot."""
    root = project_root()
    try:
        jobs = [check_job_url(url) for url in jenkins or ()]
    except ValueError as error:
        raise UserError(f"--jenkins: {error}") from error
    pinned = pin(source, revision, root)
    files = plan_files(root, load_settings(), pinned, jobs, pages)
    kept = [name for name in files if _must_keep(root, name, force)]
    written = [name for name in files if name not in kept]
    for name in written:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(root / name, files[name].encode())
    if as_json:
        print_json({"written": written, "kept": kept, "pinned": pinned})
        return
    for name in files:
        if name in written:
            say(f"Wrote {name}")
        elif name == FILE_NAME:
            say("Kept your settings")
        else:
            say(f"Kept your {name}")
    say("\nNext: set your token, then run `flakewarden doctor`, `flakewarden collect` and `flakewarden act --replay`.")
    if pinned:
        say(f"The CI files install {pinned.source} at {pinned.revision[:10]}.")
        say('Fill in their parts that are marked "Yours", and commit them.')
    else:
        say("For the CI files that run the bot: flakewarden init --source GIT_URL_OF_FLAKEWARDEN")


def _must_keep(root: Path, name: str, force: bool) -> bool:
    if name == FILE_NAME:
        return has_settings(root)  # they may be in pyproject.toml, and even --force leaves them
    return (root / name).exists() and not force
