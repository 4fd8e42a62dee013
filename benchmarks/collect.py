"""Requests and time that `collect` needs, beside a plain PyGithub loop that only downloads the same logs.

    python -m benchmarks.collect [RUNS] [JOBS_PER_RUN]

Both read a stand-in for GitHub on loopback, whose downloads each take LATENCY. Exits 1 if a collection with nothing
new costs more than one request for each 100 runs, plus a handful.
"""

import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from os import environ
from pathlib import Path

import requests
from github import Auth, Github

from tests.support.actions import Actions, Blobs
from tests.support.logs import pytest_log

LATENCY = 0.1
HANDFUL = 5
PEER_RUNS = 50  # the loop is timed on so many, since it would take minutes for all


class DistantBlobs(Blobs):
    def _respond(self, request):
        time.sleep(LATENCY)
        return super()._respond(request)


def measure(github, work):
    github.requests.clear()
    github.quota, start = 1_000_000, time.perf_counter()
    work()
    return len(github.requests), 1_000_000 - github.quota, time.perf_counter() - start


def plain_loop(github):
    client = Github(base_url=github.url, auth=Auth.Token(github.token), per_page=100, seconds_between_requests=0)
    for run in client.get_repo(github.repository).get_workflow_runs()[:PEER_RUNS]:
        for job in run.jobs():
            requests.get(job.logs_url(), timeout=60).raise_for_status()


def main(runs=1200, jobs=3):
    github, log = Actions(), pytest_log([f"test_{number}" for number in range(200)])
    github.blobs = DistantBlobs()
    with github, tempfile.TemporaryDirectory() as folder:
        for number in range(runs):
            created = datetime.now(UTC) - timedelta(days=29) * (1 - number / runs)
            github.add_run({f"test ({shard + 1}/{jobs})": log for shard in range(jobs)}, created=created)

        def collect():
            command = [Path(sys.executable).with_name("flakewarden"), "collect"]
            variables = environ | github.environment | {"FLAKEWARDEN_DB": "history.db", "GITHUB_APP_ID": ""}
            subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)

        first, second, third = (measure(github, collect) for _ in range(3))
        peer = measure(github, lambda: plain_loop(github))

    total, peer_total, allowed = runs * jobs, min(runs, PEER_RUNS) * jobs, runs // 100 + HANDFUL
    print(f"{runs} runs of {jobs} jobs, {LATENCY * 1000:.0f} ms a download")
    print(f"first collect:  {first[0] / total:.2f} requests a job, {total / first[2]:.1f} jobs a second")
    print(f"PyGithub loop:  {peer[0] / peer_total:.2f} requests a job, {peer_total / peer[2]:.1f} jobs a second")
    print(f"speed ratio:    {total / first[2] / (peer_total / peer[2]):.1f}")
    for name, (sent, counted, seconds) in (("second", second), ("third", third)):
        print(f"{name} collect: {sent} requests (allowed: {allowed}), {counted} against the quota, {seconds:.1f} s")
    return int(max(second[0], third[0]) > allowed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
