"""A trial as a whole: its budget, and what it refuses."""

import time

import pytest

from bot.trials.local import require_tests
from collectors.errors import UserError
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_the_budget_ends_a_run_without_counting_it(sample):
    sample.write({"test_a.py": "import time\ndef test_slow(): time.sleep(600)"})
    started = time.monotonic()
    outcome = sample.run("test_a.py", runs=5, budget=1)
    assert outcome.out_of_time and not outcome.runs
    assert time.monotonic() - started < 120


def test_what_cannot_be_run_is_named(sample):
    sample.write({"test_a.py": "def test_a(): pass"})
    with pytest.raises(UserError, match=r"no test matches test_a\.py::test_b, gone\.py"):
        require_tests(sample.run("test_a.py::test_a", "test_a.py::test_b", "gone.py"))
    sample.write({"conftest.py": "import no_such_module"})
    with pytest.raises(UserError, match=r"(?s)did not start.*no_such_module.*--python"):
        sample.run("test_a.py")
    with pytest.raises(UserError, match="seeds go from 0"):
        sample.run("test_a.py", runs=2, first_seed=2**32 - 1)
