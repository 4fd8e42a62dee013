"""Failures that only a trial brings about are no evidence, and a test's own failures are never lost."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from bot.stress.store import report_of
from bot.trials.local import run_trial
from bot.trials.model import Trial, TrialEffect
from bot.verdicts.statistics import chance_of_so_many
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


def trial_of(folder, body, runs, workers=1, hash_seeds=2, **options):
    lines = "\n".join("        " + line for line in body)
    source = f"""import os, pathlib, time, unittest
CALLS = []
class Case(unittest.TestCase):
    def test_a(self):
        seed = int(os.environ["FLAKEWARDEN_SEED"])
        CALLS.append(seed)
{lines}
"""
    settings = {"runner": "unittest", "hash_seeds": hash_seeds, "workers": workers}
    outcome = Sample(folder).write({"test_a.py": source}).run("test_a.py", runs=runs, settings=settings, **options)
    return outcome, outcome.unreliable.get("test_a.py::Case::test_a")


def failing_seeds(outcome):
    return sorted(run.seed for run in outcome.runs if run.failed)


def colliding(seeds):
    """Stands in for a clash, with no race: the first two processes wait for each other, and fail these seeds."""
    return [
        "met = pathlib.Path('met')",
        "met.mkdir(exist_ok=True)",
        "if len(os.listdir(met)) < 2: (met / str(os.getpid())).touch()",
        "while len(os.listdir(met)) < 2: time.sleep(0.01)",
        f"if (met / str(os.getpid())).exists() and seed in {seeds}: raise FileExistsError('scratch')",
    ]


def test_failures_beside_a_copy_give_way_to_lone_runs_which_keep_a_real_flake(tmp_path):
    outcome, doubt = trial_of(tmp_path, [*colliding(range(3, 40)), "assert seed != 7"], runs=40, workers=2)
    assert (doubt.effect, doubt.settled) == (TrialEffect.SIDE_BY_SIDE, True)
    assert (len(outcome.runs), failing_seeds(outcome)) == (40, [7])


def test_a_lone_failure_beside_a_copy_leaves_no_claim(tmp_path):
    outcome, doubt = trial_of(tmp_path, colliding([5]), runs=20, workers=2)
    assert not doubt.settled and "rare flake, or a clash" in doubt.reason
    assert not any(run.passed or run.failed for run in outcome.runs)
    assert not report_of(outcome).results


def test_a_programs_clash_with_its_copy_is_no_evidence_either(tmp_path):
    source = """
        import os, sys
        # The trial's first twelve processes stand for those that ran side by side.
        sys.exit(int(os.path.basename(os.environ["TEST_TMPDIR"])) in range(3, 13))
    """
    sample = Sample(tmp_path).write({"program.py": source})
    outcome = sample.run(command=[sys.executable, "-S", "program.py"], runs=12, workers=2)
    assert [run.passed for run in outcome.runs] == [True] * 12
    assert [doubt.effect for doubt in outcome.unreliable.values()] == [TrialEffect.SIDE_BY_SIDE]


@pytest.mark.parametrize(
    ("check", "failing"),
    [
        ("assert len(CALLS) == 1", []),
        ("assert len(CALLS) != 4", []),
        ("assert len(CALLS) == 1 and seed != 5", [5]),
        ("assert len(CALLS) > 1", list(range(1, 9))),  # passes only once warm, which CI never is
    ],
)
def test_state_that_carries_over_gives_way_to_runs_in_new_processes(tmp_path, check, failing):
    outcome, doubt = trial_of(tmp_path, [check], runs=8)
    assert (doubt.effect, doubt.settled) == (TrialEffect.REPEATED, True)
    assert (len({run.process for run in outcome.runs}), failing_seeds(outcome)) == (8, failing)


def test_cached_random_inputs_are_one_sample_in_each_process(tmp_path):
    outcome, doubt = trial_of(tmp_path, ["self.assertAlmostEqual(CALLS[0] * 1e-9, 0)"], runs=6, probe=True)
    assert (doubt.effect, doubt.settled) == (TrialEffect.REPEATED, True)
    assert len({run.readings[0].max_abs for run in outcome.runs}) == 6


@pytest.mark.parametrize("file", ["conftest.py", "test_a.py"])
def test_tests_that_only_one_process_can_load_run_one_at_a_time(tmp_path, file):
    # The trial's second process stands for one that found the port taken.
    source = "import os\nassert '/2/' not in os.environ['TEST_TMPDIR']\ndef test_a(): pass"
    sample = Sample(tmp_path).write({"test_a.py": "def test_a(): pass", file: source})
    outcome = sample.run("test_a.py", runs=2, settings={"workers": 2, "hash_seeds": 2})
    assert ([run.passed for run in outcome.runs], outcome.errors) == ([True, True], {})
    assert "one ran at a time" in outcome.notes[-1]


def test_a_test_that_spoils_its_folder_is_not_flaky(tmp_path):
    outcome, doubt = trial_of(tmp_path, ["os.mkdir('output')"], runs=6)
    assert (doubt.effect, doubt.settled) == (TrialEffect.LEFTOVERS, False)
    assert not report_of(outcome).results


@pytest.mark.parametrize("workers", [1, 2])
def test_a_seeded_flake_stands(tmp_path, workers):
    outcome, doubt = trial_of(tmp_path, ["assert seed % 9"], runs=30, workers=workers)
    assert (doubt, failing_seeds(outcome)) == (None, [9, 18, 27])


def test_a_flake_that_no_seed_brings_back_stands_if_it_also_fails_alone(tmp_path):
    body = ["with open('count', 'a') as count: count.write('x')", "assert os.path.getsize('count') not in (9, 50)"]
    body.insert(0, "import fcntl; lock = open('lock', 'w'); self.addCleanup(lock.close); fcntl.flock(lock, 2)")
    outcome, doubt = trial_of(tmp_path, body, runs=30, workers=2)
    assert doubt is None and len(failing_seeds(outcome)) == 1


def test_a_failure_that_there_was_no_time_to_check_is_set_aside(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.trials.vetting.MIN_SECONDS", 0)
    monkeypatch.setattr("bot.trials.sandbox.Sandbox.seconds_left_of_budget", 0)
    outcome, doubt = trial_of(tmp_path, ["assert seed != 4"], runs=4)
    assert (doubt.effect, doubt.settled, failing_seeds(outcome)) == (TrialEffect.UNCHECKED, False, [])


def test_runs_are_spread_over_hash_seeds_and_a_seed_alone_gets_its_own_again(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    source = "import unittest\nclass Case(unittest.TestCase):\n    def test_a(self): raise ValueError(hash('a'))"
    project = Sample(tmp_path).write({"test_a.py": source}).project(runner="unittest", hash_seeds=3)

    def hashes(seeds):
        outcome = run_trial(Trial(seeds=seeds, vetted=False), project)
        return {run.seed: run.failure.excerpt for run in outcome.runs}

    spread = hashes([*range(1, 8), 1001])
    assert len(set(spread.values())) == 4
    assert hashes([5]) == {5: spread[5]}
    monkeypatch.setenv("PYTHONHASHSEED", "9")
    assert len(set(hashes([1, 2]).values())) == 1


@given(*[st.integers(0, 300)] * 4)
def test_the_chance_of_a_difference_is_fishers(failures, passes, other_failures, other_passes):
    expected = fisher_exact([[failures, passes], [other_failures, other_passes]], "greater").pvalue
    chance = chance_of_so_many(failures, failures + passes, other_failures, other_failures + other_passes)
    assert chance == pytest.approx(expected, rel=1e-6, abs=1e-200)
