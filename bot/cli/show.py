import re
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_json, say, say_indented
from bot.cli.printing.failures import print_excerpt
from bot.cli.printing.incident import show_incident
from bot.cli.printing.verdicts import log_of, rate_in_words, reason_in_words
from bot.history.store import History, open_history
from bot.settings.load import load_settings
from bot.support.formatting import counted, short_commit
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Cause, JobMark, Occurrence, State, Verdict, diagnosis_of, group_causes
from bot.verdicts.views.json_views import cause_document, sighting_document, verdict_document
from collectors.errors import UserError
from collectors.records import Origin

app = typer.Typer()

RUNS_SHOWN, FAILURES_SHOWN = 60, 8
_SYMBOLS = {JobMark.PASSED: ".", JobMark.IMPLIED: ",", JobMark.SKIPPED: "s", JobMark.FAILED: "F", JobMark.RETRIED: "R"}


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
            _show_test(assessment.find_one(test), platform, assessment, history, as_json)


def _incident_called(text: str, assessment: Assessment) -> Incident | None:
    wanted = text.strip().lower()
    if not re.fullmatch("[0-9a-f]{8}", wanted):
        return None
    for state in State:
        for incident in assessment.incidents_of(state):
            if incident.id == wanted:
                return incident
    if not assessment.find(text):
        raise UserError(f"no incident has the id {wanted} now. `flakewarden status` lists them")
    return None


def _show_test(test: str, platform: str | None, assessment: Assessment, history: History, as_json: bool) -> None:
    verdicts = [verdict for verdict in assessment.verdicts_of(test) if platform in (None, verdict.platform)]
    sightings = [sighting for verdict in verdicts for sighting in verdict.sightings]
    causes = group_causes(sightings or [sighting for verdict in verdicts for sighting in verdict.excused])
    stored = history.excerpts(cause.sightings[-1].failure_id for cause in causes)
    excerpts = [stored.get(cause.sightings[-1].failure_id, "") for cause in causes]
    if as_json:
        platforms = [verdict_document(v) | {"failed_in": map(sighting_document, _failures(v))} for v in verdicts]
        print_json({"test": test, "platforms": platforms, "causes": map(cause_document, causes, excerpts)})
        return
    say(test if verdicts else f"{test} never ran on {platform}.")
    for verdict in verdicts:
        _print_verdict(verdict, assessment)
    for cause, excerpt in zip(causes, excerpts, strict=True):
        _print_cause(cause, excerpt)


def _failures(verdict: Verdict) -> list[Occurrence]:
    return sorted((*verdict.sightings, *verdict.excused), key=lambda sighting: sighting.job.time, reverse=True)


def _print_verdict(verdict: Verdict, assessment: Assessment) -> None:
    failed, rate = rate_in_words(verdict)
    say(f"\n{verdict.platform}: {verdict.state}" + f", failed {failed}" * (failed != "-") + f", {rate}" * (rate != "-"))
    say_indented(reason_in_words(verdict))
    marks = [run.mark for run in assessment.timeline(verdict.test, verdict.platform, RUNS_SHOWN)]
    legend = "  ".join(f"{symbol} {mark}" for mark, symbol in _SYMBOLS.items() if mark in marks)
    say(f"    {''.join(_SYMBOLS[mark] for mark in marks)}   (newest last:  {legend})")
    failures = _failures(verdict)
    for sighting in failures[:FAILURES_SHOWN]:
        say(f"    {_sighting_in_words(sighting, assessment)}")
    if failures[FAILURES_SHOWN:]:
        first = verdict.telling_failures()[0] if verdict.sightings else failures[-1]
        say(f"    ... and {len(failures) - FAILURES_SHOWN:,} earlier. It began with:")
        say(f"    {_sighting_in_words(first, assessment)}")


def _sighting_in_words(sighting: Occurrence, assessment: Assessment) -> str:
    job = sighting.job
    words = [
        f"{job.time:%Y-%m-%d %H:%M}",
        job.commit and short_commit(job.commit),
        f"pull request {job.pr}" if job.pr else job.branch,
        job.origin != "ci" and job.origin,
        sighting.signature.kind,
        sighting.signature.max_abs is not None and f"error {sighting.signature.max_abs:.3g}",
        sighting.seeds and f"seed {sighting.seeds[0]}",
        sighting.excuse and f"(does not count: {sighting.excuse})",
        log_of(assessment.summary_of(job)) if job.origin is Origin.CI else job.url,
    ]
    return "  ".join(str(word) for word in words if word)


def _print_cause(cause: Cause, excerpt: str) -> None:
    signature = cause.signature
    place = f" at {signature.file}:{signature.line}" if signature.file and signature.line else ""
    say(f"\nCause of {counted(sum(each.failures for each in cause.sightings), 'failure')}: {signature.kind}{place}")
    if diagnosis := diagnosis_of(cause.sightings):
        say_indented(diagnosis.text)
    print_excerpt(signature, excerpt)
