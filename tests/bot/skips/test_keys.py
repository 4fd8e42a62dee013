"""A command that names a skip by its key takes out that skip, or refuses."""

import pytest

from collectors.errors import UserError
from tests.support.skips import Project, run_skips

TEXT = """
    import pytest

    @skipIfRocm  # wrong sums
    def test_a(): ...

    @skipIfRocm  # wrong sums
    def test_b(): ...

    def test_c(dtype):
        if IS_ROCM:
            if dtype == half:
                pytest.skip("overflows")
        check()

    def test_twins():
        if IS_ROCM:
            pytest.skip("fails")
        first()
        if IS_ROCM:
            pytest.skip("fails")
        second()
"""
GTEST = "TEST(S, A) {\n  if (IsRocm()) {\n    GTEST_SKIP();\n  }\n}\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, {"flakewarden.toml": "", "tests/test_a.py": TEXT, "tests/a_test.cc": GTEST})


def command_at(project, line):
    [planned] = [planned for planned in project.clean_up().skips if planned.skip.line == line]
    return f"{planned.remove_command} --write"


def test_the_same_skip_goes_after_lines_are_added_and_from_any_folder(project, monkeypatch):
    command = command_at(project, 6)
    project.edit("tests/test_a.py", "import pytest\n", "import pytest\nimport os\nimport re\nimport sys\n")
    before = project.read("tests/test_a.py")
    monkeypatch.chdir("tests")
    run_skips(command)
    assert project.read("tests/test_a.py") == before.replace("@skipIfRocm  # wrong sums\ndef test_b", "def test_b")


@pytest.mark.parametrize(
    ("line", "file", "old", "new"),
    [
        (3, "tests/test_a.py", "wrong sums", "wrong products"),
        (3, "tests/test_a.py", "@skipIfRocm  # wrong sums\n", ""),
        (10, "tests/test_a.py", "overflows", "underflows"),
        (10, "tests/test_a.py", "if IS_ROCM", "if IS_ROCM and old"),
        (10, "tests/test_a.py", "== half", "== single"),
        (10, "tests/test_a.py", "    check()", '    if IS_ROCM:\n        pytest.skip("overflows")'),
        (2, "tests/a_test.cc", "IsRocm()", "IsRocm() && old"),
    ],
)
def test_a_changed_skip_is_refused(project, line, file, old, new):
    command = command_at(project, line)
    project.edit(file, old, new)
    before = project.read(file)
    with pytest.raises(UserError, match="has changed"):
        run_skips(command)
    assert project.read(file) == before


@pytest.mark.parametrize(("line", "left"), [(16, "test_twins():\n    first()\n    if"), (19, "first()\n    second()")])
def test_of_two_identical_skips_only_the_named_one_ever_goes(project, line, left):
    command = command_at(project, line)
    run_skips(command)
    with pytest.raises(UserError, match="has changed"):
        run_skips(command)
    assert left in project.read("tests/test_a.py")


def test_a_bare_key_serves_unless_its_skip_has_a_twin(project):
    _, first, *_, twin = project.skips()
    assert "-@skipIfRocm" in run_skips(f"flakewarden skips remove {first.key}")
    with pytest.raises(UserError, match=f"the one at line 19 is {twin.pinned_key}"):
        run_skips(f"flakewarden skips remove {twin.key}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("remove {key} --platform cuda", "is for rocm, and not for cuda"),
        ("trial {key} --platform cuda", "is for rocm, and not for cuda"),
        ("trial tests/test_a.py#0123456789ab --platform rocm", "has changed or gone"),
        ("remove tests/gone.py#0123456789ab", "has gone with its file"),
        ("remove {key} --tried yes", "takes FILE@DIGEST"),
        ("remove {key} tests", "with --platform"),
    ],
)
def test_bad_input(project, arguments, message):
    with pytest.raises(UserError, match=message):
        run_skips(f"flakewarden skips {arguments.format(key=project.skips()[0].pinned_key)}")


@pytest.mark.parametrize("name", ["it's $(here) #1.py", "-test.py"])
def test_an_odd_file_name_stays_one_argument(project, name):
    project.write(name, "@skipIfRocm\ndef test_a(): ...\n")
    run_skips(command_at(project, 1))
    assert project.read(name) == "def test_a(): ...\n"
