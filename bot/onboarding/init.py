"""The files that `init` writes: settings from the git remote, and CI files that install a pinned flakewarden."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import tomlkit

from bot.onboarding.ci_files.reading import JENKINSFILES, WORKFLOWS, workflow_name, workflow_paths
from bot.settings.files import FILE_NAME
from bot.settings.load import Settings
from bot.support.git import GitError, git
from bot.support.remotes import Remote, project_remote
from bot.support.templating import environment
from collectors.errors import UserError

_PLAIN_URL = re.compile(r"(?:https?|ssh|file)://[\w.@:/~+%-]+", re.ASCII)  # it goes into YAML, Groovy and a shell
_WHOLE_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_PATTERN_CHARACTER = re.compile(r"[\\*?+\[\]!]")


@dataclass(frozen=True, slots=True)
class Pin:
    source: str
    revision: str  # a whole commit: a tag or a branch can be moved


def pin(source: str | None, revision: str | None, folder: Path) -> Pin | None:
    """Resolves `--source` and `--revision`, or gives None if no source is known.

    By default the source is where this flakewarden was itself installed from, if that was git.
    """
    if not source:
        installed = _installed_from()
        if installed is None:
            if revision:
                raise UserError("--revision needs --source, the git URL of flakewarden")
            return None
        source = installed.source
        revision = revision or installed.revision
    source = source.removeprefix("git+")
    _check_source(source)
    return Pin(source, _commit_of(source, revision or "HEAD", folder))


def _installed_from() -> Pin | None:
    record = distribution("flakewarden").read_text("direct_url.json")  # written by pip and uv, as PEP 610 says
    origin = json.loads(record or "{}")
    if "vcs_info" not in origin:
        return None
    return Pin(origin["url"], origin["vcs_info"]["commit_id"])


def _check_source(source: str) -> None:
    if not _PLAIN_URL.fullmatch(source) or "@" in urlsplit(source).path:
        raise UserError(
            "--source must be a git URL such as https://git.example.org/flakewarden; a tag goes in --revision"
        )
    url = urlsplit(source)
    if "@" not in url.netloc:
        return
    if url.scheme == "ssh" and not url.password:  # the user in ssh://git@host is no secret
        return
    raise UserError("take the credentials out of --source: it is written into files that you commit")


def _commit_of(source: str, revision: str, folder: Path) -> str:
    if _WHOLE_COMMIT.fullmatch(revision):
        return revision
    peeled = revision + "^{}"  # git's name for the commit behind an annotated tag
    commits = {}
    for line in git(folder, "ls-remote", "--", source, revision, peeled).splitlines():
        commit, ref = line.split()
        commits[ref] = commit
    for ref in (f"refs/tags/{peeled}", f"refs/tags/{revision}", f"refs/heads/{revision}", revision):
        if ref in commits:
            return commits[ref]
    raise UserError(f"{source} has no branch or tag {revision}. A commit must be given whole")


def plan_files(root: Path, settings: Settings, pinned: Pin | None, jenkins: list[str], pages: bool) -> dict[str, str]:
    """Gives the text of each file by its path from the root. With no pin, there is only the settings file."""
    remote = project_remote(root)
    remote_repository = remote.repository if remote else None
    repository = settings.repository or remote_repository or settings.github_repository
    jenkins_jobs = jenkins or settings.collect.jenkins
    values: dict[str, object] = {
        "repository": repository,
        "branch": settings.default_branch or _default_branch(root, remote),
        "jenkins": jenkins_jobs,
    }
    templates = environment(settings.template_overrides)
    templates.filters["toml"] = lambda value: tomlkit.item(value).as_string()
    files = {FILE_NAME: templates.get_template(f"init/{FILE_NAME}").render(values)}
    if not pinned:
        return files

    values |= {
        "platforms": settings.platforms,
        "pages": pages,
        "workflows": _pull_request_workflows(root),
        "source": pinned.source,
        "revision": pinned.revision,
    }
    for path in _ci_paths(repository, jenkins_jobs):
        files[path] = templates.get_template(f"init/{Path(path).name}").render(values)
    return files


def _ci_paths(repository: str | None, jenkins_jobs: list[str]) -> list[str]:
    if jenkins_jobs:
        return JENKINSFILES
    if repository:
        return WORKFLOWS
    raise UserError(
        "no git remote names a GitHub repository: add one, set GITHUB_REPOSITORY, or give --jenkins JOB_URL"
    )


def _default_branch(root: Path, remote: Remote | None) -> str | None:
    prefix = f"refs/remotes/{remote.name if remote else 'origin'}/"
    try:
        return git(root, "symbolic-ref", f"{prefix}HEAD").removeprefix(prefix)
    except GitError:  # only a clone records the remote's HEAD
        return None


def _pull_request_workflows(root: Path) -> list[str]:
    """Lists the project's own workflows that a pull request starts, spelt for the `workflows:` key of a trigger."""
    patterns = []
    for path in workflow_paths(root):
        if not path.name.startswith("flakewarden-") and b"pull_request" in path.read_bytes():
            name = workflow_name(path, root)
            patterns.append(_PATTERN_CHARACTER.sub(r"\\\g<0>", name))  # that key takes patterns
    return patterns
