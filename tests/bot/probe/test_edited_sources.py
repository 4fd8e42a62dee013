"""An edit is what the tests import, and the project stays as it was."""

import subprocess
import sys
import sysconfig

import pytest

from bot.trials.local import list_tests
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_edits_are_loaded_under_their_real_paths(sample):
    sample.write(
        {
            "ops.py": "def one(): return 0",
            "unused.py": "",
            "test_a.py": "def test_old(): pass",
        }
    )
    # Cached bytecode of the old text must not win.
    subprocess.run(
        [sys.executable, "-m", "pytest", "--disable-plugin-autoload"], cwd=sample.folder, capture_output=True
    )
    before = sample.contents()
    edits = {
        "ops.py": b"\xef\xbb\xbfdef one():\r\n    return 1\r\n",
        "test_a.py": "import ops\n\ndef test_new():\n    assert ops.one() == 2\n",
    }
    outcome = sample.run("test_a.py", edits=edits)
    (run,) = outcome.runs
    assert not outcome.invalid
    assert 'File "test_a.py", line 4, in test_new\n    assert ops.one() == 2' in run.failure.excerpt
    assert "assert 1 == 2" in run.failure.excerpt
    listed = list_tests(["test_a.py"], sample.project(), edits | {"unused.py": "x = 1"})
    assert (listed.tests, listed.runs, listed.unloaded) == (("test_a.py::test_new",), (), ("unused.py",))
    assert sample.contents() == before


def test_an_editable_install_with_an_ignored_built_module_and_tests_inside(tmp_path, commit_all):
    sample = Sample(tmp_path / "project").write(
        {
            ".gitignore": "_built.py",
            "src/bot/__init__.py": "from ._built import SCALE\nfrom .ops import scaled",
            "src/bot/_built.py": "SCALE = 2",
            "src/bot/ops.py": "def scaled(x): return 0",
            "src/bot/tests/__init__.py": "",
            "src/bot/tests/test_ops.py": "import bot\ndef test_scaled(): assert bot.scaled(bot.SCALE) == 4",
        }
    )
    commit_all(sample.folder)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (site,) = (tmp_path / "env/lib").glob("*/site-packages")
    (site / "project.pth").write_text(f"{sample.folder / 'src'}\n{sysconfig.get_path('purelib')}\n")
    sample.python = str(tmp_path / "env/bin/python")
    sample.write({"src/bot/ops.py": "def scaled(x): return 2 * x"})  # not committed
    before = sample.contents()
    options = {"settings": {"pytest_args": ["--disable-plugin-autoload"]}, "probe": True}
    assert [run.passed for run in sample.run("src/bot/tests", **options).runs] == [True]
    edited = sample.run("src/bot/tests", edits={"src/bot/ops.py": "def scaled(x): return 3"}, **options)
    assert [run.failed for run in edited.runs] == [True] and not edited.invalid
    assert sample.contents() == before
