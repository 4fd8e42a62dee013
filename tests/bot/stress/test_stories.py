"""`flakewarden stress` as a maintainer uses it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bot.stress.running import stress
from bot.stress.wording import describe
from bot.trials.model import Trial
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


SETTINGS = f"[trials]\npython = {json.dumps(sys.executable)}\nworkers = 1\nrunner = 'unittest'\nhash_seeds = 2"
NOISY = """
    import random, unittest

    class Case(unittest.TestCase):
        def test_noise(self):
            self.assertAlmostEqual(random.gauss(0, 1), 0, delta=2)
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.stress.running._MIN_SECONDS_TO_EXPLAIN", 600)  # for a busy machine
    return Sample(tmp_path).write({"flakewarden.toml": SETTINGS})


def explain(sample, source, runs):
    sample.write({"test_a.py": source})
    done = stress(Trial(["test_a.py"], runs, probe=True), sample.project(runner="unittest"), None, [], lambda *_: None)
    return {test.test.rpartition("::")[2]: test for test in done.tests}, "\n".join(describe(done))


def test_a_flake_is_counted_repeated_and_remembered(sample, flakewarden, commit_all):
    commit_all(sample.write({"test_a.py": NOISY}).folder)
    (test,) = flakewarden.json("stress", "test_a.py", "--platform", "rocm", status=1)["tests"]
    assert test["runs"] == 1000 and 25 < test["failures"] == len(test["failing_seeds"]) < 70
    assert test["interval"][0] < 0.0455 < test["interval"][1] and test["pattern"] == "seed"
    assert test["assertions"][0]["used"] > 1
    repeated = flakewarden(*shlex.split(test["causes"][0]["repeat"])[1:], "--no-store", status=1)
    assert test["causes"][0]["signature"]["message"] in repeated.stdout
    (verdict,) = flakewarden.json("status")["tests"]
    assert (verdict["test"], verdict["platform"], verdict["verdict"]) == (test["test"], "rocm", "flaky")
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=sample.folder)


def test_mending_a_test_by_hand_does_not_make_it_flaky(sample, flakewarden, commit_all):
    commit_all(sample.write({"test_a.py": NOISY.replace("delta=2", "delta=0")}).folder)
    assert "it is broken" in flakewarden("stress", "test_a.py", "-n", 5, status=1).stdout
    sample.write({"test_a.py": NOISY.replace("delta=2", "delta=20")})
    assert "passed all 50 runs" in flakewarden("stress", "test_a.py", "-n", 50).stdout
    assert "flaky" not in [test["verdict"] for test in flakewarden.json("status", "--all")["tests"]]


def test_failures_that_need_earlier_runs_are_told_apart(sample):
    source = """
        import os, unittest

        STATE = {"calls": 0}

        class Case(unittest.TestCase):
            def test_a_harmless(self): pass
            def test_b_pollutes(self): STATE["mode"] = "fast"
            def test_c_victim(self): self.assertNotIn("mode", STATE)
            def test_d_leaks(self):
                STATE["calls"] += 1
                self.assertLess(STATE["calls"], 3)
            def test_e_hashes(self): self.assertNotEqual(os.environ["PYTHONHASHSEED"], "1")
    """
    tests, text = explain(sample, source, runs=4)
    assert [tests[name].pattern for name in sorted(tests)] == [None, None, "after_others", "repeated", "hash_order"]
    assert "fails after test_a.py::Case::test_b_pollutes in the same process" in text
    leaks = tests["test_d_leaks"]
    assert (leaks.runs, leaks.processes, leaks.failures, leaks.uncounted.failures) == (4, 1, 0, 2)
    assert "State carries over" in text


def test_both_counts_are_given_and_hash_order_counts_processes_as_its_samples(sample, flakewarden):
    source = """
        import os, unittest

        class Case(unittest.TestCase):
            def test_fine(self): pass
            def test_order(self): self.assertEqual(os.environ["PYTHONHASHSEED"], "1")
    """
    text = flakewarden(
        "stress", "test_a.py", "-n", 300, cwd=sample.write({"test_a.py": source}).folder, status=1
    ).stdout
    assert "passed all 300 runs in 2 processes with 2 hash seeds" in text
    assert "above 0.99%, or 78% for a cause that is fixed in each process" in text
    assert "failed 150 of 300 runs in 2 processes with 2 hash seeds, 50% (95% interval 1.3% to 99%)" in text
    assert "The hash seed (PYTHONHASHSEED) decides" in text


def test_a_test_that_no_claim_is_made_about_says_so_and_is_not_stored(sample, flakewarden):
    sample.write({"test_a.py": "import os, unittest\nclass C(unittest.TestCase):\n    def test(_): os.mkdir('out')"})
    text = flakewarden("stress", "test_a.py", "-n", 4, status=1).stdout
    assert "no claim is made about it" in text and "Not counted: 3 failures at test_a.py:3: FileExistsError" in text
    assert not flakewarden.json("status", "--all")["tests"]


