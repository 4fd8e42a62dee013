"""`stress --changed --json` on Actions, where the JSON goes to a file and people read the log and the summary."""

import json
import re
import sys
import venv

import pytest
from markdown_it import MarkdownIt

from tests.support.logs import write

pytestmark = pytest.mark.slow

TEST = "def test_a():\n    pass\n"
HOSTILE = "no\n  ::error::a\n##[add-mask]b\n```\n<img src=x> [c](https://example.org)"


@pytest.fixture
def stress(tmp_path, tmp_path_factory, flakewarden, commit_all):
    summary = tmp_path_factory.mktemp("job") / "summary"
    commit_all(tmp_path)

    def run(files, status, python=sys.executable):
        write(tmp_path, files)
        arguments = ("stress", "--changed", "main", "--json", "--no-store", "--python", python)
        return flakewarden(*arguments, status=status, GITHUB_STEP_SUMMARY=summary), summary.read_text()

    return run


def test_each_file_that_cannot_be_imported_is_explained(stress):
    done, summary = stress({"test_a.py": "import no_such_module", "test_b.py": "def test_b(:"}, status=1)
    assert len(json.loads(done.stdout)["errors"]) == 2
    assert summary.startswith("### flakewarden stress: 2 files cannot be imported")
    for words in ("No module named 'no_such_module'", "SyntaxError", sys.executable):
        assert words in done.stderr and words in summary


def test_without_pytest_the_check_does_not_pass_with_nothing_run(stress, tmp_path_factory):
    bare = tmp_path_factory.mktemp("bare")
    venv.create(bare, symlinks=True)
    mixed = f"import unittest\nclass Sums(unittest.TestCase):\n    def test_b(self): pass\n{TEST}"
    done, summary = stress({"test_a.py": mixed}, status=2, python=bare)
    assert "test_a.py need pytest" in done.stderr and "test_a.py need pytest" in summary
    done, summary = stress({"test_a.py": "import unittest\nHELPER = 1\n"}, status=0, python=bare)
    assert "No test was added or changed" in summary


def test_a_wrong_interpreter_is_named(stress):
    done, summary = stress({"test_a.py": TEST}, status=2, python="no-such/python")
    assert "is no Python interpreter" in done.stderr and "is no Python interpreter" in summary


@pytest.mark.parametrize(("file", "status"), [("conftest.py", 2), ("test_b.py", 1)])
def test_what_an_import_raises_stays_text(stress, file, status):
    done, summary = stress({"test_a.py": "", file: f"raise RuntimeError({HOSTILE!r})"}, status)
    assert "RuntimeError: no" in done.stderr and "RuntimeError: no" in summary
    assert not re.search(r"(?m)^\s*::|##\[", done.stderr)
    assert not re.search("<img|<a ", MarkdownIt().render(summary))
