"""`flakewarden show`: the evidence on one incident or one test."""

import re
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag
from bot.cli.printing.incident import show_incident
from bot.cli.printing.one_test import show_test
from bot.history.store import open_history
from bot.settings.load import load_settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.model import Incident
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def show(
    test: Annotated[
        str,
        typer.Argument(help="An incident's id from `status`; or a test's name, or any part of it that fits no other."),
    ],
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show one incident or one test: the evidence, the logs, and why it fails."""
    settings = load_settings()
    with open_history() as history:
        assessment = Assessment(history.snapshot(), settings)
        if incident := _incident_called(test, assessment):
            show_incident(incident, assessment, history, as_json)
        else:
            show_test(assessment.find_one(test), platform, assessment, history, as_json)


def _incident_called(text: str, assessment: Assessment) -> Incident | None:
    wanted = text.strip().lower()
    if not re.fullmatch("[0-9a-f]{8}", wanted):
        return None
    if wanted in assessment.all_incidents:
        return assessment.all_incidents[wanted]
    if not assessment.find(text):
        raise UserError(f"no incident has the id {wanted} now. `flakewarden status` lists them")
    return None
