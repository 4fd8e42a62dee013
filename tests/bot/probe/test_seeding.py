"""Every run has a seed of its own, which alone repeats it."""

import random

import pytest

from tests.support.trial_project import Sample, by_name, said

pytestmark = pytest.mark.slow


FILES = {
    "test_unseeded.py": """
        import random
        import numpy as np
        import pytest

        RNG = np.random.default_rng()

        @pytest.fixture(scope="session")
        def weights():
            return np.random.rand()

        def test_random(): raise ValueError(random.random())
        def test_instance(): raise ValueError(random.Random().random())
        def test_numpy(): raise ValueError(np.random.rand())
        def test_default_rng(): raise ValueError(np.random.default_rng().random())
        def test_random_state(): raise ValueError(np.random.RandomState().rand())
        def test_module_generator(): raise ValueError(RNG.random())
        def test_wide_fixture(weights): raise ValueError(weights, np.random.rand())
    """,
    "jax/random.py": "def PRNGKey(seed): return seed",  # a stand-in: the real one is large, and slow to import
    "test_seeded.py": """
        import random
        import jax.random
        import numpy as np
        from numpy.random import RandomState

        np.random.seed(0)
        RNG = np.random.default_rng(0)

        def test_module_seed(): raise ValueError(np.random.rand())
        def test_seeded_generator(): raise ValueError(RNG.random())
        def test_own_rng(): raise ValueError(np.random.default_rng(seed=0).random())
        def test_own_state(): raise ValueError(RandomState(0).rand())
        def test_own_bits(): raise ValueError(np.random.Generator(np.random.PCG64(0)).random())
        def test_own_key(): raise ValueError(jax.random.PRNGKey(0))
        def test_own_random():
            random.seed(0)
            raise ValueError(random.random())
    """,
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample(tmp_path_factory.mktemp("seeding")).write(FILES)


@pytest.fixture(scope="module")
def outcome(sample):
    return sample.run(".", runs=4, vetted=False)


def of_file(outcome, file):
    return {test: runs for test, runs in outcome.by_test().items() if test.startswith(file)}


def test_each_run_draws_other_numbers_and_a_seed_alone_repeats_them(sample, outcome):
    alone = sample.run("test_unseeded.py", seeds=[3]).by_test()
    assert len(alone) == 7
    for test, runs in of_file(outcome, "test_unseeded.py").items():
        assert len(set(said(runs))) == 4, test
        assert said(alone[test]) == said(runs[2:3]), test
        assert not runs[0].own_seed
    assert {run.process for run in outcome.runs} == {1}


def test_a_tests_own_seed_is_kept_and_noticed(outcome):
    for test, runs in of_file(outcome, "test_seeded.py").items():
        assert len(set(said(runs))) == 1 and runs[0].own_seed, test
    assert said(by_name(outcome)["test_module_seed"])[0] == "ValueError: 0.5488135039273248"


def test_offsetting_varies_own_seeds_and_seed_0_is_the_original(sample, outcome):
    offset = sample.run("test_seeded.py", runs=4, first_seed=0, offset_seeds=True, vetted=False)
    for test, runs in offset.by_test().items():
        assert len(set(said(runs))) == 4, test
        assert said(runs)[0] == said(outcome.by_test()[test])[0], test
    assert len({run.process for run in offset.runs if run.seed}) == 1


def test_numbers_drawn_at_import_need_a_process_for_each_seed(tmp_path):
    source = "import random\n{}\nDATA = random.random()\ndef test_a(): raise ValueError(DATA)\ndef test_b(): pass"
    sample = Sample(tmp_path).write({"test_a.py": source.format(""), "test_b.py": source.format("random.seed(5)")})
    outcome = sample.run(".", runs=2)
    drawn, fixed = (said(outcome.by_test()[f"{file}::test_a"]) for file in ("test_a.py", "test_b.py"))
    assert len(set(drawn)) == 2 and len(set(fixed)) == 1
    assert len({run.process for run in outcome.runs if run.test.startswith("test_a.py")}) == 2
    assert outcome.notes == ("Importing test_a.py draws random numbers, so each seed needed a process of its own.",)
    assert said(sample.run("test_a.py::test_a", seeds=[2]).runs) == drawn[1:]
    assert len(set(said(sample.run("test_b.py::test_a", runs=2, offset_seeds=True).runs))) == 2


def test_what_the_code_under_test_draws_for_itself_as_it_loads_costs_no_processes_and_keeps_its_seed(tmp_path):
    draws = "from random import Random\nTABLE = Random(7).random()\nEXAMPLE = Random().random()"
    files = {"lib/__init__.py": "from .inner import TABLE", "lib/inner.py": draws, "data.py": draws}
    test = "from {} import TABLE\ndef test_a(): raise ValueError(TABLE)"
    sample = Sample(tmp_path).write(files | {"test_lib.py": test.format("lib"), "test_data.py": test.format("data")})
    by_test = sample.run(".", runs=2, offset_seeds=True).by_test()
    of_lib, of_data = by_test["test_lib.py::test_a"], by_test["test_data.py::test_a"]
    assert len({run.process for run in of_lib}) == len(set(said(of_lib))) == 1
    assert str(random.Random(7).random()) in said(of_lib)[0]
    assert not any(run.own_seed for run in of_lib)
    assert len(set(said(of_data))) == 2


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_only_the_tests_that_read_seeded_data_of_their_module_need_a_process_for_each_offset(tmp_path, runner):
    source = """
        import random, unittest
        DATA = random.Random(0).random()

        class Case(unittest.TestCase):
            def test_reads(self): self.fail(DATA)
            def test_own(self): self.fail(random.Random(1).random())
    """
    sample = Sample(tmp_path).write({"test_a.py": source})
    runs = by_name(sample.run(".", runs=2, offset_seeds=True, settings={"runner": runner}))
    assert len(set(said(runs["test_reads"]))) == len(set(said(runs["test_own"]))) == 2
    assert len({run.process for run in runs["test_own"]}) == 1


def test_numpys_classes_still_behave_as_classes(tmp_path):
    source = """
        import copy, pickle, tempfile
        import numpy as np

        class Mine(np.random.RandomState):
            pass

        def test_a():
            state = np.random.RandomState(1)
            assert isinstance(np.random.mtrand._rand, np.random.RandomState) and not isinstance(state, Mine)
            assert isinstance(Mine(1), np.random.RandomState) and Mine(1).rand() == copy.deepcopy(state).rand()
            assert pickle.loads(pickle.dumps(state)).rand() == state.rand()
            for thing in (np.random.RandomState, np.random.default_rng, np.random.seed):
                assert pickle.loads(pickle.dumps(thing)) == thing
            assert pickle.loads(pickle.dumps(np.random.default_rng(1))).random() == np.random.default_rng(1).random()
            assert np.random.default_rng().random() != np.random.default_rng().random()
            assert np.random.PCG64(1).jumped().state["bit_generator"] == "PCG64"
    """
    (run,) = Sample(tmp_path).write({"test_a.py": source}).run().runs
    assert run.passed, run.failure.excerpt