def test_a_failure_that_no_seed_repeats(sample, tmp_path_factory):
    flag = tmp_path_factory.mktemp("outside") / "flag"
    source = f"""
        import os, unittest

        class Case(unittest.TestCase):
            def test_once(self):
                if os.environ["FLAKEWARDEN_SEED"] == "3" and not os.path.exists({str(flag)!r}):
                    os.mkdir({str(flag)!r})
                    self.fail()
    """
    assert explain(sample, source, runs=5)[0]["test_once"].pattern == "unseeded"


def test_a_fixed_seed_and_a_skip_are_no_evidence(sample):
    source = (
        NOISY.replace("    class", "    random.seed(0)\n\n    class")
        + "        def test_off(self): self.skipTest('no GPU')"
    )
    tests, text = explain(sample, source, runs=5)
    assert tests["test_noise"].identical and "these runs are one sample" in text
    assert (tests["test_off"].runs, tests["test_off"].skipped) == (0, 5)
    assert "skipped, so nothing is known of it (no GPU)" in text


def test_changed_stresses_only_what_the_branch_touched(sample, flakewarden, commit_all):
    commit_all(sample.write({"test_a.py": NOISY}).folder)
    assert "No test was added or changed" in flakewarden("stress", "--changed", "main").stdout
    sample.write({"test_a.py": NOISY + "        def test_new(self): pass", "test_b.py": "import no_such_module"})
    answer = flakewarden.json("stress", "--changed", "main", "-n", 30, "--no-store", status=1)
    assert [(test["test"], test["runs"]) for test in answer["tests"]] == [("test_a.py::Case::test_new", 30)]
    assert [error["file"] for error in answer["errors"]] == ["test_b.py"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "name the tests"), (["gone.py"], "no test matches gone.py"), ([".", "--timeout", "nan"], "above 0")],
)
def test_bad_usage(sample, flakewarden, arguments, message):
    assert message in flakewarden("stress", *arguments, status=2).stderr


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_no_file_and_no_fixture(sample, flakewarden, tmp_path_factory, how):
    pids, scratch = tmp_path_factory.mktemp("pids") / "pids", tmp_path_factory.mktemp("scratch")
    source = f"""
        import os, pathlib, re, subprocess, pytest

        @pytest.fixture(scope="session")
        def service():
            pathlib.Path("held").touch()
            yield
            os.remove("held")

        def test_stuck(service):
            if os.environ["FLAKEWARDEN_SEED"] == "3":
                child = subprocess.Popen(["sleep", "600"])
                pathlib.Path({str(pids)!r}).write_text(f"{{os.getpid()}} {{child.pid}}")
                re.match("(a+)+b", "a" * 99)  # holds the interpreter's lock
    """
    sample.write({"test_a.py": source, "flakewarden.toml": SETTINGS.replace("unittest", "pytest")})
    before = sample.contents()
    with subprocess.Popen(
        [flakewarden.path, "stress", "test_a.py", "--json", "--no-store"],
        cwd=sample.folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as process:
        eventually(lambda: pids.exists() and pids.read_text())
        process.send_signal(how)
        output = process.stdout.read()
    eventually(lambda: not any(map(running, pids.read_text().split())) and not list(scratch.iterdir()))
    assert sample.contents() == before
    if how != signal.SIGKILL:
        assert process.returncode == 130 and json.loads(output)["interrupted"]


def test_a_jump_among_harmless_failures_is_named_and_gets_no_quarantine_entry(sample, flakewarden, commit_all):
    source = """
        import random, unittest

        class Case(unittest.TestCase):
            def test_jump(self):
                error = 5e-8 if random.random() < 0.03 else random.uniform(0, 1e-9)
                self.assertAlmostEqual(1 + error, 1, delta=9e-10)
    """
    sample.write({"test_a.py": source})
    commit_all(sample.folder)
    said = flakewarden("stress", "test_a.py", "-n", 300, status=1).stdout
    assert "times the usual one" in said
    assert "To measure a tolerance" not in said
    assert "looks like a real bug" in flakewarden("status").stdout
    assert "far apart" in flakewarden("quarantine", "add", "test_jump", status=2).stderr


def test_a_file_that_a_replay_overwrote_is_put_back_even_after_a_kill(sample, flakewarden, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    source = """
        import pathlib, time, unittest

        class Case(unittest.TestCase):
            def test_overwrites(self):
                pathlib.Path("mine").write_text("overwritten")
                time.sleep(600)
    """
    sample.write({"test_a.py": source, "mine": "my work", "flakewarden.toml": SETTINGS})
    command = [flakewarden.path, "stress", "test_a.py", "-n", "1", "--in-order"]
    with subprocess.Popen(command, cwd=sample.folder, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        eventually(lambda: (sample.folder / "mine").read_text() == "overwritten")
        process.kill()
    eventually(lambda: not list(scratch.iterdir()))
    assert (sample.folder / "mine").read_text() == "my work"
