"""Runs a trial as one build of a parameterised Jenkins job, with a parallel branch for each shard."""

import re

from bot.executors.shard_results import as_lost, result_name, with_results
from bot.settings.load import Settings
from bot.trials.request import MAX_RESULT, TrialProgress, TrialRequest
from collectors.sources.http import Gone, JsonObject, ServiceError, TooLarge, expected_shape
from collectors.sources.jenkins.addresses import job_address
from collectors.sources.jenkins.client import jenkins_client
from collectors.sources.jenkins.commits import actions_of, parameter
from collectors.sources.jenkins.source import TRIAL_PARAMETER

NONCE_PARAMETER = "FLAKEWARDEN_NONCE"
COMMIT_PARAMETER = "FLAKEWARDEN_COMMIT"
_PARAMETER_FIELDS = "actions[parameters[name,value]]"


class JenkinsExecutor:
    """The `Executor` for Jenkins. A trial's handle is first like `queue 311`, and then like `build 42`."""

    def __init__(self, url: str, settings: Settings) -> None:
        address = job_address(url)
        self._url = address.url
        self._client = jenkins_client(address.root, timeout=settings.collect.timeout_seconds)

    def check(self) -> None:
        """Refuses a job that lacks the trial's parameters. Jenkins would drop them, and then merge equal builds."""
        declared: set[str] = set()
        with expected_shape(self._url):
            job = self._client.json(f"{self._url}/api/json", tree="property[parameterDefinitions[name]]")
            for job_property in job.get("property", ()):
                declared.update(definition["name"] for definition in job_property.get("parameterDefinitions", ()))
        if missing := {NONCE_PARAMETER, COMMIT_PARAMETER, TRIAL_PARAMETER} - declared:
            raise ServiceError(
                f"{self._url} has no parameter {min(missing)}. "
                "Point it at flakewarden-trial.Jenkinsfile, and build it once by hand so that it learns them"
            )

    def start(self, request: TrialRequest) -> str | None:
        self.check()
        parameters = {
            NONCE_PARAMETER: request.nonce,
            COMMIT_PARAMETER: request.commit,
            "FLAKEWARDEN_PLATFORM": request.platform,
            "FLAKEWARDEN_SHARDS": str(request.shards),
            # Jenkins expands `$NAME` in a parameter's value, and a test's name can hold that.
            TRIAL_PARAMETER: request.to_json().replace("$", "\\u0024"),
        }
        try:
            reply = self._client.post(f"{self._url}/buildWithParameters", data=parameters, headers=self._crumb())
        except ServiceError as error:
            if error.status == 409:
                raise ServiceError(f"{self._url} is disabled: enable it in Jenkins", 409) from error
            raise
        reply.close()
        if reply.status_code not in (201, 303):  # 303: the same request is in the queue already
            raise ServiceError(f"Jenkins did not queue a build of {self._url}: it answered {reply.status_code}")
        queue_item = re.search(r"/queue/item/(\d+)", reply.headers.get("Location", ""))
        return f"queue {queue_item[1]}" if queue_item else None

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        kind, _, number = (handle or "").partition(" ")
        with expected_shape(f"trial {request.nonce}"):
            if kind == "build":
                return self._poll_build(request, int(number))
            if kind == "queue":
                return self._poll_queue_item(request, int(number))
            return self._find(request)

    def _poll_queue_item(self, request: TrialRequest, number: int) -> TrialProgress:
        item = self._client.optional_json(f"/queue/item/{number}/api/json")
        if not item:  # it is forgotten five minutes after it leaves the queue
            return self._find(request)
        if _nonce_of(item) not in (None, request.nonce):  # numbers can start again with Jenkins
            return self._find(request)
        if item.get("cancelled"):
            return as_lost(TrialProgress(), "it was cancelled in the queue")
        if build := item.get("executable"):
            return self._poll_build(request, int(build["number"]))
        return TrialProgress(handle=f"queue {number}")

    def _find(self, request: TrialRequest) -> TrialProgress:
        """Finds a trial by its nonce: in the queue first, so that one which starts meanwhile is among the builds."""
        queue = self._client.optional_json("/queue/api/json", tree=f"items[id,{_PARAMETER_FIELDS}]") or {}
        for item in queue.get("items", ()):
            if _nonce_of(item) == request.nonce:
                return TrialProgress(handle=f"queue {item['id']}")
        job = self._client.json(f"{self._url}/api/json", tree=f"builds[number,{_PARAMETER_FIELDS}]")
        for build in job["builds"]:
            if _nonce_of(build) == request.nonce:
                return self._poll_build(request, int(build["number"]))
        return TrialProgress(found=False)

    def _poll_build(self, request: TrialRequest, number: int) -> TrialProgress:
        url = f"{self._url}/{number}/"
        build = self._client.optional_json(f"{url}api/json", tree="building,result,duration")
        progress = TrialProgress(handle=f"build {number}", url=url)
        if build is None:
            return as_lost(progress, "its build was deleted")
        if build.get("building") or not build.get("result"):
            return progress
        # Jenkins does not say how long each branch held a machine, so each is taken to have held it throughout.
        progress = progress.model_copy(update={"ci_seconds": request.shards * build.get("duration", 0) / 1000})
        if build["result"] in ("ABORTED", "NOT_BUILT"):
            return as_lost(progress, "it was cancelled")
        return with_results(progress, request, lambda shard: self._read_result(url, shard))

    def _read_result(self, build_url: str, shard: int) -> bytes | None:
        url = f"{build_url}artifact/{result_name(shard)}.json"
        try:
            return self._client.download(url, lambda body: body.read(MAX_RESULT + 1))
        except (Gone, TooLarge):
            return None

    def _crumb(self) -> dict[str, str]:
        """Gives the header that Jenkins asks of a write, if it does.

        An API token needs none. A password does, with the cookie that came with it, which the client keeps.
        """
        with expected_shape("Jenkins' crumb"):
            crumb = self._client.optional_json("/crumbIssuer/api/json")
            return {crumb["crumbRequestField"]: crumb["crumb"]} if crumb else {}


def _nonce_of(build_or_queue_item: JsonObject) -> str | None:
    return parameter(actions_of(build_or_queue_item), NONCE_PARAMETER)
