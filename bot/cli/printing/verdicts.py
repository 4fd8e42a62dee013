"""The wording that `status` and `show` share."""

from bot.support.formatting import percent, short_commit
from bot.verdicts.model import JobSummary, State, Verdict
from collectors.signatures import error_size


def reason_in_words(verdict: Verdict) -> str:
    """Gives the reason, with a warning of any likely bug. A rare NaN is flaky too, but it is no noise."""
    if verdict.state is not State.FLAKY:
        return verdict.reason
    bug = verdict.suspected_bug()
    if not bug:
        return verdict.reason
    size = error_size(bug)
    what = f"an error of {size:.2g}" if size else f"kind: {bug.kind}"
    return f"{verdict.reason} A recent failure looks like a real bug ({what})."


def rate_in_words(verdict: Verdict) -> tuple[str, str]:
    """Gives its failures out of its runs, and its rate. A dash stands for what is not known."""
    if verdict.rate is not None and verdict.interval is not None:
        low, high = map(percent, verdict.interval)
        return f"{verdict.failures}/{verdict.runs}", f"{percent(verdict.rate)} ({low} to {high})"
    if verdict.failures:
        return f"{verdict.failures}/?", "-"
    if verdict.trial_runs:
        return f"{verdict.trial_failures}/{verdict.trial_runs} in trials", "-"
    return "-", "-"


def job_in_words(summary: JobSummary) -> str:
    """Says when a job ran, on what code, and where its log is."""
    job = summary.job
    return f"{job.time:%Y-%m-%d %H:%M}  {short_commit(job.commit)}  {log_of(summary)}"


def log_of(summary: JobSummary) -> str:
    return summary.job.url or ", ".join(summary.files[:3]) or f"run {summary.job.run}"
