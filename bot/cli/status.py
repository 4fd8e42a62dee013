"""`flakewarden status`: what to fix first."""

from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, say, warn
from bot.cli.printing.status import (
    SCREEN_LINES,
    outage_lines,
    print_document,
    print_everything,
    print_one_screen,
    warnings_of,
)
from bot.history.store import open_history
from bot.settings.load import load_settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def status(
    verdict: Annotated[
        list[State] | None, typer.Option(case_sensitive=False, help="Only this verdict. Can be repeated.")
    ] = None,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    tests: Annotated[bool, typer.Option("--tests", help="List every incident, and then each test.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="As --tests, with the stable tests too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say what to fix first: the incidents, by what they cost now."""
    settings = load_settings()
    with open_history() as history:
        assessment = Assessment(history.snapshot(), settings)
    if platform and platform not in assessment.platforms:
        raise UserError(f"no job ran on {platform}. The history has: {', '.join(assessment.platforms) or 'none'}")
    asked = set(verdict or ())
    states = asked or set(State)
    if not asked and not everything:
        states.remove(State.STABLE)
    verdicts = _chosen_verdicts(assessment, states, platform)
    incidents = _chosen_incidents(assessment, asked, platform, as_json)
    warnings = warnings_of(assessment)
    if as_json:
        print_document(assessment, incidents, verdicts)
        warnings = [*outage_lines(assessment), *warnings]
    elif not assessment.jobs:
        say("The history is empty. Fill it with `flakewarden collect` or `flakewarden ingest`.")
    elif tests or everything or states == {State.STABLE}:
        print_everything(assessment, incidents, verdicts)
    else:
        print_one_screen(assessment, incidents, verdicts, SCREEN_LINES - len(warnings))
    for warning in warnings:
        warn(warning)


def _chosen_verdicts(assessment: Assessment, states: set[State], platform: str | None) -> list[Verdict]:
    # Nearly all tests are stable, and judging them takes time.
    judged = assessment.all_verdicts() if State.STABLE in states else assessment.verdicts
    return [verdict for verdict in judged if verdict.state in states and platform in (None, verdict.platform)]


def _chosen_incidents(assessment: Assessment, asked: set[State], platform: str | None, as_json: bool) -> list[Incident]:
    """`asked` holds the values of --verdict. Fixed incidents are listed only on request, as are suspects in JSON."""
    incidents = list(assessment.incidents)
    if asked:
        incidents = [incident for incident in incidents if incident.state in asked]
    lists_suspects_anyway = not asked and not as_json
    if State.SUSPECT in asked or lists_suspects_anyway:
        incidents += assessment.incidents_of(State.SUSPECT)
    if State.FIXED in asked:
        incidents += assessment.incidents_of(State.FIXED)
    if platform is None:
        return incidents
    return [incident for incident in incidents if platform in incident.platforms]
