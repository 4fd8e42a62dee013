"""`fix` names each cause that has no patch, and copes with tests that bring their own seeds. With real runs."""

import sys

import pytest

from bot.fix.model import RefusalKind
from bot.settings.load import Settings
from collectors.records import Kind, Signature
from tests.support.tolerances import added, fix, write

pytestmark = pytest.mark.slow

CAUSES = """
    import pathlib, random, time, unittest

    def mean(values):
        password = "a text, which may be a secret"
        return sum(values) / len(values)

    def choose(seed):
        return random.randrange(6)

    class T(unittest.TestCase):
        def test_empty_draw(self):
            count = random.randrange(6)
            assert mean([0.5] * count) == 0.5

        def test_clock(self):
            start = time.perf_counter_ns()
            elapsed = time.perf_counter_ns() - start + random.randrange(3) * 10**12
            self.assertLess(elapsed, 2 * 10**12)

        def test_set(self):
            assert list({"up", "down"}) == ["up", "down"]

        def test_set_reversed(self):
            assert list({"up", "down"}) == ["down", "up"]

        def test_race(self):
            with pathlib.Path("runs").open("a") as file:  # in place of a scheduler: what no seed decides
                file.write("x")
                assert file.tell() % 5 != 3

        def test_ignored_seed(self):
            assert choose(seed=7) != 0

        def test_own_seed(self):
            assert random.Random(0).randrange(6) != 1
"""


@pytest.fixture
def causes(tmp_path):
    write(tmp_path, {"test_a.py": CAUSES})
    settings = Settings(trials={"runner": "unittest"})  # which starts sooner
    return lambda name, **options: fix(tmp_path, f"test_a.py::T::{name}", settings, runs=20, **options)


@pytest.mark.parametrize("name", ["test_set", "test_set_reversed"])
def test_hash_order_is_found_whether_the_first_hash_seed_passes_or_fails(causes, name):
    proposal = causes(name)
    assert (proposal.decision, proposal.cause) == ("refuse", "hash_order")
    assert proposal.reason.count("PYTHONHASHSEED=") == 2


def test_a_limit_on_a_clock_is_not_moved(causes):
    proposal = causes("test_clock")
    assert (proposal.ground, proposal.cause) == (RefusalKind.CLOCK, "timing")
    assert "time.perf_counter_ns at test_a.py:1" in proposal.reason


def test_a_seed_that_both_fails_and_passes_is_timing(causes):
    proposal = causes("test_race")
    assert (proposal.ground, proposal.cause, proposal.bug) == (RefusalKind.UNREPEATABLE, "timing", False)


def test_a_rare_draw_comes_with_its_numbers_and_no_texts(causes, flakewarden):
    proposal = causes("test_empty_draw")
    assert (proposal.decision, proposal.cause, proposal.bug) == ("refuse", "input", False)
    assert proposal.evidence[1:] == (
        "In that run, mean (test_a.py:6) had values = [].",
        "In that run, test_empty_draw (test_a.py:14) had count = 0.",
    )
    assert "ZeroDivisionError" in flakewarden(*proposal.repeat.split()[1:], "--no-store", status=1).stdout


def test_an_ignored_seed_is_a_bug(causes):
    proposal = causes("test_ignored_seed")
    assert (proposal.ground, proposal.cause, proposal.bug) == (RefusalKind.IGNORED_SEED, "bug", True)


SEEDED = """
    import numpy as np
    import pytest

    def product(rng, dtype=np.float32):
        a, b = rng.uniform(-1, 1, (2, 4, 16)).astype(dtype)
        return a @ b.T, a.astype(float) @ b.T.astype(float)

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize("start", range(70))
    def test_many_seeds(start, dtype):
        actual, expected = product(np.random.RandomState(start), dtype)
        np.testing.assert_allclose(actual, expected, rtol=5e-6)
"""


def test_a_seed_parameter_is_no_condition_of_the_patch(tmp_path):
    write(tmp_path, {"test_a.py": SEEDED})
    proposal = fix(tmp_path, "test_a.py::test_many_seeds[3-float32]")
    patched = " ".join(added(proposal.diff))
    assert "e-6 if dtype == np.float32 else 0" in patched, proposal
    assert "start" not in patched
    assert "70 cases passed with their own seeds" in proposal.evidence[-1]


def test_a_seed_that_the_test_sets_is_varied_where_ci_saw_what_it_does_not_give(causes):
    proposal = causes("test_own_seed", logged=[Signature(kind=Kind.OTHER, exception="AssertionError")])
    assert (proposal.cause, proposal.offset_seeds) == ("input", True)
    assert proposal.repeat.endswith(f"--offset-seeds --python {sys.executable}")
