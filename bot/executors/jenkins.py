"""A trial as one build of a parameterised Jenkins job, with a parallel branch for each shard."""

import re
from typing import Any

from bot.executors.shard_results import ended, lost, result_name
from bot.settings.load import Settings
from bot.trials.request import MAX_RESULT, TrialProgress, TrialRequest
from collectors.sources.http import Gone, ServiceError, TooLarge, expected_shape
from collectors.sources.jenkins.api import jenkins_client, job_address
from collectors.sources.jenkins.source import TRIAL_PARAMETER

NONCE = "FLAKEWARDEN_NONCE"
_PARAMETERS = "actions[parameters[name,value]]"


class JenkinsExecutor:
    """A handle is `queue 311` or `build 42`."""

    def __init__(self, url: str, settings: Settings) -> None:
        address = job_address(url)
        self._url = address.url
        self._client = jenkins_client(address.root, timeout=settings.collect.timeout_seconds)

    def start(self, request: TrialRequest) -> str | None:
        self.check()
        values = {
            NONCE: request.nonce,
            "FLAKEWARDEN_COMMIT": request.commit,
            "FLAKEWARDEN_PLATFORM": request.platform,
            "FLAKEWARDEN_SHARDS": str(request.shards),
            # Jenkins expands `$NAME` in a parameter's value, and a test's name can hold that.
            TRIAL_PARAMETER: request.to_json().replace("$", "\\u0024"),
        }
        url = f"{self._url}/buildWithParameters"
        try:
            reply = self._client.post(url, data=values, headers=self._crumb())
        except ServiceError as error:
            if error.status == 409:
                raise ServiceError(f"{self._url} is disabled: enable it in Jenkins", 409) from error
            raise
        reply.close()
        if reply.status_code not in (201, 303):  # 303: the same request is in the queue already
            raise ServiceError(f"Jenkins did not queue a build of {self._url}: it answered {reply.status_code}")
        item = re.search(r"/queue/item/(\d+)", reply.headers.get("Location", ""))
        return f"queue {item[1]}" if item else None

    def check(self) -> None:
        """Jenkins silently drops the parameters that a job does not declare, and then merges equal builds."""
        with expected_shape(self._url):
            job = self._client.json(f"{self._url}/api/json", tree="property[parameterDefinitions[name]]")
            declared = {each["name"] for one in job.get("property", ()) for each in one.get("parameterDefinitions", ())}
        if missing := {NONCE, TRIAL_PARAMETER, "FLAKEWARDEN_COMMIT"} - declared:
            raise ServiceError(
                f"{self._url} has no parameter {min(missing)}. "
                "Point it at flakewarden-trial.Jenkinsfile, and build it once by hand so that it learns them"
            )

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        with expected_shape(f"trial {request.nonce}"):
            kind, _, number = (handle or "").partition(" ")
            if kind == "build":
                return self._poll_build(request, int(number))
            item = self._client.optional_json(f"/queue/item/{int(number)}/api/json") if kind == "queue" else None
            if item and _nonce(item) in (None, request.nonce):  # numbers can start again with Jenkins
                if item.get("cancelled"):
                    return lost(TrialProgress(), "it was cancelled in the queue")
                started = item.get("executable")
                return self._poll_build(request, int(started["number"])) if started else TrialProgress(handle=handle)
            return self._find(request)  # an item is forgotten five minutes after it leaves the queue

    def _find(self, request: TrialRequest) -> TrialProgress:
        """The queue first, so that an item that starts between the two looks is seen by the second."""
        queue = self._client.optional_json("/queue/api/json", tree=f"items[id,{_PARAMETERS}]") or {}
        for item in queue.get("items", ()):
            if _nonce(item) == request.nonce:
                return TrialProgress(handle=f"queue {item['id']}")
        for build in self._client.json(f"{self._url}/api/json", tree=f"builds[number,{_PARAMETERS}]")["builds"]:
            if _nonce(build) == request.nonce:
                return self._poll_build(request, int(build["number"]))
        return TrialProgress(found=False)

    def _poll_build(self, request: TrialRequest, number: int) -> TrialProgress:
        url = f"{self._url}/{number}/"
        build = self._client.optional_json(f"{url}api/json", tree="building,result,duration")
        progress = TrialProgress(handle=f"build {number}", url=url)
        if build is None:
            return lost(progress, "its build was deleted")
        if build.get("building") or not build.get("result"):
            return progress
        # Jenkins does not say how long each branch held a machine, so each is taken to have held it throughout.
        progress = progress.model_copy(update={"ci_seconds": request.shards * build.get("duration", 0) / 1000})
        if build["result"] in ("ABORTED", "NOT_BUILT"):
            return lost(progress, "it was cancelled")
        return ended(request, progress, lambda shard: self._read(f"{url}artifact/{result_name(shard)}.json"))

    def _read(self, url: str) -> bytes | None:
        try:
            return self._client.download(url, lambda body: body.read(MAX_RESULT + 1))
        except (Gone, TooLarge):
            return None

    def _crumb(self) -> dict[str, str]:
        """An API token needs none. A password does, with the cookie that came with it, which the client keeps."""
        with expected_shape("Jenkins' crumb"):
            crumb = self._client.optional_json("/crumbIssuer/api/json")
            return {crumb["crumbRequestField"]: crumb["crumb"]} if crumb else {}


def _nonce(item: Any) -> str | None:
    parameters = (each for action in item.get("actions") or () if action for each in action.get("parameters", ()))
    return next((each.get("value") for each in parameters if each.get("name") == NONCE), None)
