"""Which executor runs each platform's trials, and the one that runs them on this machine."""

from pathlib import Path

from bot.policy.situation import Situation, TrialMachines
from bot.support.environment import named_platform
from bot.support.git import GitError, git
from bot.trials.request import Executor, TrialProgress, TrialRequest, TrialResult
from collectors.records import NO_PLATFORM, Origin


class LocalExecutor:
    """Runs the whole trial in `start`. A cycle that is killed loses it, which is no evidence."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._results: dict[str, TrialResult] = {}

    def start(self, request: TrialRequest) -> None:
        from bot.executors.shard import perform

        self._results[request.nonce] = perform(request, 1, self._folder, None)

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        if result := self._results.get(request.nonce):
            return TrialProgress(over=True, results=(result,))
        return TrialProgress(over=True, found=False, problem="the cycle that ran it was stopped")


def find_executors(situation: Situation, checkout: Path | None) -> tuple[TrialMachines, dict[str, Executor]]:
    settings, assessment = situation.settings, situation.assessment
    if settings.trials.executor == "none":
        return TrialMachines(), {}
    commit = _trusted_commit(checkout, assessment.default_branch, situation.repository.base) if checkout else None
    seen = {
        one.job.platform
        for one in assessment.jobs
        if one.on_default_branch and one.job.origin is Origin.CI and one.passed + one.failed
    }
    seen = seen or {watch.platform for watch in situation.ledger.watches.values()} - {"all"}  # the database was lost
    if settings.trials.executor == "local":
        # A pass here says nothing about another platform, so the machine has to say which one it is.
        platform = named_platform() or NO_PLATFORM
        return TrialMachines(local=platform, checkout=commit), {platform: LocalExecutor(checkout)} if checkout else {}
    from bot.executors.choose import executor_for

    executor = executor_for(settings)
    # With no table, every trial lands on the same machines, and passes there say nothing of another platform.
    platforms = [name for name, about in settings.platforms.items() if about.runner] or (seen if len(seen) == 1 else ())
    executors = dict.fromkeys(platforms, executor) if executor else {}
    return TrialMachines(remote=frozenset(executors), checkout=commit), executors


def _trusted_commit(checkout: Path, default_branch: str, tip: str) -> str | None:
    """The checkout's, if it is the default branch with nothing edited: it could as well be a fork's."""
    try:
        head = git(checkout, "rev-parse", "HEAD")
        ours = head == tip or (
            git(checkout, "branch", "--show-current") == default_branch
            and git(checkout, "branch", "--remotes", "--contains", head, f"*/{default_branch}")
        )
        return head if ours and not git(checkout, "status", "--porcelain", "--untracked-files=no") else None
    except GitError:
        return None
