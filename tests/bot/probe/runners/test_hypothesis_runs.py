"""Hypothesis draws from the run's seed."""

import pytest

from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_hypothesis_draws_from_the_seed_and_remembers_no_example(sample):
    source = """
        from hypothesis import Phase, given, settings, strategies
        from hypothesis.database import DirectoryBasedExampleDatabase

        phases = [Phase.reuse, Phase.generate]

        @settings(max_examples=4, derandomize=False, database=DirectoryBasedExampleDatabase("kept"), phases=phases)
        @given(strategies.integers(0, 10**6))
        def test_a(number):
            assert number % 5 != 3
    """
    before = sample.write({"test_a.py": source}).contents()
    runs = sample.run(runs=30, vetted=False).runs
    failing = [run.seed for run in runs if run.failed]
    assert failing and any(run.passed for run in runs[failing[0] :])
    assert [run.seed for run in sample.run(seeds=range(30, 0, -1), vetted=False).runs if run.failed] == failing[::-1]
    assert sample.contents() == before
