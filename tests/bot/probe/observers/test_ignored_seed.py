import pytest

from tests.support.trial_project import Sample, by_name

LIBRARY = """
    import random
    import numpy as np

    def noise():
        return np.random.rand()

    def careless(count, seed=None):
        return np.random.RandomState(seed).rand(count) + noise()

    def careful(count, rng=None):
        return rng.rand(count)

    def reseeding(seed):
        np.random.seed(seed)
        return noise()

    def minimise(function, **options):
        return function()

    def shuffle(items, **options):
        random.shuffle(items)

    class Model:
        def __init__(self, random_state=None):
            self.random_state = random_state

        def fit(self):
            return noise()
"""
TESTS = """
    import numpy as np
    import pytest
    from library import *

    def test_positional(): careless(3, 7)
    def test_among_options(): shuffle([1, 2, 3], rng=np.random.default_rng(1))
    def test_given_to_the_object(): Model(random_state=0).fit()

    def test_no_seed(): careless(3), Model().fit()
    def test_own_draws(): np.random.rand(), careful(3, np.random.RandomState(0)), np.random.rand()
    def test_global_generator_given(): careful(3, np.random.mtrand._rand)
    def test_seeds_the_global_one(): reseeding(3)
    def test_draws_in_a_callback(): minimise(lambda: np.random.rand(), seed=1)

    @pytest.mark.parametrize("seed", [1])
    def test_parameter(seed): noise()
"""


@pytest.mark.slow
def test_only_a_draw_inside_a_call_that_was_given_a_seed_is_reported(tmp_path):
    sample = Sample(tmp_path).write({"library.py": LIBRARY, "test_a.py": TESTS})
    runs = by_name(sample.run("test_a.py", observers={"ignored_seed": None}))
    assert [run.passed for [run] in runs.values()] == [True] * 9
    reports = {name: run.observed["ignored_seed"] for name, [run] in runs.items()}
    assert {name: tuple(report.values()) for name, report in reports.items() if report} == {
        "test_positional": ("careless", "seed", "numpy.random", "noise (library.py:4)"),
        "test_among_options": ("shuffle", "rng", "random", "shuffle (library.py:20)"),
        "test_given_to_the_object": ("fit", "random_state", "numpy.random", "noise (library.py:4)"),
    }
