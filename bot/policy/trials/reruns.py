"""Where no trial can run, a suspect's failed CI job is run again, once."""

from dataclasses import replace
from datetime import timedelta

from bot.policy.actions import Action, Plan, RerunJob, can_rerun
from bot.policy.issues.causes import trusted_failures
from bot.policy.ledger import ActionKind
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.policy.trials.budget import minutes_left, spend
from bot.policy.trials.candidates import unsettled_tests
from bot.support.formatting import counted
from bot.verdicts.model import State, Verdict
from collectors.records import Job

MAX_JOB_AGE = timedelta(days=2)
USUAL_JOB_MINUTES = 10  # for a job whose duration is not known


def plan_reruns(situation: Situation) -> Plan:
    suspects = [
        verdict
        for verdict in unsettled_tests(situation)
        if verdict.state is State.SUSPECT and verdict.platform not in situation.machines.platforms
    ]
    plan = _rerun_their_jobs(situation, suspects) if situation.policy.rerun_failed_jobs else Plan(situation.ledger)
    if suspects and not plan.actions:
        how_many = counted(len(suspects), "suspect")
        plan.notes.append(f"No executor can run a trial for {how_many}, so CI's own runs will have to tell.")
    return plan


def _rerun_their_jobs(situation: Situation, suspects: list[Verdict]) -> Plan:
    ledger = situation.ledger
    actions = []
    rerun_already = {summary.job.run for summary in situation.assessment.jobs if summary.job.attempt > 1}
    for verdict in suspects:
        job = trusted_failures(verdict)[-1].job
        if not can_rerun(job) or situation.now - job.time >= MAX_JOB_AGE:
            continue
        key = short_hash(job.run)
        if key in ledger.reruns or job.run in rerun_already:  # GitHub reruns only a newest attempt
            continue
        minutes = job.seconds / 60 if job.seconds else USUAL_JOB_MINUTES
        if minutes > minutes_left(ledger, situation.policy, situation.now):
            continue
        ledger = spend(ledger, situation.now, minutes)
        ledger = replace(ledger, reruns={**ledger.reruns, key: situation.now})
        actions.append(_rerun(job, verdict))
    return Plan(ledger, actions)


def _rerun(job: Job, verdict: Verdict) -> Action:
    return Action(
        kind=ActionKind.RERUN_JOB,
        title=f"Rerun {job.name or job.platform} of run {job.run}",
        reason=verdict.reason,
        writes=(RerunJob(job),),
        tests=(verdict.test,),
        platform=job.platform,
    )
