"""A stand-in for GitHub Actions.

    with Actions() as github:
        run = github.add_run({"test (linux)": pytest_log(failed=["test_a"])}, commit=sha(1))
        github.rerun(run, {"test (linux)": pytest_log()})
        flakewarden("collect", **github.environment)

For more routes, subclass it and use `@route`.
For trials, set `on_dispatch = run_trial_on_actions(folder)` (tests.support.remote_trials).
"""

import hashlib
import io
import itertools
import json
import re
import time
import zipfile
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import jwt

from tests.support import actions_shapes as shapes
from tests.support.actions_shapes import stamp
from tests.support.logs import sha
from tests.support.standin import Reply, StandIn, route

REPO = r"/repos/[^/]+/[^/]+"
MINUTE = timedelta(minutes=1)
_FAILED = re.compile(r"\bFAILED\b|\d failed")


@dataclass
class FakeJob:
    id: int
    name: str
    log: str | bytes | int  # a number is the status that asking for it gives
    conclusion: str | None
    started: datetime
    completed: datetime


@dataclass
class FakeArtifact:
    id: int
    name: str
    content: bytes
    created: datetime
    expired: bool = False


@dataclass
class FakeRun:
    id: int
    created: datetime
    commit: str
    branch: str = "main"
    event: str = "push"
    workflow: str = "CI"
    file: str = "ci.yml"
    title: str = "Change something"
    run_name: str | None = None  # what the workflow's `run-name` gave: the run's name and its title
    listed: bool = True  # a filtered list of runs lags at times, and leaves some out
    pr: int | None = None  # as the run itself lists it: never for a fork
    fork: str | None = None  # OWNER/NAME; "" for one that has been deleted
    actor: str = "maintainer"
    status: str = "completed"
    conclusion: str | None = None  # by default, from its jobs
    started: datetime | None = None
    inputs: dict = field(default_factory=dict)
    attempts: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)


class Blobs(StandIn):
    """Where downloads are redirected to: another port, which refuses credentials."""

    def __init__(self):
        super().__init__()
        self.links = {}

    def redirect(self, name, content):
        signature = sha(len(self.requests) + time.time_ns())
        self.links[signature] = content
        return Reply(status=302, headers={"Location": f"{self.origin}/{name}?sig={signature}"})

    @route("GET", r"/.*")
    def download(self, request):
        if "Authorization" in request.headers:
            return Reply("Two kinds of credentials", 400)
        return self.links.get(request.query.get("sig")) or Reply(b"")


