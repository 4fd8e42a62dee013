"""With no server, each cycle takes the history from the artifact that the cycle before it uploaded."""

import tempfile
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bot.history.database import Database
from bot.history.transfer import import_history
from collectors.errors import UserError
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.artifacts import save_artifact
from collectors.sources.actions.replies import ArtifactReply
from collectors.sources.github_rest import PAGE_SIZE
from collectors.sources.http import JsonObject, expected_shape
from collectors.sources.local.archives import READ_ERRORS

ARTIFACT = "flakewarden-history"
WORKFLOW = ".github/workflows/flakewarden-cycle.yml"
MEMBER = "history.jsonl.gz"


def restore_history(database: Database, api: GitHubApi) -> int | None:
    """Imports the newest artifact, and gives its number of jobs, or None if there is no artifact.

    Any other failure is an error: an empty history that went on from here would be uploaded in place of the good one.
    """
    artifact_id = _newest_artifact(api)
    if artifact_id is None:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        packed = Path(scratch, "artifact.zip")
        save_artifact(api, artifact_id, packed)
        try:
            with zipfile.ZipFile(packed) as archive:
                export = archive.extract(MEMBER, scratch)
        except (KeyError, *READ_ERRORS) as error:
            raise UserError(
                f"artifact {artifact_id} is damaged ({error}). Delete it to go on from the one before"
            ) from error
        return import_history(database, Path(export))


def _newest_artifact(api: GitHubApi) -> int | None:
    with expected_shape("the list of artifacts"):
        default_branch = api.json(api.path)["default_branch"]
        listed = api.items(f"{api.path}/actions/artifacts", "artifacts", name=ARTIFACT)
        for artifact in _newest_first(listed):
            if artifact["name"] != ARTIFACT or artifact["expired"]:
                continue
            run = api.json(f"{api.path}/actions/runs/{int(artifact['workflow_run']['id'])}")
            if _is_our_cycle(run, default_branch):
                return int(artifact["id"])
    return None


def _is_our_cycle(run: JsonObject, default_branch: str) -> bool:
    """Any run can upload under that name, a fork's too. Only our own cycle on the default branch is believed."""
    if run["path"].partition("@")[0] != WORKFLOW or run["head_branch"] != default_branch:
        return False
    return run["event"] in ("schedule", "workflow_dispatch")


def _newest_first(listed: Iterator[ArtifactReply]) -> Iterator[ArtifactReply]:
    """Sorts a page at a time: expired artifacts stay in the list, so hourly cycles add a page every four days."""
    while page := list(islice(listed, PAGE_SIZE)):
        yield from sorted(page, key=lambda artifact: (artifact["created_at"], artifact["id"]), reverse=True)
