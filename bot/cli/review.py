"""`flakewarden review`: `verify` in a pull request's own run, for the bot's comment."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import PythonOption
from bot.cli.printing.console import say
from bot.policy import ledger
from bot.policy.verification.choice import MAX_VERIFIED_TESTS, claimed_issues
from bot.policy.verification.own_run import ReviewReport
from bot.settings.files import project_root
from bot.settings.load import load_settings
from bot.sourcecode.text import write_atomically
from collectors.errors import UserError

app = typer.Typer()

DESCRIPTION = "FLAKEWARDEN_DESCRIPTION"  # the pull request's title and text


@app.command()
def review(
    base: Annotated[str, typer.Option(metavar="REF", help="What the pull request is to be merged into.")],
    ledger_file: Annotated[Path, typer.Option("--ledger", metavar="FILE", help="A copy of the bot's ledger.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the verdicts here too, as JSON.")] = None,
    python: PythonOption = None,
) -> None:
    """Verify the tests with an open issue that this branch touches, or that FLAKEWARDEN_DESCRIPTION says it fixes."""
    if not ledger_file.is_file():
        raise UserError(f"{ledger_file} is not a file. Copy {ledger.FILE} from the branch {ledger.BRANCH}")
    if out and not out.parent.is_dir():
        raise UserError(f"{out.parent} is not a folder: make it, or give another --out")
    flakes = ledger.from_text(ledger_file.read_bytes()).open_flakes
    settings = load_settings()
    claimed = claimed_issues(os.environ.pop(DESCRIPTION, ""), settings.github_repository)

    from bot.cycle.review import flakes_to_review, fork_point, review_flake  # slow to import

    root = project_root()
    base_commit = fork_point(root, base)
    tests = []
    for flake in flakes_to_review(root, base_commit, flakes, claimed)[:MAX_VERIFIED_TESTS]:
        reviewed = review_flake(root, base_commit, flake, python, settings)
        tests.append(reviewed)
        if reviewed.outcome:
            say(f"{flake.test}: {reviewed.outcome.verdict}. {reviewed.outcome.reason}")
        else:
            say(f"{flake.test}: no verdict. {reviewed.problem}")
    if not tests:
        say("It touches no test with an open issue.")
    if out:
        write_atomically(out, ReviewReport(tests=tuple(tests)).to_json().encode())
