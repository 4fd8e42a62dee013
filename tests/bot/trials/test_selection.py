"""The tests that a name stands for."""

import pytest

from bot.trials.selection import normalize, select


@pytest.mark.parametrize(
    ("typed", "chosen"),
    [
        ("./tests/", [0, 1, 2]),
        ("{folder}/tests/test_a.py::T", [1, 2]),
        ("tests.test_a.T.test_y", [1, 2]),
        ("tests/test_a.py::T::test_y[a/b.c]", [1]),
        ("tests/test_a.py::test", []),
        (".", [0, 1, 2, 3]),
    ],
)
def test_names_as_people_type_them(tmp_path, typed, chosen):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_a.py").touch()
    found = [f"tests/test_a.py::{rest}" for rest in ("test_x", "T::test_y[a/b.c]", "T::test_y[2]")] + ["tests2/b.py::t"]
    tests, missing = select([normalize(typed.format(folder=tmp_path), tmp_path)], found)
    assert tests == [found[number] for number in chosen] and bool(missing) == (not chosen)


def test_a_bracket_in_a_folders_name_begins_no_parameters():
    found = ["[id]/test_a.py::test_x[1]", "[id]/test_a.py::test_y"]
    assert select(["[id]/test_a.py::test_x"], found) == (found[:1], [])
