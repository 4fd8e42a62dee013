"""What a trial's processes are given, and how they are ended."""

import os
import sys
import time

import pytest

from tests.support.trial_project import Sample


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_a_program_gets_to_clean_up_when_time_runs_out(sample, monkeypatch):
    source = """
        import pathlib, signal, sys, time

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sys.exit(pathlib.Path("cleaned").touch()))
        pathlib.Path("begun").touch()
        time.sleep(600)
    """
    sample.write({"program.py": source})
    real_clock, begun = time.monotonic, sample.folder / "begun"
    monkeypatch.setattr(time, "monotonic", lambda: real_clock() + 1000 * begun.exists())
    assert not sample.run(command=[sys.executable, "program.py"], budget=500).runs
    assert (sample.folder / "cleaned").exists()


@pytest.mark.slow
def test_tokens_never_reach_the_tests(sample, monkeypatch):
    secret = ("GITHUB_TOKEN", "JENKINS_TOKEN", "FLAKEWARDEN_DB", "GITHUB_APP_PRIVATE_KEY", "AWS_SECRET_ACCESS_KEY")
    for name in (*secret, "HF_TOKEN", "TOKENIZERS_PARALLELISM"):
        monkeypatch.setenv(name, "planted")
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
    source = """
        import os

        def test_a():
            seen = {name for name in os.environ if os.environ[name] == "planted"}
            assert seen == {"HF_TOKEN", "TOKENIZERS_PARALLELISM"}
            assert "OPENBLAS_NUM_THREADS" not in os.environ
    """
    (run,) = sample.write({"test_a.py": source}).run(settings={"keep_env": ["HF_TOKEN", "GITHUB_TOKEN"]}).runs
    assert run.passed, run.failure
