"""Verdicts as the JSON that `status`, `show` and the API give."""

from typing import Any

from bot.jsontext import plain
from bot.verdicts.model import Cause, JobSummary, Sighting, Verdict, diagnosis_of
from collectors.records import Job, Signature

Document = dict[str, Any]


def verdict_document(verdict: Verdict) -> Document:
    return {
        "test": verdict.test,
        "platform": verdict.platform,
        "verdict": verdict.state,
        "runs": verdict.runs,
        "failures": verdict.failures,
        "rate": verdict.rate,
        "interval": verdict.interval,
        "implied_passes": verdict.implied,
        "trial_runs": verdict.trial_runs,
        "trial_failures": verdict.trial_failures,
        "first_bad_commit": verdict.first_bad_commit,
        "last_failure": verdict.last_failure,
        "reason": verdict.reason,
    }


def job_document(job: Job) -> Document:
    names = ("run", "attempt", "platform", "time", "commit", "branch", "pr", "fork", "origin", "url")
    return {name: getattr(job, name) for name in names} | {"job": job.name}


def outage_document(summary: JobSummary) -> Document:
    return job_document(summary.job) | {"passed": summary.passed, "failed": summary.failed}


def sighting_document(sighting: Sighting) -> Document:
    return job_document(sighting.job) | {
        "failures": sighting.failures,
        "passes": sighting.passes,
        "seeds": sighting.seeds,
        "excuse": sighting.excuse,
        "signature": _known(sighting.signature),
    }


def cause_document(cause: Cause, excerpt: str) -> Document:
    return {
        "key": cause.key,
        "generic": cause.generic,
        "failures": sum(sighting.failures for sighting in cause.sightings),
        "signature": _known(cause.signature),
        "diagnosis": diagnosis_of(cause.sightings),
        "excerpt": excerpt,
    }


def _known(signature: Signature) -> Document:
    return {name: value for name, value in plain(signature).items() if value not in (None, "", [], {})}
