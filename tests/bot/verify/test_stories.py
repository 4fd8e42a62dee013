"""`verify` with real processes. The tests use unittest alone, which starts quickly."""

import sys

import pytest

from bot.settings.load import load_settings
from bot.trials.project import open_project
from bot.verify.bench import Bench
from bot.verify.difference import changed_files
from bot.verify.model import VerifyRequest
from bot.verify.sides import python_sides
from bot.verify.verifying import verify_test
from collectors.errors import UserError
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow

SETTINGS = '[trials]\nrunner = "unittest"\nhash_seeds = 1\nworkers = 1\n'
NOISY = "import random\ndef one():\n    return 1 + random.gauss(0, 1e-6)\n"
MENDED = NOISY.replace("1e-6", "1e-9")
TEST = """
import os, sys, unittest
sys.path.append(os.environ.get("LIBRARY", ".."))
import lib
class T(unittest.TestCase):
    def test_it(self):
        self.assertAlmostEqual(lib.one(), 1, delta=1e-6)
"""
NAME = "test_a.py::T::test_it"


@pytest.fixture
def sample(tmp_path, commit_all):
    sample = Sample(tmp_path / "project")
    sample.write({"flakewarden.toml": SETTINGS, "lib.py": NOISY, "unused.py": "", "tests/test_a.py": TEST})
    commit_all(sample.folder)
    return sample


def verify(sample, test=NAME, **options):
    folder = sample.folder / "tests"
    request = VerifyRequest(folder=folder, test=test, base="HEAD", python=sys.executable, runs=20, **options)
    return verify_test(request, load_settings(folder))


def test_the_command_accepts_a_mended_and_moved_module_and_writes_nothing(sample, flakewarden):
    (sample.folder / "lib.py").unlink()
    sample.write({"kernels/__init__.py": MENDED, "unused.py": "x = 1", "README.md": "Mended."})
    sample.write({"tests/test_a.py": TEST.replace("import lib", "import kernels as lib")})
    contents = sample.contents()
    arguments = ("verify", NAME, "--base", "HEAD", "-n", "20", "--python", sys.executable)
    answer = flakewarden.json(*arguments, cwd=sample.folder / "tests")
    assert (answer["verdict"], answer["before"]["runs"], answer["after"]["failures"]) == ("cured", 20, 0)
    assert sample.contents() == contents


def sides_of(sample, scratch):
    project = open_project(sample.folder / "tests", sys.executable)
    return python_sides(Bench(runs=20), project, changed_files(project.folder, "HEAD"), [NAME], scratch)


def test_an_installed_copy_stands_for_its_source(sample, tmp_path, monkeypatch):
    installed = Sample(tmp_path / "installed").write({"lib.py": MENDED}).folder
    monkeypatch.setenv("LIBRARY", str(installed))
    sides = sides_of(sample.write({"lib.py": MENDED, "unused.py": "x = 1"}), tmp_path)
    assert sides.base.template.edits[str(installed / "lib.py")] == NOISY.encode()
    assert [file.name for file in sides.unused] == ["unused.py"]


def test_a_data_file_that_the_test_reads_needs_copies(sample, tmp_path, commit_all):
    sample.write({"tests/test_a.py": TEST.replace("1e-6", "float(open('limit').read())"), "tests/limit": "1e-6"})
    commit_all(sample.write({".gitignore": "*.so", "built.so": ""}).folder)
    sides = sides_of(sample.write({"tests/limit": "0.5"}), tmp_path)
    assert [(side.project.folder / "limit").read_text() for side in (sides.base, sides.changed)] == ["1e-6", "0.5"]
    assert (sides.base.project.folder.parent / "built.so").exists()


def test_a_renamed_test_is_hidden(sample):
    answer = verify(sample.write({"tests/test_a.py": TEST.replace("test_it", "check_it")}))
    assert (answer.verdict, answer.after.runs) == ("hidden", 0)


def test_another_program_is_built_on_both_sides(sample, commit_all):
    source = "test $(($1 % 3)) -ne 0\n"
    sample.write({"flakewarden.toml": SETTINGS + 'build = "cp kernel.c tests/run.sh"', "kernel.c": source})
    commit_all(sample.folder)
    answer = verify(sample.write({"kernel.c": "true\n"}), "run", command=["sh", "run.sh", "{seed}"])
    assert (answer.verdict, answer.before.failures) == ("cured", 6)
    assert not (sample.folder / "tests/run.sh").exists()


def test_bad_input_is_refused(sample, commit_all):
    with pytest.raises(UserError, match="name is empty"):
        verify(sample, "")
    with pytest.raises(UserError, match="no change to judge"):
        verify(sample)
    with pytest.raises(UserError, match="at HEAD, no test matches"):
        verify(sample.write({"tests/test_a.py": TEST.replace("test_it", "test_new")}), "test_a.py::T::test_new")
    commit_all(sample.write({"lib.py": "import nowhere", "kernel.c": ""}).folder)
    with pytest.raises(UserError, match=r"at HEAD, test_a\.py cannot be imported"):
        verify(sample.write({"lib.py": MENDED}))
    with pytest.raises(UserError, match=r"kernel\.c cannot be tried .* build ="):
        verify(sample.write({"kernel.c": "int x;"}))
