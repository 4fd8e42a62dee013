"""What `show` prints of one test."""

from bot.cli.printing.console import print_json, say, say_indented
from bot.cli.printing.failures import print_excerpt
from bot.cli.printing.verdicts import log_of, rate_in_words, reason_in_words
from bot.history.store import History
from bot.support.formatting import counted, short_commit
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import Cause, JobMark, Occurrence, Verdict, diagnosis_of, group_causes
from bot.verdicts.views.json_views import cause_document, occurrence_document, verdict_document
from collectors.records import Origin

MAX_RUNS_SHOWN = 60
MAX_FAILURES_SHOWN = 8

_SYMBOLS = {JobMark.PASSED: ".", JobMark.IMPLIED: ",", JobMark.SKIPPED: "s", JobMark.FAILED: "F", JobMark.RETRIED: "R"}


def show_test(test: str, platform: str | None, assessment: Assessment, history: History, as_json: bool) -> None:
    verdicts = [verdict for verdict in assessment.verdicts_of(test) if platform in (None, verdict.platform)]
    causes = _causes_of(verdicts)
    newest_ids = [cause.sightings[-1].failure_id for cause in causes]
    stored = history.excerpts(newest_ids)
    excerpts = [stored.get(failure_id, "") for failure_id in newest_ids]
    if as_json:
        platforms = [_platform_document(verdict) for verdict in verdicts]
        print_json({"test": test, "platforms": platforms, "causes": map(cause_document, causes, excerpts)})
        return
    say(test if verdicts else f"{test} never ran on {platform}.")
    for verdict in verdicts:
        _print_verdict(verdict, assessment)
    for cause, excerpt in zip(causes, excerpts, strict=True):
        _print_cause(cause, excerpt)


def _causes_of(verdicts: list[Verdict]) -> list[Cause]:
    failures = [failure for verdict in verdicts for failure in verdict.sightings]
    if not failures:  # those that count against no test are better than nothing
        failures = [failure for verdict in verdicts for failure in verdict.excused]
    return group_causes(failures)


def _platform_document(verdict: Verdict) -> dict[str, object]:
    return verdict_document(verdict) | {"failed_in": map(occurrence_document, _newest_first(verdict))}


def _newest_first(verdict: Verdict) -> list[Occurrence]:
    return sorted((*verdict.sightings, *verdict.excused), key=lambda failure: failure.job.time, reverse=True)


def _print_verdict(verdict: Verdict, assessment: Assessment) -> None:
    heading = f"{verdict.platform}: {verdict.state}"
    failed, rate = rate_in_words(verdict)
    if failed != "-":
        heading += f", failed {failed}"
    if rate != "-":
        heading += f", {rate}"
    say(f"\n{heading}")
    say_indented(reason_in_words(verdict))
    _print_timeline(verdict, assessment)
    failures = _newest_first(verdict)
    for failure in failures[:MAX_FAILURES_SHOWN]:
        say(f"    {_failure_in_words(failure, assessment)}")
    if len(failures) > MAX_FAILURES_SHOWN:
        first = verdict.telling_failures()[0] if verdict.sightings else failures[-1]
        say(f"    ... and {len(failures) - MAX_FAILURES_SHOWN:,} earlier. It began with:")
        say(f"    {_failure_in_words(first, assessment)}")


def _print_timeline(verdict: Verdict, assessment: Assessment) -> None:
    marks = [point.mark for point in assessment.timeline(verdict.test, verdict.platform, MAX_RUNS_SHOWN)]
    symbols = "".join(_SYMBOLS[mark] for mark in marks)
    legend = "  ".join(f"{symbol} {mark}" for mark, symbol in _SYMBOLS.items() if mark in marks)
    say(f"    {symbols}   (newest last:  {legend})")


def _failure_in_words(failure: Occurrence, assessment: Assessment) -> str:
    job = failure.job
    words = [f"{job.time:%Y-%m-%d %H:%M}"]
    if job.commit:
        words.append(short_commit(job.commit))
    if job.pr:
        words.append(f"pull request {job.pr}")
    elif job.branch:
        words.append(job.branch)
    if job.origin is not Origin.CI:
        words.append(job.origin)
    words.append(failure.signature.kind)
    if failure.signature.max_abs is not None:
        words.append(f"error {failure.signature.max_abs:.3g}")
    if failure.seeds:
        words.append(f"seed {failure.seeds[0]}")
    if failure.excuse:
        words.append(f"(does not count: {failure.excuse})")
    if job.origin is Origin.CI:
        words.append(log_of(assessment.summary_of(job)))
    elif job.url:
        words.append(job.url)
    return "  ".join(words)


def _print_cause(cause: Cause, excerpt: str) -> None:
    signature = cause.signature
    count = sum(occurrence.failures for occurrence in cause.sightings)
    place = f" at {signature.file}:{signature.line}" if signature.file and signature.line else ""
    say(f"\nCause of {counted(count, 'failure')}: {signature.kind}{place}")
    if diagnosis := diagnosis_of(cause.sightings):
        say_indented(diagnosis.text)
    print_excerpt(signature, excerpt)
