"""Running tests with a patch in place of their files, and the ways in which a patch can fail to hold."""

from collections.abc import Mapping, Sequence

from bot.fix.measure.session import MeasuringSession
from bot.fix.measure.site_identity import SiteIdentities
from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.trials.model import Trial, TrialOutcome, TrialRun


class NotVerified(Exception):
    """The patch did not hold. The message says how."""

    def __init__(self, reason: str, seeds: Sequence[int] = ()) -> None:
        super().__init__(reason)
        self.seeds = seeds  # fresh ones that failed


class NotRepeatable(NotVerified):
    """A statistic did not come back with its seed, so its scatter is not that of a sample."""


class PatchedRuns:
    """The trials of one patch. `before` and `after` know an assertion again in the files without it and with it."""

    def __init__(self, session: MeasuringSession, texts: Mapping[str, bytes]) -> None:
        self._session = session
        self.texts = texts
        self.modules = IndexedModules(lambda file: texts.get(file) or session.read(file))
        self.before = SiteIdentities(session.finder.modules, texts)
        self.after = SiteIdentities(self.modules, texts)

    def run(self, trial: Trial, share: float | None = None) -> TrialOutcome:
        outcome = self._session.run("Verifying", trial, share)
        for file, failure in outcome.errors.items():
            raise NotVerified(f"{file} cannot be imported with the patch: {failure.signature.message}")
        for test, reason in outcome.unsettled.items():
            raise NotVerified(f"no claim can be made about {test} ({reason})")
        if outcome.invalid:
            raise NotVerified(f"the tests never loaded the patched {', '.join(outcome.unloaded)}")
        return outcome

    def require_passes(self, trial: Trial, which_seed: str, share: float | None = None) -> list[TrialRun]:
        runs = self.run(trial, share).runs
        if failed := [run for run in runs if run.failed]:
            reason = f"it still fails with {which_seed} ({failed[0].seed}): {failure_message(failed[0])}"
            is_fresh = share is not None  # only the trial of fresh seeds is long enough to have a share
            raise NotVerified(reason, [run.seed for run in failed] if is_fresh else ())
        passed = [run for run in runs if run.passed]
        if not passed:
            raise NotVerified("it no longer runs")
        return passed


def failure_message(run: TrialRun) -> str:
    if not run.failure:
        return ""
    signature = run.failure.signature
    return signature.message or signature.exception or signature.kind.value
