"""Adding a test to a skip list."""

import pytest

from bot.skips.edit.addition import Narrowing
from tests.support.skips import Project


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        ("rocm_skips.txt", "a.py::test_a", "a.py::test_a\n# fails\na.py::test_b[x]"),
        ("rocm_skips.txt", "", "# fails\na.py::test_b[x]\n"),
        ("rocm_skips.json", '[\n  "a.py::test_a"\n]\n', '[\n  "a.py::test_a",\n  "a.py::test_b[x]"\n]\n'),
        ("rocm_skips.json", "[]", '["a.py::test_b[x]"]'),
        ("skips.yml", "rocm:\n- a.py\nxpu: []\n", 'rocm:\n- a.py\n- "a.py::test_b[x]"  # fails\nxpu: []\n'),
    ],
)
def test_adding_to_a_list(tmp_path, file, before, after):
    project = Project(tmp_path, {file: before})
    project.add("a.py::test_b[x]", narrowing=Narrowing(skip_list=file))
    assert project.read(file) == after
    project.remove(project.skips()[-1:])
    assert project.read(file) == before
