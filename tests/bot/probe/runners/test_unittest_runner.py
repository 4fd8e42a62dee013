"""A test ends in a trial as it does under unittest, in a process's later rounds too."""

import pytest

from tests.support.trial_project import Sample, by_name, said

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


CLASSES = """
    import random, unittest

    EVENTS = []

    def setUpModule(): EVENTS.append("module")
    def tearDownModule(): EVENTS.clear()

    class A(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.steps, cls.data = [], random.random()

        def test_1_fit(self):
            self.assertFalse(hasattr(self, "used") or self.steps)
            self.used = True
            self.steps.append("fit")

        def test_2_predict(self): self.assertEqual(self.steps, ["fit"])
        def test_3_draws(self): raise ValueError(self.data, random.random())

    class B(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise unittest.SkipTest("no GPU")
        def test_4(self): pass
        def test_5(self): pass

    class C(unittest.TestCase):
        @classmethod
        def tearDownClass(cls): raise OSError("stuck")
        def test_6(self): self.assertEqual(EVENTS, ["module"])
        def test_7(self): pass
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_class_is_set_up_once_in_each_round_and_a_seed_alone_repeats_a_run(sample, runner):
    options = {"settings": {"runner": runner}, "vetted": False}
    runs = by_name(sample.write({"test_a.py": CLASSES}).run("test_a.py", runs=3, **options))
    statuses = [{run.status for run in its} for its in runs.values()]
    assert statuses == [{"passed"}, {"passed"}, {"failed"}, {"skipped"}, {"skipped"}, {"passed"}, {"failed"}]
    assert len(set(said(runs["test_3_draws"]))) == 3
    alone = sample.run("test_a.py::A::test_3_draws", seeds=[3], **options)
    assert said(alone.runs) == said(runs["test_3_draws"])[2:]


def test_unittest_runs_what_load_tests_adds(sample):
    source = """
        import doctest, unittest

        def double(x):
            '''
            >>> double(2)
            4
            '''
            return 2 * x

        class Case(unittest.TestCase):
            def test_size(self): self.assertEqual(self.size, 1)

        def load_tests(loader, tests, pattern):
            cases = [Case("test_size"), Case("test_size")]
            cases[0].size, cases[1].size = 1, 2
            return unittest.TestSuite([*cases, doctest.DocTestSuite(__name__)])
    """
    runs = by_name(sample.write({"test_a.py": source}).run(runs=2, settings={"runner": "unittest"}))
    passed = {name: [run.passed for run in its] for name, its in runs.items()}
    assert passed == {"test_size": [True] * 2, "test_size[2]": [False] * 2, "test_a.double": [True] * 2}


def test_unittest_and_absl_need_no_pytest(sample):
    sample.write(
        {
            "checks/__init__.py": "",
            "checks/math_test.py": """
                import random, sys, unittest
                from absl.testing import absltest, parameterized

                class MathTest(parameterized.TestCase):
                    @parameterized.named_parameters(("small", 0), ("large", 1))
                    def test_draw(self, limit):
                        self.create_tempdir()
                        self.assertLess(random.random(), limit)

                    def test_near(self):
                        self.assertNotIn("pytest", sys.modules)
                        self.assertAlmostEqual(1.0, 1.001, delta=0.004)

                    @unittest.skip("later")
                    def test_skipped(self): pass

                if __name__ == "__main__":
                    absltest.main()
            """,
        }
    )
    runs = by_name(sample.run("checks.math_test.MathTest", runs=2, probe=True, settings={"runner": "unittest"}))
    assert {name: {run.status for run in its} for name, its in runs.items()} == {
        "test_draw_small": {"failed"},
        "test_draw_large": {"passed"},
        "test_near": {"passed"},
        "test_skipped": {"skipped"},
    }
    assert runs["test_near"][0].readings[0].share == pytest.approx(0.25)
    (run,) = sample.run("checks/math_test.py::MathTest::test_draw_small").runs
    assert said([run]) == said(runs["test_draw_small"][:1])
