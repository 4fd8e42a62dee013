"""Fetches what a pull request's own run of flakewarden-stress.yml uploads: the results of `stress` and `review`."""

import json
from contextlib import closing
from typing import Any

from bot.collect.sources import github_api
from bot.policy.comments.stress_check import STRESS_ARTIFACT, WORKFLOW, StressCheck, parse_stress_check
from bot.policy.forge import Pull
from bot.policy.verification.own_run import OwnRun, ReviewReport
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.actions.artifacts import read_small_file
from collectors.sources.actions.runs import workflow_file
from collectors.sources.http import Gone, expected_shape

REVIEW_ARTIFACT = "flakewarden-review"
MAX_BYTES = 5 << 20


def read_stress_check(settings: Settings, pull: Pull) -> StressCheck | None:
    try:
        document = stress_result(settings, pull.head)
    except UserError:
        return None  # the token may not read Actions, and the comment is worth having without it
    return parse_stress_check(document) if document else None


def read_own_run(settings: Settings, pull: Pull) -> OwnRun | None:
    """Gives what `flakewarden review` reported for the pull request's head, or None if it has not."""
    try:
        upload = _newest_upload(settings, pull.head, REVIEW_ARTIFACT)
    except UserError:
        return None
    if upload is None:
        return None
    content, url = upload
    try:
        return OwnRun(ReviewReport.from_json(content), url)
    except UserError:
        return OwnRun(None, url)


def stress_result(settings: Settings, head: str) -> dict[str, Any] | None:
    """Gives this commit's newest result, with the run's address added as `url`. A fork can have written anything."""
    upload = _newest_upload(settings, head, STRESS_ARTIFACT)
    if upload is None:
        return None
    content, url = upload
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict):
        return None
    return {**document, "url": url}


def _newest_upload(settings: Settings, head: str, name: str) -> tuple[bytes, str | None] | None:
    """Gives the file in an artifact of this commit's newest run, and that run's address."""
    if not settings.github_repository:
        return None
    with closing(github_api(settings, settings.github_repository)) as api, expected_shape("the stress check's run"):
        try:
            runs = api.items(f"{api.path}/actions/runs", "workflow_runs", head_sha=head)
            stress_runs = [run for run in runs if workflow_file(run) == WORKFLOW and run["head_sha"] == head]
            if not stress_runs:
                return None
            newest = max(stress_runs, key=lambda run: run["id"])
            artifacts = api.items(f"{api.path}/actions/runs/{newest['id']}/artifacts", "artifacts")
            artifact_ids = [artifact["id"] for artifact in artifacts if artifact["name"] == name]
        except Gone:
            return None
        if not artifact_ids:
            return None
        content = read_small_file(api, max(artifact_ids), ".json", MAX_BYTES)
    return (content, newest.get("html_url")) if content else None
