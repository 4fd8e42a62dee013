"""What the verdicts leave out: jobs that were not read in full or are misdated, outages, and the last collection."""

import shlex
from collections import Counter

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from collectors.records import Job

MAX_UNREAD = 500
MAX_OUTAGES = 200
MAX_FUTURE = 200


def _values(overview: Overview, notes: SideData) -> Values:
    future = overview.assessment.future_jobs
    jobs_of_run = Counter(job.run for job in future)
    jobs_of_run.update(summary.job.run for summary in overview.assessment.jobs)
    return {
        "unread": overview.unread[:MAX_UNREAD],
        "outages": overview.outages[:MAX_OUTAGES],
        "future": [(job, _command_to_remove(job, jobs_of_run[job.run])) for job in future[:MAX_FUTURE]],
    }


def _command_to_remove(job: Job, jobs_of_its_run: int) -> str:
    words = ["flakewarden", "history", "remove"]
    if jobs_of_its_run > 1:
        words += [f"--platform={job.platform}", f"--job={job.name}", f"--attempt={job.attempt}"]
    if job.run.startswith("-"):
        words.append("--")
    return shlex.join([*words, job.run])


PAGE = Page(file="logs.html", title="Logs", position=80, values=_values)
