from collections import Counter
from typing import Annotated

import typer

from bot.cli.output import JsonFlag, print_json, say, say_indented, table_lines, warn
from bot.history import open_history
from bot.settings import load_settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.documents import outage_document, verdict_document
from bot.verdicts.model import State, Verdict
from bot.words import counted, percent, short
from collectors.errors import UserError
from collectors.records import Origin
from collectors.signatures import error_size

app = typer.Typer()


@app.command()
def status(
    everything: Annotated[bool, typer.Option("--all", help="List the stable tests too.")] = False,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the tests that are not stable, worst first."""
    settings = load_settings()
    with open_history() as history:
        assessment = Assessment(history.snapshot(), settings)
    if platform and platform not in assessment.platforms:
        raise UserError(f"no job ran on {platform}. The history has: {', '.join(assessment.platforms) or 'none'}")
    verdicts = [
        verdict
        for verdict in (assessment.all_verdicts() if everything else assessment.verdicts)
        if (everything or verdict.state is not State.STABLE) and platform in (None, verdict.platform)
    ]
    if as_json:
        outages = [outage_document(summary) for summary in assessment.ongoing_outages]
        as_of = assessment.as_of if assessment.jobs else None
        print_json({"as_of": as_of, "tests": map(verdict_document, verdicts), "outages": outages})
    else:
        _print(assessment, verdicts)
    for warning in _warnings(assessment):
        warn(warning)


def _print(assessment: Assessment, verdicts: list[Verdict]) -> None:
    if not assessment.jobs:
        say("The history is empty. Fill it with `flakewarden collect` or `flakewarden ingest`.")
        return
    if verdicts:
        rows = ((v.state, v.platform, *rate_in_words(v), v.test) for v in verdicts)
        head, *lines = table_lines(("VERDICT", "PLATFORM", "FAILED", "RATE (95%)", "TEST"), rows)
        say(head)
        for line, verdict in zip(lines, verdicts, strict=True):
            say(line)
            say_indented(reason_in_words(verdict))
        say()
    found = ", ".join(f"{number:,} {state}" for state, number in Counter(v.state for v in verdicts).items())
    scope = f"{counted(assessment.test_count, 'named test')} in {counted(len(assessment.jobs), 'job')}"
    say(f"{found or 'No test needs a look'}: {scope}, as of {assessment.as_of:%Y-%m-%d %H:%M} UTC.")


def reason_in_words(verdict: Verdict) -> str:
    """A rare NaN is flaky too, and must not read like the noise around it."""
    if verdict.state is not State.FLAKY or not (bug := verdict.suspected_bug()):
        return verdict.reason
    size = error_size(bug)
    what = f"an error of {size:.2g}" if size else f"kind: {bug.kind}"
    return f"{verdict.reason} A recent failure looks like a real bug ({what})."


def rate_in_words(verdict: Verdict) -> tuple[str, str]:
    if verdict.rate is None or verdict.interval is None:
        return (f"{verdict.trial_failures}/{verdict.trial_runs} in trials" if verdict.trial_runs else "-"), "-"
    low, high = map(percent, verdict.interval)
    return f"{verdict.failures}/{verdict.runs}", f"{percent(verdict.rate)} ({low} to {high})"


def _warnings(assessment: Assessment) -> list[str]:
    """What the verdicts leave out, so that a short list is not taken for good news."""
    warnings = [
        f"Outage on {each.job.platform}: {each.failed:,} of {each.failed + each.passed:,} tests failed in the newest "
        f"run of {each.job.name or 'its job'}, at {short(each.job.commit)}. That counts against no test: read its log."
        for each in assessment.ongoing_outages
    ]
    if unread := sum(bool(summary.gap or summary.problems) for summary in assessment.jobs):
        warnings.append(f"{counted(unread, 'job')} had no tests or could not be read whole: the report lists them.")
    in_ci = [summary for summary in assessment.jobs if summary.job.origin is Origin.CI]
    if in_ci and not any(summary.on_default_branch for summary in in_ci):
        warnings.append(
            f"No job ran on {assessment.default_branch}. If that is not your default branch, set default_branch."
        )
    return warnings
