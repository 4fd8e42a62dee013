"""Lists and downloads the artifacts of Actions runs."""

import io
import shutil
import tempfile
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from collectors.records import ParsedFile, holds_tests
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.replies import ArtifactReply
from collectors.sources.actions.runs import parse_timestamp
from collectors.sources.http import Gone, TooLarge
from collectors.sources.local.archives import READ_ERRORS
from collectors.sources.local.files import NO_LOGS, expand, read_file
from collectors.sources.selection import JobFilter


@dataclass(frozen=True)
class JunitArtifacts:
    """Finds the artifacts that may hold JUnit files, and reads those files."""

    api: GitHubApi
    selection: JobFilter
    warnings: list[str]

    def of_run(self, run_url: str) -> list[ArtifactReply]:
        """Lists a run's chosen artifacts, oldest first, so that originals come before their copies."""
        if not self.selection.artifacts:
            return []
        try:
            listed: list[ArtifactReply] = list(self.api.items(f"{run_url}/artifacts", "artifacts"))
        except Gone:
            return []
        listed.sort(key=lambda artifact: artifact.get("created_at") or "")

        chosen = []
        for artifact in filter(self._may_hold_tests, listed):
            if created_at := artifact.get("created_at"):
                parse_timestamp(created_at)  # an odd reply is refused here, where it is the run's error
            if int(artifact.get("size_in_bytes") or 0) > self.api.max_megabytes * 2**20:
                self.warn_left_out(artifact, "it is over collect.max_megabytes.")
            else:
                chosen.append(artifact)
        return chosen

    def read(self, artifact: ArtifactReply) -> list[ParsedFile]:
        """Downloads an artifact, and gives those of its XML files that hold tests."""
        with tempfile.TemporaryDirectory(prefix="flakewarden-") as folder:
            # One file can be uploaded with no zip around it.
            path = Path(folder, "artifact.xml" if _is_xml(artifact["name"]) else "artifact.zip")
            try:
                save_artifact(self.api, artifact["id"], path)
            except Gone:  # a rerun can make it vanish
                return []
            except TooLarge as error:
                self.warn_left_out(artifact, str(error))
                return []
            return self._read_saved(artifact, path)

    def warn_left_out(self, artifact: ArtifactReply, reason: str) -> None:
        self.warnings.append(f"Artifact {artifact['name']} was left out: {reason}")

    def _may_hold_tests(self, artifact: ArtifactReply) -> bool:
        if artifact.get("expired"):
            return False
        name = artifact["name"]
        if name.startswith("flakewarden-"):
            return False
        if name.lower().endswith((".html", ".htm")):  # unzipped, it would pass for a login page
            return False
        return self.selection.wants_artifact(name)

    def _read_saved(self, artifact: ArtifactReply, path: Path) -> list[ParsedFile]:
        passed_over: list[str] = []
        files = list(expand([path], passed_over.append))
        if any(_is_xml(name) and "__MACOSX" not in name for name in passed_over):
            self.warnings.append(f"Artifact {artifact['name']} has hidden XML files, which are not read.")

        junit_files = []
        for file in files:
            is_whole_artifact = not file.route
            if is_whole_artifact and file.refusal and file.refusal != NO_LOGS:
                self.warn_left_out(artifact, file.refusal)
            if not _is_xml(file.name):  # its other files are as a rule copies of the log
                continue
            parsed = read_file(file)
            if holds_tests(parsed):
                name = artifact["name"] + parsed.name.removeprefix(str(path))
                junit_files.append(replace(parsed, name=name))
        return junit_files


def save_artifact(api: GitHubApi, artifact_id: int, path: Path) -> None:
    """Downloads an artifact to a file. A zip's index is at its end, so it cannot be read as it arrives."""
    with path.open("wb") as file:
        api.download(_download_url(api, artifact_id), lambda body: shutil.copyfileobj(body, file))


def read_small_file(api: GitHubApi, artifact_id: int, suffix: str, limit: int) -> bytes | None:
    """Gives the artifact's first file with that suffix, or None if it is gone, damaged or over `limit` bytes."""
    try:
        packed = api.download(_download_url(api, artifact_id), lambda body: body.read(limit + 1))
    except (Gone, TooLarge):
        return None
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(suffix)]
            if not members or members[0].file_size > limit:
                return None
            with archive.open(members[0]) as file:
                return file.read(limit)
    except READ_ERRORS:
        return None


def _download_url(api: GitHubApi, artifact_id: int) -> str:
    return f"{api.path}/actions/artifacts/{artifact_id}/zip"


def _is_xml(name: str) -> bool:
    return name.lower().endswith((".xml", ".xml.gz"))
