"""What is learnt by giving other seeds to the tests that set their own. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.trials.model import TrialOutcome

_BOUND_TO_ITS_SEED = 0.8  # of the runs with other seeds fail


@dataclass(frozen=True, kw_only=True)
class LuckyTest:
    """A test that passes with its own seed, and fails with some others."""

    test: str
    runs: int
    failures: int
    seed: int  # of the first that failed, for `stress --offset-seeds`
    message: str


def belongs_to_its_seed(failures: int, runs: int) -> bool:
    """Whether it fails so often with other seeds that its expected values must come from its own."""
    return failures > _BOUND_TO_ITS_SEED * runs


def lucky_tests(outcome: TrialOutcome, varied: TrialOutcome) -> Sequence[LuckyTest]:
    """The rarest failures come first: a test that fails often is more likely to count on its inputs."""
    passing = {run.test for run in outcome.runs if run.passed} - {run.test for run in outcome.runs if run.failed}
    found = []
    for test, runs in varied.by_test().items():
        failures = [(run.seed, run.failure.signature) for run in runs if run.failure]
        if not failures or test not in passing or belongs_to_its_seed(len(failures), len(runs)):
            continue
        seed, signature = failures[0]
        message = signature.message or signature.exception or signature.kind
        found.append(LuckyTest(test=test, runs=len(runs), failures=len(failures), seed=seed, message=message))
    return sorted(found, key=lambda lucky: lucky.failures / lucky.runs)
