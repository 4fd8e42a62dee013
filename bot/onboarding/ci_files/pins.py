"""Checks that what runs beside a token that can write is named by a whole commit, since a tag can be moved."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files.located_yaml import table_at, text_at
from bot.onboarding.ci_files.reading import CiFile

_PINNED = re.compile(r".*@(?:[0-9a-f]{40}|(?:sha256:)?[0-9a-f]{64})(?:#.*)?", re.IGNORECASE)
_SECRET = re.compile(r"\bsecrets(?:\.(?!GITHUB_TOKEN\b)|\[|: *inherit)")
# One that is a variable or a folder says nothing here, and is its owner's choice.
_SOURCE = re.compile(r"""\bFLAKEWARDEN_SOURCE["']?\s*[:=]\s*["']?(git\+[^\s"'$]+)(?![^\s"'])""")


def check_actions(file: CiFile) -> Iterator[Check]:
    """Jobs of one workflow can reach each other, so GitHub's advice holds for all if one can write."""
    if not _can_write(file):
        return
    for action in _actions_of(file):
        if action.startswith("./") or _PINNED.fullmatch(action):
            continue
        risk = f"{action} is not pinned, in a workflow that can write"
        if action.startswith("docker://"):
            yield file.warning(f"{risk}. Name the image by its digest: IMAGE@sha256:DIGEST")
            continue
        name, _, tag = action.partition("@")
        repository = "/".join(name.split("/")[:2])
        lookup = f"git ls-remote https://github.com/{repository} '{tag}' '{tag}^{{}}'"
        yield file.warning(f"{risk}. Write `{name}@COMMIT # {tag}`, with the last commit that this prints: {lookup}")


def check_own_source(file: CiFile) -> Iterator[Check]:
    """Checks the line that installs flakewarden itself."""
    is_on_githubs_runners = any(text_at(job.table, "runs-on").startswith("ubuntu-") for job in file.jobs)
    has_ssh_set_up = "ssh" in file.code.lower().replace("git+ssh://", "")
    for source in _sources_of(file):
        if not _PINNED.fullmatch(source):
            advice = "End it with `@` and a whole commit, which `git ls-remote GIT_URL TAG` prints"
            yield file.warning(f"FLAKEWARDEN_SOURCE names no commit, so what it installs can change. {advice}")
        needs_a_key = source.startswith("git+ssh:") and not has_ssh_set_up
        if is_on_githubs_runners and (needs_a_key or source.startswith("git+file:")):
            yield file.warning("GitHub's runners cannot reach FLAKEWARDEN_SOURCE. Give it an https:// address")


def check_sources_agree(files: list[CiFile]) -> Iterator[Check]:
    names_by_revision = defaultdict(list)
    for file in files:
        for source in _sources_of(file):
            revision = source.partition("#")[0].rpartition("@")[2]
            names_by_revision[revision].append(file.name)
    if len(names_by_revision) > 1:
        listed = "; ".join(f"{revision[:12]} in {', '.join(names)}" for revision, names in names_by_revision.items())
        detail = f"they install different revisions of flakewarden: {listed}. Put one commit in each FLAKEWARDEN_SOURCE"
        yield Check("CI files", CheckStatus.WARNING, detail)


def _sources_of(file: CiFile) -> list[str]:
    return list(dict.fromkeys(_SOURCE.findall(file.code)))


def _actions_of(file: CiFile) -> list[str]:
    """Gives each action and reusable workflow once."""
    used = [text_at(table, "uses") for job in file.jobs for table in (job.table, *job.steps)]
    return [action for action in dict.fromkeys(used) if action]


def _can_write(file: CiFile) -> bool:
    if _SECRET.search(file.code):  # nothing here says what that may do
        return True
    for job in file.jobs:
        permissions = file.permissions_of(job)
        if permissions in (None, "write-all") or "write" in table_at(permissions).values():
            return True
    return False
