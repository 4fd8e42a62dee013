"""The checks of a moved bound, with the probe run in this process."""

import numpy as np
import pytest

from bot.fix.bounds.decision import judge_bounds
from bot.fix.bounds.series import bound_series_of
from bot.fix.bounds.verifying import BoundChecks
from bot.fix.measure.runs import Measurement
from bot.fix.measure.site_identity import SiteIdentities
from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.fix.tolerances.patched_runs import NotRepeatable, NotVerified
from bot.trials.model import Trial, TrialOutcome
from tests.support.probing import FILE, Probed

BODY = "score = rng.normal(0.9, 0.01)\nassert score > 0.88"


class RunsInProcess:
    def __init__(self, patched):
        self.texts = {FILE: patched.source.encode()}
        self.modules = IndexedModules(self.texts.__getitem__)
        self.before = self.after = SiteIdentities(self.modules, ())

    def run(self, trial):
        probed = Probed(trial.edits[FILE].decode().partition("\n")[2])
        return TrialOutcome(runs=tuple(probed.run(seed) for seed in trial.seeds))


@pytest.fixture(scope="module")
def check():
    probed = Probed(BODY)
    measurement = Measurement("test", tuple(probed.run(seed) for seed in range(200)))
    (move,) = judge_bounds(bound_series_of(measurement.runs))

    def check_patch(body):
        patched = Probed(body.format(limit=move.value))
        patched.names["other"] = np.random.default_rng(0)
        replayed = [patched.run(run.seed) for run in (*measurement.failures, *measurement.runs[:20])]
        return BoundChecks(RunsInProcess(patched), [move]).check_test(measurement, Trial(), replayed)

    return check_patch


@pytest.mark.parametrize("assertion", ["score > {limit}", "float({limit}) < score"])
def test_a_sound_patch_catches_the_planted_shift(check, assertion):
    (evidence,) = check(f"score = rng.normal(0.9, 0.01)\nassert {assertion}")
    assert "in 20 of 20 runs" in evidence


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("score = rng.normal(0.9, 0.01)\nassert score > 0.5", NotVerified, "does not get the limit"),
        ("score = rng.normal(0.9, 0.01)\npass", NotVerified, "not seen to run"),
        ("score = other.normal(0.9, 0.001)\nassert score > {limit}", NotRepeatable, "and then"),
        ("try:\n assert rng.normal(0.9, 0.01) > {limit}\nexcept AssertionError: pass", NotVerified, "lets a shift"),
    ],
)
def test_a_patch_that_does_not_hold_is_found_out(check, body, error, words):
    with pytest.raises(error, match=words):
        check(body)
