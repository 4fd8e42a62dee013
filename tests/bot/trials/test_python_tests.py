"""How the runs of Python tests are shared out among workers."""

import pytest

from bot.trials.local import run_trial
from bot.trials.model import Trial
from collectors.records import Kind
from tests.support.trial_project import Sample, by_name, said

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_crashes_and_hangs_cost_only_their_own_run(sample):
    sample.write(
        {
            "test_a.py": """
                import ctypes, os, time

                def test_dies():
                    seed = int(os.environ["FLAKEWARDEN_SEED"])
                    if seed == 2:
                        ctypes.string_at(0)
                    if seed == 3:
                        os._exit(0)
                    if seed == 4:
                        time.sleep(600)
            """,
            "test_b.py": "import os; os.abort()",
            "test_c.py": "import no_such_module",
            "test_d.py": "import pytest; pytest.skip('no ROCm', allow_module_level=True)",
        }
    )
    outcome = sample.run(".", runs=5, timeout=6, vetted=False)
    runs = by_name(outcome)["test_dies"]
    assert [run.status for run in runs] == ["passed", "crashed", "crashed", "hung", "passed"]
    assert [run.failure.signature.kind for run in runs[1:4]] == [Kind.CRASH, Kind.CRASH, Kind.TIMEOUT]
    assert "line 6 in test_dies" in runs[1].failure.excerpt
    assert "line 10 in test_dies" in runs[3].failure.excerpt
    assert outcome.errors["test_b.py"].signature.kind is Kind.CRASH
    assert outcome.errors["test_c.py"].signature.exception == "ModuleNotFoundError"
    assert outcome.skipped_files == {"test_d.py": "no ROCm"}


def test_runs_are_spread_over_processes_and_can_stop_at_a_failure(sample):
    sample.write({"test_a.py": "def test_good(): pass\ndef test_bad(): assert False"})
    steps = []
    trial = Trial(["test_a.py"], runs=20, stop_at_failure=True)
    runs = by_name(run_trial(trial, sample.project(hash_seeds=3), lambda done, total: steps.append((done, total))))
    assert (len(runs["test_good"]), len({run.process for run in runs["test_good"]})) == (20, 3)
    assert len(runs["test_bad"]) == 1
    assert steps[-1] == (21, 40)


def test_fresh_gives_each_run_a_process_even_when_ids_differ_between_them(sample):
    source = """
        import os, pytest

        @pytest.mark.parametrize("pid", [os.getpid()])
        def test_a(pid):
            raise ValueError(pid)
    """
    (runs,) = sample.write({"test_a.py": source}).run("test_a.py::test_a", runs=2, fresh=True).by_test().values()
    assert len(set(said(runs))) == 2
