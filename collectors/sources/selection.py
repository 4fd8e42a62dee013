"""Which runs and jobs to read, and what to call their platforms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from collectors.platforms import without_shard
from collectors.records import NO_PLATFORM

ARTIFACTS = ("*junit*", "*xunit*", "*surefire*", "*test*", "*report*", "*result*", "*xml*")
MAX_MEGABYTES = 1024
QUOTA_SHARE = 0.5  # a workflow's token shares its quota with all the repository's other workflows


@dataclass(frozen=True, kw_only=True)
class JobFilter:
    """The `[collect]` settings, as the sources need them. A job's `group` is its workflow or Jenkins project."""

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
        """Gives a job's platform. A pattern for `workflow / job` tells apart the like-named jobs of two workflows."""
        qualified_name = f"{group} / {job}"
        platform = self.platform_of(qualified_name)
        if platform != without_shard(qualified_name):  # a pattern in the settings has matched it
            return platform
        return self.platform_of(job) or NO_PLATFORM

    def wants_job(self, group: str, job: str) -> bool:
        return matches(self.jobs, job, f"{group} / {job}")

    def wants_branch(self, branch: str | None, is_pull_request: bool) -> bool:
        if is_pull_request:
            return self.pull_requests
        return branch is None or matches(self.branches, branch)

    def wants_artifact(self, name: str) -> bool:
        return bool(self.artifacts) and matches(self.artifacts, name)  # here an empty list chooses none


def matches(patterns: Sequence[str], *names: str) -> bool:
    """Whether shell-style patterns choose a thing that goes by these names, without regard to case.

    A pattern that starts with `!` leaves out. With no other pattern, everything else is chosen.
    """

    def fits(pattern: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern.lower()) for name in names)

    excluding = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    if any(map(fits, excluding)):
        return False
    choosing = [pattern for pattern in patterns if not pattern.startswith("!")]
    return not choosing or any(map(fits, choosing))
