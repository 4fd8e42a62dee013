"""Verdicts as the JSON that `status`, `show` and the API give."""

from typing import Any

from bot.support.strict_json import known_fields, plain
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Cause, JobSummary, Occurrence, Verdict, diagnosis_of
from collectors.records import Job

Document = dict[str, Any]


def verdict_document(verdict: Verdict) -> Document:
    return {
        "test": verdict.test,
        "platform": verdict.platform,
        "verdict": verdict.state,
        "basis": verdict.basis,
        "runs": verdict.runs,
        "failures": verdict.failures,
        "rate": verdict.rate,
        "interval": verdict.interval,
        "implied_passes": verdict.implied,
        "trial_runs": verdict.trial_runs,
        "trial_failures": verdict.trial_failures,
        "first_bad_commit": verdict.first_bad_commit,
        "failing_since": verdict.onset.first_bad.commit if verdict.onset else None,
        "last_failure": verdict.last_failure,
        "reason": verdict.reason,
    }


def incident_document(incident: Incident) -> Document:
    onset = incident.onset
    last_good = onset.last_good if onset else None
    return {
        "id": incident.id,
        "title": incident.title,
        "verdict": incident.state,
        "tests": incident.tests,
        "platforms": incident.platforms,
        "since": incident.first_job.time,
        "last_good_commit": last_good.commit if last_good else None,
        "first_bad_commit": onset.first_bad.commit if onset else None,
        "unread_between": onset.unread if onset else None,
        "changed": plain(incident.changed),
        "red_jobs": incident.cost.red_jobs,
        "blocked_pull_requests": incident.cost.blocked_pulls,
        "first_log": incident.first_job.url,
        "next_step": incident.next_step,
    }


def job_document(job: Job) -> Document:
    names = ("run", "attempt", "platform", "time", "commit", "branch", "pr", "fork", "origin", "url")
    return {name: getattr(job, name) for name in names} | {"job": job.name}


def outage_document(summary: JobSummary) -> Document:
    return job_document(summary.job) | {"passed": summary.passed, "failed": summary.failed}


def occurrence_document(failure: Occurrence) -> Document:
    return job_document(failure.job) | {
        "failures": failure.failures,
        "passes": failure.passes,
        "seeds": failure.seeds,
        "excuse": failure.excuse,
        "signature": known_fields(failure.signature),
    }


def cause_document(cause: Cause, excerpt: str) -> Document:
    return {
        "key": cause.key,
        "generic": cause.generic,
        "failures": sum(failure.failures for failure in cause.sightings),
        "signature": known_fields(cause.signature),
        "diagnosis": diagnosis_of(cause.sightings),
        "excerpt": excerpt,
    }
