"""Which runs and jobs to read, and what to call their platforms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from collectors.platforms import without_shard

ARTIFACTS = ("*junit*", "*xunit*", "*surefire*", "*test*", "*report*", "*result*", "*xml*")
MAX_MEGABYTES = 1024


@dataclass(frozen=True)
class JobFilter:
    platform_of: Callable[[str], str] = without_shard
    workflows: Sequence[str] = ()
    jobs: Sequence[str] = ()
    branches: Sequence[str] = ()
    pull_requests: bool = True
    artifacts: Sequence[str] = ARTIFACTS
    trusted_events: Sequence[str] = ()
    trusted_branches: Sequence[str] = ()
    trust_jenkins_pull_requests: bool = False
    repository: str | None = None  # tells the project's checkout from a shared library's

    def platform(self, group: str, job: str) -> str:
        """A pattern may be for `workflow / job`, which tells apart the like-named jobs of two workflows."""
        qualified = f"{group} / {job}"
        if (platform := self.platform_of(qualified)) != without_shard(qualified):
            return platform
        return self.platform_of(job) or "default"

    def wants_job(self, group: str, job: str) -> bool:
        return matches(self.jobs, job, f"{group} / {job}")

    def wants_branch(self, branch: str | None, is_pull_request: bool) -> bool:
        return self.pull_requests if is_pull_request else branch is None or matches(self.branches, branch)

    def wants_artifact(self, name: str) -> bool:
        return bool(self.artifacts) and matches(self.artifacts, name)


def matches(patterns: Sequence[str], *names: str) -> bool:
    """Whether a thing that goes by these names is chosen. With no pattern that chooses, everything is."""

    def fits(pattern: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern.lower()) for name in names)

    choosing = [pattern for pattern in patterns if not pattern.startswith("!")]
    left_out = any(fits(pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    return not left_out and (not choosing or any(map(fits, choosing)))
