"""Says which executor runs each platform's trials, and holds the one that runs them on this machine."""

from collections.abc import Collection
from pathlib import Path

from bot.policy.situation import Situation, TrialMachines
from bot.support.environment import named_platform
from bot.support.git import GitError, git
from bot.trials.request import Executor, TrialKind, TrialProgress, TrialRequest, TrialResult
from collectors.records import NO_PLATFORM, Origin


class LocalExecutor:
    """Runs the whole trial in `start`. A cycle that is killed loses it, which is no evidence."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._results: dict[str, TrialResult] = {}

    def start(self, request: TrialRequest) -> None:
        from bot.executors.shard import perform  # slow to import, and most cycles start no trial

        if request.kind is TrialKind.VERIFY:
            from bot.executors.local_head import perform_at_head

            self._results[request.nonce] = perform_at_head(request, self._folder)
        else:
            self._results[request.nonce] = perform(request, shard=1, folder=self._folder, python=None)

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        if result := self._results.get(request.nonce):
            return TrialProgress(over=True, results=(result,))
        return TrialProgress(over=True, found=False, problem="the cycle that ran it was stopped")


def find_executors(situation: Situation, checkout: Path | None) -> tuple[TrialMachines, dict[str, Executor]]:
    """Gives where trials can run, and the executor for each of those platforms."""
    settings = situation.settings
    if settings.trials.executor == "none":
        return TrialMachines(), {}
    commit = None
    if checkout:
        commit = _trusted_commit(checkout, situation.assessment.default_branch, situation.repository.base)

    executors: dict[str, Executor] = {}
    if settings.trials.executor == "local":
        # A pass here says nothing about another platform, so the machine has to say which one it is.
        platform = named_platform() or NO_PLATFORM
        if checkout:
            executors[platform] = LocalExecutor(checkout)
        return TrialMachines(local=platform, checkout=commit), executors

    from bot.executors.choose import executor_for  # it brings in the network's libraries, which a replay never needs

    if executor := executor_for(settings):
        executors = dict.fromkeys(_remote_platforms(situation), executor)
    return TrialMachines(remote=frozenset(executors), checkout=commit), executors


def _remote_platforms(situation: Situation) -> Collection[str]:
    if with_runners := [name for name, platform in situation.settings.platforms.items() if platform.runner]:
        return with_runners
    # With no runners named, every trial lands on the same machines, and passes there say nothing of another platform.
    known = _known_platforms(situation)
    return known if len(known) == 1 else ()


def _known_platforms(situation: Situation) -> set[str]:
    """Gives the platforms on which CI runs tests of the default branch."""
    platforms = set()
    for summary in situation.assessment.jobs:
        ran_tests = summary.passed + summary.failed > 0
        if ran_tests and summary.on_default_branch and summary.job.origin is Origin.CI:
            platforms.add(summary.job.platform)
    if platforms:
        return platforms
    # The database was lost, but the ledger still names them.
    return {tracked.platform for tracked in situation.ledger.watches.values()} - {"all"}


def _trusted_commit(checkout: Path, default_branch: str, tip: str) -> str | None:
    """Gives the checkout's commit, if it is the default branch's and nothing is edited. It could be a fork's."""
    try:
        head = git(checkout, "rev-parse", "HEAD")
        if head != tip and not _is_on_default_branch(checkout, head, default_branch):
            return None
        if git(checkout, "status", "--porcelain", "--untracked-files=no"):
            return None
    except GitError:
        return None
    return head


def _is_on_default_branch(checkout: Path, head: str, default_branch: str) -> bool:
    """Whether the default branch is checked out, at a commit that a remote's default branch has too."""
    if git(checkout, "branch", "--show-current") != default_branch:
        return False
    return bool(git(checkout, "branch", "--remotes", "--contains", head, f"*/{default_branch}"))
