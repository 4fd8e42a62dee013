"""`flakewarden doctor`: checks of the set-up."""

from typing import Annotated

import typer

from bot.cli.options import GitHubOption, JenkinsOption
from bot.cli.printing.console import JsonFlag, print_json, say
from bot.cli.refusals import find_refusal
from bot.onboarding.checks import CheckStatus
from bot.onboarding.doctor import examine

app = typer.Typer()


@app.command()
def doctor(
    github: GitHubOption = None,
    jenkins: JenkinsOption = None,
    offline: Annotated[bool, typer.Option("--offline", help="Check only the files, which needs no token.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the settings, the CI files, the credentials, and whether recent logs hold any tests."""
    checks = []
    for check in examine(find_refusal, github, jenkins or (), offline=offline):
        checks.append(check)
        if not as_json:
            say(f"{check.status:<8} {check.name}: {check.detail}")
    ok = all(check.status is not CheckStatus.FAILED for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": checks})
    if not ok:
        raise typer.Exit(1)
