"""`flakewarden init`: the settings file, and the CI files that run the bot."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_json, say, warn
from bot.cli.refusals import find_refusal
from bot.onboarding.ci_files.applying import turned_on
from bot.onboarding.ci_files.mode import TURN_ON, switch_of
from bot.onboarding.ci_files.permissions import check_permissions
from bot.onboarding.ci_files.reading import CiFile, read_ci_files
from bot.onboarding.init import Pin, pin, plan_files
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
    apply: Annotated[
        bool, typer.Option("--apply", help="Edit the CI files so that the bot writes. Without it, it only watches.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace CI files that exist. Never the settings.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a settings file, and the CI files that run the bot."""
    root = project_root()
    try:
        jobs = [check_job_url(url) for url in jenkins or ()]
    except ValueError as error:
        raise UserError(f"--jenkins: {error}") from error
    before, faults = read_ci_files(root, load_settings())
    if apply and faults and not force:
        raise UserError(f"{faults[0].name}: {faults[0].detail}")

    pinned = None
    files: dict[str, str] = {}
    asks_for_files = bool(source or revision or jobs or pages or force)
    if not apply or not before or asks_for_files:  # --apply alone brings back no file that its owner has deleted
        pinned = pin(source, revision, root)
        files = plan_files(root, load_settings(), pinned, jobs, pages)
    if apply and not pinned and not any(file.is_from_init and switch_of(file) for file in before):
        raise UserError(
            "--apply edits only the CI files that `init` wrote, and none here runs the bot. In files of your own, add "
            "--apply and the permissions to write by hand. Or write them first: flakewarden init --source GIT_URL"
        )
    kept = [name for name in files if _must_keep(root, name, force)]
    written = [name for name in files if name not in kept]
    if apply:  # a doubt about a file that stays must stop it before anything is written
        turned_on([file for file in before if file.path not in written], find_refusal)
    for name in written:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(root / name, files[name].encode())
    edited = _turn_on(root) if apply else []

    after, _ = read_ci_files(root, load_settings())
    if _applies(before) and not _applies(after):
        warn("The files that were replaced let the bot write, and the new ones do not. To keep that, add --apply.")
    if unlisted := [job for job in jobs if job not in load_settings().collect.jenkins]:
        warn(f"Your settings do not name {', '.join(unlisted)}. Add that to the list `jenkins` under [collect].")
    if as_json:
        print_json({"written": written, "kept": kept, "edited": edited, "pinned": pinned, "applies": _applies(after)})
        return
    _print_files(list(files), written, edited)
    _print_next_steps(after, pinned if set(written) - {FILE_NAME} else None)


def _must_keep(root: Path, name: str, force: bool) -> bool:
    if name == FILE_NAME:
        return has_settings(root)  # they may be in pyproject.toml, and even --force leaves them
    return (root / name).exists() and not force


def _turn_on(root: Path) -> list[str]:
    """Gives the paths of the files that it changed."""
    files, _ = read_ci_files(root, load_settings())
    texts = turned_on(files, find_refusal)
    for path, text in texts.items():
        write_atomically(root / path, text.encode())
    for file in files:
        switch = switch_of(file)
        if switch and not switch.is_on and file.path not in texts:
            warn(f"Left {file.path} as it is: --apply edits only the cycle, comment and command files of `init`.")
    return list(texts)


def _applies(files: list[CiFile]) -> bool:
    return any(switch.is_on for file in files if (switch := switch_of(file)))


def _print_files(planned: list[str], written: list[str], edited: list[str]) -> None:
    for name in planned:
        if name in written:
            say(f"Wrote {name}")
        elif name == FILE_NAME:
            say("Kept your settings")
        elif name not in edited:
            say(f"Kept your {name}")
    for name in edited:
        say(f"Turned --apply on in {name}")
    if planned or edited:
        say()


def _print_next_steps(files: list[CiFile], installed: Pin | None) -> None:
    """`installed` is what the CI files that were just written install, if any were."""
    if not files:
        say("Next: set your token, and run `flakewarden doctor`, `flakewarden collect` and `flakewarden act --replay`.")
        say("For the CI files that run the bot: flakewarden init --source GIT_URL_OF_FLAKEWARDEN")
        return
    if installed:
        say(f"The CI files install {installed.source} at {installed.revision[:10]}.")
        say('Next: fill in their parts that are marked "Yours", run `flakewarden doctor --offline`, and commit them.')
    if not _applies(files):
        say(f"The bot only watches: each cycle says what it would do. To let it write, {TURN_ON}.")
        return
    say("With these files on the default branch, the bot opens issues and pull requests, and comments.")
    if any(file.is_jenkinsfile for file in files):
        say("Let the token in the credential flakewarden-github write contents, issues and pull requests.")
    else:
        say("So that CI starts on its pull requests, give it a token of its own in the secret FLAKEWARDEN_TOKEN.")
    settings = load_settings()
    for file in files:
        for finding in check_permissions(file, settings):
            warn(f"{finding.name}: {finding.detail}.")