class Actions(StandIn):
    def __init__(self, repository="acme/shop", token="stand-in-token", enterprise=False):
        super().__init__()
        self.repository, self.token, self.enterprise = repository, token, enterprise
        self.prefix = "/api/v3" if enterprise else ""
        self.url = self.origin + self.prefix
        self.blobs = Blobs()
        self.default_branch = "main"
        self.runs, self.pulls, self.reruns = {}, [], []
        self.quota = None if enterprise else 5000  # requests left this hour
        self.workflows = {"ci.yml", "flakewarden-trial.yml"}
        self.max_jobs_in_a_reply = 50  # GitHub answers 502, every time, when a page of jobs is too much work
        self.on_dispatch = lambda github, run: None
        self.app_key, self.app_tokens, self.app_token_seconds = None, [], 3600  # set the public key to have an App
        self.permissions = {"actions": "write", "contents": "write", "issues": "write", "pull_requests": "write"}
        self._ids = itertools.count(1000)
        self._epoch = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)

    def __enter__(self):
        self.blobs.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        self.blobs.__exit__(*error)
        super().__exit__(*error)

    @property
    def environment(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token, "GITHUB_REPOSITORY": self.repository}

    def add_run(self, jobs=None, created=None, commit=None, **facts):
        """`jobs` maps a name to a log, or to (log, conclusion). By default, each run is newer than the last."""
        run_id = next(self._ids)
        created = (created or self._epoch + len(self.runs) * MINUTE).replace(microsecond=0)
        run = FakeRun(run_id, created, commit or sha(run_id), started=created, **facts)
        run.attempts.append(self.make_jobs(jobs or {}, created))
        self.runs[run_id] = run
        return run

    def rerun(self, run, jobs, started=None, list_others=True):
        """The jobs that it leaves alone are listed again with new ids, or at times not at all."""
        run.started = (started or run.started + 10 * MINUTE).replace(microsecond=0)
        others = [replace(job, id=next(self._ids)) for job in run.attempts[-1] if list_others and job.name not in jobs]
        run.attempts.append(others + self.make_jobs(jobs, run.started))

    def make_jobs(self, jobs, started):
        made = []
        for name, log in jobs.items():
            if isinstance(log, tuple):
                log, conclusion = log
            else:
                conclusion = "failure" if _is_red(log) else "success"
            times = {"started": started, "completed": started + 2 * MINUTE}
            made.append(FakeJob(id=next(self._ids), name=name, log=log, conclusion=conclusion, **times))
        return made

    def add_artifact(self, run, name, files, created=None):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        run.artifacts.append(FakeArtifact(next(self._ids), name, packed.getvalue(), created or run.started + MINUTE))
        return run.artifacts[-1]

    def add_pull(self, number, head_repository, branch, commit, created=None, closed=None):
        label = f"{head_repository.split('/')[0]}:{branch}"
        head = {"label": label, "ref": branch, "sha": commit, "repo": {"full_name": head_repository}}
        times = {"created_at": stamp(created or self._epoch - timedelta(days=9)), "closed_at": stamp(closed)}
        self.pulls.append({"number": number, "head": head, **times})

    def link(self, run, job=None):
        return f"{self.origin}/{self.repository}/actions/runs/{run.id}" + (f"/job/{job.id}" if job else "")

    # What all routes share

    def answer(self, request):
        request = replace(request, path=request.path.removeprefix(self.prefix))
        credential = request.headers.get("Authorization", "").partition(" ")[2]
        if re.match(rf"/app\b|{REPO}/installation$", request.path):
            return super().answer(request) if self._is_app(credential) else Reply({"message": "Bad JWT"}, 401)
        if credential and credential not in (self.token, *self.app_tokens):
            return Reply({"message": "Bad credentials"}, 401)
        named = re.match(REPO, request.path)
        if named and named[0].lower() != f"/repos/{self.repository}".lower():
            return Reply({"message": "Not Found"}, 404)
        if not credential and (request.method != "GET" or request.path.endswith(("/logs", "/zip"))):
            return Reply({"message": "Must have admin rights to Repository."}, 403)
        reply = Reply({"message": "API rate limit exceeded"}, 403) if self.quota == 0 else super().answer(request)
        if request.method == "GET" and reply.status == 200:
            reply.headers["ETag"] = etag = f'W/"{hashlib.sha1(reply.content).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                reply = Reply(status=304, headers={"ETag": etag})
        if self.quota is not None:
            if self.quota > 0 and reply.status != 304:
                self.quota -= 1
            reply.headers |= {"X-RateLimit-Remaining": self.quota, "X-RateLimit-Reset": int(time.time()) + 1800}
        return reply

    def page(self, request, key, items, shape, cap=None):
        """One page of a list, under `key` if there is one. Only the first `cap` items can be reached."""
        size = min(int(request.query.get("per_page", 30)), 100)
        number = int(request.query.get("page", 1))
        reachable = items[:cap]
        chosen = [shape(item) for item in reachable[(number - 1) * size : number * size]]
        headers = {}
        if number * size < len(reachable):
            next_query = urlencode(request.query | {"page": number + 1})
            headers["Link"] = f'<{self.url}{request.path}?{next_query}>; rel="next"'
        return Reply({"total_count": len(items), key: chosen} if key else chosen, headers=headers)

    # Reading

    @route("GET", REPO)
    def get_repository(self, request):
        return shapes.full_repository(self.url, self.origin, self.repository, self.default_branch)

    @route("GET", REPO + r"/pulls/(\d+)")
    def get_pull(self, request, number):
        return next((pull for pull in self.pulls if pull["number"] == int(number)), Reply(status=404))

    @route("GET", REPO + "/pulls")
    def list_pulls(self, request):
        pulls = [pull for pull in self.pulls if request.query.get("head") in (None, pull["head"]["label"])]
        pulls = [pull for pull in pulls if request.query.get("state") == "all" or not pull["closed_at"]]
        return self.page(request, None, pulls, dict)

    @route("GET", REPO + "/actions/runs")
    def list_runs(self, request):
        runs = sorted(self.runs.values(), key=lambda run: (run.created, run.id), reverse=True)
        filters = {"event": "event", "head_sha": "commit", "branch": "branch", "status": "status"}
        for name in filters.keys() & request.query.keys():
            runs = [run for run in runs if getattr(run, filters[name]) == request.query[name]]
        if "created" in request.query:
            first, last = map(datetime.fromisoformat, request.query["created"].split(".."))
            runs = [run for run in runs if run.listed and first <= run.created <= last]
        cap = 1000 if {"created", *filters} & request.query.keys() else None
        return self.page(request, "workflow_runs", runs, self.run_shape, cap)

    @route("GET", REPO + r"/actions/runs/(\d+)")
    def get_run(self, request, run_id):
        run = self.runs.get(int(run_id))
        return self.run_shape(run) if run else None

    @route("GET", REPO + r"/actions/runs/(\d+)(?:/attempts/(\d+))?/jobs")
    def list_jobs(self, request, run_id, attempt):
        run = self.runs.get(int(run_id))
        if not run or int(attempt or 1) > len(run.attempts):
            return None
        if attempt:
            numbers = [int(attempt)]
        elif request.query.get("filter") == "all":
            numbers = range(1, len(run.attempts) + 1)
        else:
            numbers = [len(run.attempts)]
        jobs = [(run, number, job) for number in numbers for job in run.attempts[number - 1]]
        reply = self.page(request, "jobs", jobs, self.job_shape)
        if len(reply.body["jobs"]) > self.max_jobs_in_a_reply:
            return Reply({"message": "Server Error"}, 502)
        return reply

    @route("GET", REPO + r"/actions/jobs/(\d+)")
    def get_job(self, request, job_id):
        found = self._find_job(job_id)
        return self.job_shape(found) if found else None

    @route("GET", REPO + r"/actions/jobs/(\d+)/logs")
    def get_log(self, request, job_id):
        found = self._find_job(job_id)
        if not found:
            return None
        _, _, job = found
        if isinstance(job.log, int):
            return Reply({"message": "The log is not available"}, job.log)
        return self.blobs.redirect(f"logs/{job_id}", job.log if isinstance(job.log, bytes) else _stamped(job))

    @route("GET", REPO + r"/actions/runs/(\d+)/artifacts")
    def list_artifacts(self, request, run_id):
        run = self.runs.get(int(run_id))
        return self.page(request, "artifacts", run.artifacts, self.zip_shape) if run else None

    @route("GET", REPO + r"/actions/artifacts/(\d+)/zip")
    def get_artifact(self, request, artifact_id):
        artifacts = {artifact.id: artifact for run in self.runs.values() for artifact in run.artifacts}
        artifact = artifacts.get(int(artifact_id))
        if not artifact:
            return None
        if artifact.expired:
            return Reply({"message": "Artifact has expired"}, 410)
        return self.blobs.redirect(f"artifacts/{artifact_id}", artifact.content)

    @route("GET", REPO + "/actions/workflows")
    def list_workflows(self, request):
        files = self.workflows | {run.file for run in self.runs.values()}
        return self.page(request, "workflows", sorted(files), self.workflow_shape)

    @route("GET", REPO + r"/actions/workflows/([^/]+)")
    def get_workflow(self, request, file):
        return self.workflow_shape(file) if file in self.workflows else None

    # Writing

    @route("POST", REPO + r"/actions/workflows/([^/]+)/dispatches")
    def dispatch(self, request, file):
        body = request.json
        if file not in self.workflows:
            return None
        if self.enterprise and "return_run_details" in body:
            return Reply({"message": '"return_run_details" is not a permitted key.'}, 422)
        if body["ref"] != self.default_branch or len(json.dumps(body["inputs"])) > 65535:
            return Reply({"message": "No ref found, or the inputs are too large."}, 422)
        title = f"flakewarden trial {body['inputs'].get('nonce')}"
        facts = {"event": "workflow_dispatch", "file": file, "run_name": title, "inputs": body["inputs"]}
        run = self.add_run(created=datetime.now(UTC), workflow="flakewarden trial", status="queued", **facts)
        self.on_dispatch(self, run)
        if not body.get("return_run_details"):
            return Reply(status=204)
        return {"workflow_run_id": run.id, "run_url": self.run_shape(run)["url"], "html_url": self.link(run)}

    @route("POST", REPO + r"/actions/jobs/(\d+)/rerun")
    def rerun_job(self, request, job_id):
        found = self._find_job(job_id)
        if not found:
            return None
        _, _, job = found
        self.reruns.append(job)
        return Reply({}, 201)

    # As an App

    @route("GET", rf"(?:{REPO}/installation|/app/installations/70)")
    def get_installation(self, request):
        return {"id": 70, "app_id": 7, "app_slug": "flakewarden", "permissions": self.permissions}

    @route("POST", "/app/installations/70/access_tokens")
    def mint_token(self, request):
        self.app_tokens.append(f"installation-token-{len(self.app_tokens)}")
        expires = datetime.now(UTC) + timedelta(seconds=self.app_token_seconds)
        return Reply({"token": self.app_tokens[-1], "expires_at": stamp(expires)}, 201)

    def _is_app(self, credential):
        try:
            claim = jwt.decode(credential, self.app_key or "", ["RS256"])
        except jwt.PyJWTError:
            return False
        return claim["iss"] == "7" and claim["exp"] <= time.time() + 600

    # Shapes

    def run_shape(self, run):
        url = f"{self.url}/repos/{self.repository}/actions/runs/{run.id}"
        head = self.repository if run.fork is None else run.fork
        sides = {
            "head": shapes.pull_side(self.url, self.repository, run.branch, run.commit),
            "base": shapes.pull_side(self.url, self.repository, self.default_branch, sha("base")),
        }
        return {
            "id": run.id,
            "node_id": "run",
            "run_number": run.id,
            "run_attempt": len(run.attempts),
            "url": url,
            "name": run.run_name or run.workflow,
            "path": f".github/workflows/{run.file}",
            "workflow_id": 1,
            "event": run.event,
            "head_branch": run.branch,
            "head_sha": run.commit,
            "head_commit": None,
            "actor": shapes.user(self.url, run.actor.removesuffix("[bot]"))
            | {"type": "Bot" if run.actor.endswith("[bot]") else "User"},
            "display_title": run.run_name or run.title,
            "created_at": stamp(run.created),
            "run_started_at": stamp(run.started),
            "updated_at": stamp(run.started),
            **shapes.links(url, "jobs logs check_suite cancel rerun artifacts workflow"),
            "html_url": self.link(run),
            "status": run.status,
            "conclusion": _conclusion_of(run),
            "repository": shapes.repository(self.url, self.origin, self.repository),
            "head_repository": shapes.repository(self.url, self.origin, head) if head else None,
            "pull_requests": [{"id": run.pr, "number": run.pr, "url": url, **sides}] if run.pr else [],
        }

    def workflow_shape(self, file):
        url = f"{self.url}/repos/{self.repository}/actions/workflows/{file}"
        name = next((run.workflow for run in self.runs.values() if run.file == file), file)
        about = {"name": name, "path": f".github/workflows/{file}", "state": "active", "url": url}
        times = dict.fromkeys(["created_at", "updated_at"], stamp(self._epoch))
        return shapes.identity(file) | about | times | shapes.links(url, "html badge")

    def job_shape(self, found):
        run, attempt, job = found
        url = f"{self.url}/repos/{self.repository}/actions/jobs/{job.id}"
        return {
            "id": job.id,
            "node_id": "job",
            "run_id": run.id,
            "run_attempt": attempt,
            "name": job.name,
            "url": url,
            "head_sha": run.commit,
            "head_branch": run.branch,
            "workflow_name": run.workflow,
            "labels": ["linux"],
            "status": "completed" if job.conclusion else "in_progress",
            "conclusion": job.conclusion,
            "created_at": stamp(job.started),
            "started_at": stamp(job.started),
            "completed_at": stamp(job.completed),
            "runner_id": 1,
            "runner_name": "runner",
            "runner_group_id": 1,
            "runner_group_name": "runners",
            **shapes.links(url, "run check_run"),
            "html_url": self.link(run, job),
        }

    def zip_shape(self, artifact):
        url = f"{self.url}/repos/{self.repository}/actions/artifacts/{artifact.id}"
        return {
            "id": artifact.id,
            "node_id": "artifact",
            "name": artifact.name,
            "size_in_bytes": len(artifact.content),
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": artifact.expired,
            **dict.fromkeys(["created_at", "updated_at", "expires_at"], stamp(artifact.created)),
        }

    def _find_job(self, job_id):
        """The job's run, the number of its attempt, and the job."""
        for run in self.runs.values():
            for attempt, jobs in enumerate(run.attempts, 1):
                for job in jobs:
                    if job.id == int(job_id):
                        return run, attempt, job
        return None


def _conclusion_of(run):
    if run.status != "completed":
        return None
    if run.conclusion:
        return run.conclusion
    return "failure" if any(job.conclusion == "failure" for job in run.attempts[-1]) else "success"


def _is_red(log):
    return isinstance(log, str) and bool(_FAILED.search(log))


def _stamped(job):
    prefix = f"{job.started:%Y-%m-%dT%H:%M:%S}.1234567Z "
    return ("\ufeff" + "".join(f"{prefix}{line}\r\n" for line in job.log.splitlines())).encode()
