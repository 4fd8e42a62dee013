"""The `flakewarden skips` commands, as a user runs them."""

import subprocess

import pytest

from tests.support.skips import Project

pytestmark = pytest.mark.slow


TEXT = """
    from common import skipIfRocm

    rows = [("a", f, g,
             "skipIfRocm:HalfTensor,ByteTensor")]


    @skipIfRocm
    def test_a(): ...


    @unittest.skip("fails on ROCm")
    def test_b(): ...
"""


@pytest.fixture
def project(tmp_path, commit_all):
    project = Project(tmp_path, {"tests/test_a.py": TEXT, "tests/new.py": "def (:"})
    commit_all(tmp_path)
    return project


def test_list_speaks_from_the_current_folder(project, flakewarden):
    listed = flakewarden.json("skips", "list", "--age", cwd=project.root / "tests")
    assert [(skip["file"], skip["line"], skip["age_days"]) for skip in listed["skips"]] == [
        ("test_a.py", 3, 0),
        ("test_a.py", 7, 0),
    ]
    assert [skip["line"] for skip in listed["by_hand"]] == [11]
    assert [skip["file"] for skip in listed["unread"]] == ["new.py"]
    shown = flakewarden("skips", "list", "tests", "--platform", "rocm")
    assert "By hand only: tests/test_a.py:11: it skips on every platform" in shown.stdout
    assert "Could not read tests/new.py: line 1" in shown.stderr


def test_remove_prints_a_patch_and_writes_only_when_told(project, flakewarden):
    before = project.read("tests/test_a.py")
    patch = flakewarden("skips", "remove", "tests/test_a.py:7", "--platform", "rocm").stdout
    assert project.read("tests/test_a.py") == before
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=project.root, check=True)
    assert "import" not in project.read("tests/test_a.py")
    flakewarden("skips", "remove", "tests/test_a.py", "--platform", "rocm", "--type", "HalfTensor", "--write")
    assert '"skipIfRocm:ByteTensor"' in project.read("tests/test_a.py")


def test_add_then_remove(project, flakewarden):
    before = project.read("tests/test_a.py")
    arguments = ("--platform", "windows", "--write")
    added = flakewarden.json("skips", "add", "tests/test_a.py::test_a", "--reason", 'a "b"\nc', *arguments)
    assert '+@pytest.mark.skipif(sys.platform == "win32", reason="a \\"b\\" c")' in added["diff"]
    flakewarden("skips", "remove", "tests/test_a.py", *arguments)
    assert project.read("tests/test_a.py") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("list nowhere", "does not exist"),
        ("list --platform rcom", "use one of rocm"),
        ("remove tests/test_a.py:1 --platform rocm", "choose from lines 3, 7, 11"),
        ("remove tests/new.py --platform rocm", "cannot read tests/new.py"),
        ("trial", "--platform or FLAKEWARDEN_PLATFORM"),
    ],
)
def test_bad_input(project, flakewarden, arguments, message):
    assert message in flakewarden("skips", *arguments.split(), status=2).stderr
