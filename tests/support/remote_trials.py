"""Requests, results and executors for remote trials, and hooks that make the stand-ins really run one.

A hook makes a fresh clone at the commit, and runs `flakewarden trial` in it.
`repository` is a git repository's folder. `variables` are added to the trial's environment, as a runner's would be.
Hooks run before the dispatch is answered, so the first poll finds the trial over.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bot.executors.choose import executor_for
from bot.settings.load import Settings
from bot.trials.request import TrialRequest, TrialResult
from tests.support.logs import sha

TEST = "test_shop.py::test_a"
FLAKEWARDEN = Path(sys.executable).with_name("flakewarden")


def request(**changes):
    fields = {"nonce": "abcd1234", "kind": "confirm", "commit": sha(1), "platform": "rocm", "tests": [TEST], "runs": 6}
    return TrialRequest(**fields | changes)


def result(shard=1, **changes):
    return TrialResult(**{"nonce": "abcd1234", "commit": sha(1), "shard": shard} | changes).to_json()


def on_actions():
    return executor_for(Settings(trials={"executor": "github"}))


def on_jenkins(jenkins):
    return executor_for(Settings(trials={"executor": "jenkins", "jenkins_job": jenkins.add_trial_job()}))


def run_shard(repository, commit, platform, request, shard, variables):
    """The result file's bytes, or None; and the log."""
    with tempfile.TemporaryDirectory() as scratch:
        clone, out = Path(scratch, "clone"), Path(scratch, "result.json")
        subprocess.run(["git", "clone", "-q", str(repository), str(clone)], check=True, capture_output=True)
        if subprocess.run(["git", "checkout", "-q", "--detach", commit], cwd=clone, capture_output=True).returncode:
            return None, f"There is no commit {commit}"
        own = ("GITHUB_", "JENKINS_", "FLAKEWARDEN_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        environment |= {"FLAKEWARDEN_REQUEST": request, "FLAKEWARDEN_PLATFORM": platform, **variables}
        command = [FLAKEWARDEN, "trial", "--shard", str(shard), "--out", out, "--python", sys.executable]
        done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
        return out.read_bytes() if out.exists() else None, done.stdout + done.stderr


def run_trial_on_actions(repository, **variables):
    def run_trial(github, run):
        inputs, jobs = run.inputs, {}
        for shard in json.loads(inputs["shards"]):
            result, log = run_shard(
                repository, inputs["commit"], inputs["platform"], inputs["request"], shard, variables
            )
            jobs[f"trial {shard}"] = (log, "success" if result else "failure")
            if result:
                github.add_artifact(run, f"flakewarden-trial-{shard}", {"flakewarden-trial.json": result})
        run.attempts, run.status = [github.make_jobs(jobs, run.started)], "completed"

    return run_trial


def run_trial_on_jenkins(repository, **variables):
    def run_trial(jenkins, build):
        given = [build.parameters[f"FLAKEWARDEN_{name}"] for name in ("COMMIT", "PLATFORM", "REQUEST")]
        build.result, build.building = "SUCCESS", False
        for shard in range(1, int(build.parameters["FLAKEWARDEN_SHARDS"]) + 1):
            result, log = run_shard(repository, *given, shard, variables)
            build.console += log
            if result:
                build.artifacts[f"flakewarden-trial-{shard}.json"] = result
            else:
                build.result = "FAILURE"

    return run_trial
