import pytest

from bot.verify.cases import find_replaced_case, pair_cases


def test_a_case_with_a_new_id_is_paired_and_a_dropped_one_is_not():
    before = ["a.py::t[x-1]", "a.py::t[y-1]"]
    assert pair_cases(before, ["a.py::t[x-1]", "a.py::t[y-2]"])["a.py::t[y-1]"] == "a.py::t[y-2]"
    assert list(pair_cases(before, ["a.py::t[x-1]", "a.py::other[y-1]"])) == ["a.py::t[x-1]"]


@pytest.mark.parametrize(
    ("name", "old", "new", "is_replaced"),
    [
        ("atol", 1e-6, 1e-5, False),
        ("samples", 100, 1000, False),
        ("size", 512, 8, True),
        ("seed", 17, 18, True),
        ("dtype", "float32", "float64", True),
    ],
)
def test_a_limit_may_move_and_a_size_may_grow(name, old, new, is_replaced):
    assert bool(find_replaced_case("t[1]", {name: old}, {name: new})) == is_replaced
