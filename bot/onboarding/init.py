"""The files that `init` writes: settings from the git remote, and CI files that install a pinned flakewarden."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import tomlkit

from bot.settings.load import FILE_NAME, Settings
from bot.support.git import GitError, git
from bot.support.templating import environment
from collectors.errors import UserError

_REMOTE = re.compile(r"(?:\w+://(?:[^@/]+@)?[^/]+/|[^@/]+@[^:/]+:/?)(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?")
_SOURCE = re.compile(r"(?:https?|ssh|file)://[\w.@:/~+%-]+", re.ASCII)  # goes into YAML, Groovy and a shell
_WORKFLOW_NAME = re.compile(r"""^name:[ \t]*(?:"(.*)"|'(.*)'|(.*?))[ \t]*(?: #.*)?$""", re.MULTILINE)
_WORKFLOWS = ("cycle", "comment", "command", "stress", "trial")


@dataclass(frozen=True, slots=True)
class Pin:
    source: str
    revision: str  # a whole commit: a tag or a branch can be moved


def pin(source: str | None, revision: str | None, folder: Path) -> Pin | None:
    """By default, where this flakewarden was itself installed from, if that was git."""
    if not source:
        origin = json.loads(distribution("flakewarden").read_text("direct_url.json") or "{}")
        if "vcs_info" not in origin:
            if revision:
                raise UserError("--revision needs --source, the git URL of flakewarden")
            return None
        source, revision = origin["url"], revision or origin["vcs_info"]["commit_id"]
    source = str(source).removeprefix("git+")
    if not _SOURCE.fullmatch(source) or "@" in urlsplit(source).path:
        raise UserError(
            "--source must be a git URL such as https://git.example.org/flakewarden; a tag goes in --revision"
        )
    if "@" in urlsplit(source).netloc and (urlsplit(source).password or not source.startswith("ssh")):
        raise UserError("take the credentials out of --source: it is written into files that you commit")
    if revision and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", revision):
        return Pin(source, revision)
    wanted = revision or "HEAD"
    listed = git(folder, "ls-remote", "--", source, wanted, f"{wanted}^{{}}")
    commits = {name: commit for commit, name in map(str.split, listed.splitlines())}
    for name in (f"refs/tags/{wanted}^{{}}", f"refs/tags/{wanted}", f"refs/heads/{wanted}", wanted):
        if name in commits:
            return Pin(source, commits[name])
    raise UserError(f"{source} has no branch or tag {wanted}. A commit must be given whole")


def plan_files(root: Path, settings: Settings, pinned: Pin | None, jenkins: list[str], pages: bool) -> dict[str, str]:
    """Their texts, by path from the root."""
    remote, repository = _remote(root)
    repository = settings.repository or repository or settings.github_repository
    branch = settings.default_branch or _default_branch(root, remote)
    jenkins = jenkins or settings.collect.jenkins
    templates = environment(settings.template_overrides)
    templates.filters["toml"] = lambda value: tomlkit.item(value).as_string()
    facts = {"repository": repository, "branch": branch, "jenkins": jenkins}
    files = {FILE_NAME: templates.get_template(f"init/{FILE_NAME}").render(facts)}
    if not pinned:
        return files
    if jenkins:
        paths = [f"flakewarden-{name}.Jenkinsfile" for name in ("cycle", "trial")]
    elif repository:
        paths = [f".github/workflows/flakewarden-{name}.yml" for name in _WORKFLOWS]
    else:
        raise UserError(
            "no git remote names a GitHub repository: add one, set GITHUB_REPOSITORY, or give --jenkins JOB_URL"
        )
    more = {"platforms": settings.platforms, "pages": pages, "workflows": _workflow_names(root)}
    for path in paths:
        template = templates.get_template(f"init/{Path(path).name}")
        files[path] = template.render(facts | more, source=pinned.source, revision=pinned.revision)
    return files


def _remote(root: Path) -> tuple[str, str | None]:
    """The remote's name and its repository's. In a fork's clone, the project's own CI is at `upstream`."""
    for remote in ("upstream", "origin"):
        with suppress(GitError):
            if found := _REMOTE.fullmatch(git(root, "config", "--get", f"remote.{remote}.url")):
                return remote, found["name"]
    return "origin", None


def _default_branch(root: Path, remote: str) -> str | None:
    with suppress(GitError):
        return git(root, "symbolic-ref", f"refs/remotes/{remote}/HEAD").removeprefix(f"refs/remotes/{remote}/")
    return None


def _workflow_names(root: Path) -> list[str]:
    """Of those that a pull request starts. GitHub calls a workflow with no name by its path."""
    names = []
    for path in sorted((root / ".github" / "workflows").glob("*.y*ml")):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if "pull_request" in text and not path.name.startswith("flakewarden-"):
            found = _WORKFLOW_NAME.search(text)
            names.append("".join(found.groups("")) if found else path.relative_to(root).as_posix())
    return [re.sub(r"[\\*?+\[\]!]", r"\\\g<0>", name) for name in names]  # `workflows:` takes patterns
