"""With no server, each cycle takes the history from the artifact that the cycle before it uploaded."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from bot.history.database import Database
from bot.history.transfer import import_history
from collectors.errors import UserError
from collectors.sources.actions.api import GitHubApi
from collectors.sources.github_rest import PAGE_SIZE
from collectors.sources.http import expected_shape
from collectors.sources.local.archives import READ_ERRORS

ARTIFACT = "flakewarden-history"
WORKFLOW = ".github/workflows/flakewarden-cycle.yml"
MEMBER = "history.jsonl.gz"


def restore_history(database: Database, api: GitHubApi) -> int | None:
    """The number of jobs, or None if there is no artifact. Any other failure is an error: an empty history that went
    on from here would be uploaded in place of the good one."""
    if (artifact := _newest_artifact(api)) is None:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        packed = Path(scratch, "artifact.zip")

        def save(body: BinaryIO) -> None:
            with packed.open("wb") as file:
                shutil.copyfileobj(body, file)

        api.download(f"{api.path}/actions/artifacts/{artifact}/zip", save)
        try:
            with zipfile.ZipFile(packed) as archive:
                export = archive.extract(MEMBER, scratch)
        except (KeyError, *READ_ERRORS) as error:
            raise UserError(
                f"artifact {artifact} is damaged ({error}). Delete it to go on from the one before"
            ) from error
        return import_history(database, Path(export))


def _newest_artifact(api: GitHubApi) -> int | None:
    """Any run can upload under that name, a fork's too. Only our own cycle on the default branch is believed."""
    with expected_shape("the list of artifacts"):
        branch = api.decode(api.get(api.path))["default_branch"]
        found = api.items(f"{api.path}/actions/artifacts", "artifacts", name=ARTIFACT)
        for artifact in _newest_first(found):
            if artifact["name"] != ARTIFACT or artifact["expired"]:
                continue
            run = api.decode(api.get(f"{api.path}/actions/runs/{int(artifact['workflow_run']['id'])}"))
            ours = run["path"].partition("@")[0] == WORKFLOW and run["head_branch"] == branch
            if ours and run["event"] in ("schedule", "workflow_dispatch"):
                return int(artifact["id"])
    return None


def _newest_first(listed: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A page at a time: expired artifacts stay in the list, so hourly cycles add a page to it every four days."""
    while page := list(islice(listed, PAGE_SIZE)):
        yield from sorted(page, key=lambda each: (each["created_at"], each["id"]), reverse=True)
