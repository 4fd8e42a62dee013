import pytest

from bot.cycle.touching import touches
from bot.policy.ledger import OpenFlake

PATH = "pkg/tests/test_a.py"
OLD = """\
LIMIT = 1


class TestA:
    def test_flaky(self):
        assert draw() < LIMIT

    def test_other(self):
        assert 2


def test_polluter():
    assert 3
"""


@pytest.mark.parametrize("holder", [f"{PATH}::TestA", "tests/test_a.py::TestA", "pkg.tests.test_a.TestA"])
@pytest.mark.parametrize(
    ("new", "is_touched"),
    [
        pytest.param(OLD.replace("LIMIT = 1", "LIMIT = 9"), True, id="a constant that it uses"),
        pytest.param(OLD.replace("    def test_flaky", "    @skip\n    def test_flaky"), True, id="a decorator"),
        pytest.param(OLD.replace("test_flaky", "disabled"), True, id="its name"),
        pytest.param(OLD + "pytestmark = skip\n", True, id="a mark on the module"),
        pytest.param(OLD.replace("assert 3", "assert 4"), True, id="its polluter"),
        pytest.param(OLD + "SUM = 1" + " + 1" * 2500, True, id="too deep to compare"),
        pytest.param(None, True, id="the file is gone"),
        pytest.param(OLD.replace("assert 2", "assert 4"), False, id="another test"),
        pytest.param(f"# A comment\n{OLD}", False, id="a comment"),
    ],
)
def test_what_touches_a_test(holder, new, is_touched):
    flake = OpenFlake(test=f"{holder}::test_flaky[1]", platform="cpu", issue=1, after=(f"{PATH}::test_polluter",))
    assert touches(flake, [PATH], lambda path: OLD.encode(), lambda path: new and new.encode()) is is_touched


def test_no_other_file_is_read():
    flake = OpenFlake(test=f"{PATH}::test_flaky", platform="cpu", issue=1)
    assert not touches(flake, ["pkg/tests/my_test_a.py", "other/tests/test_a.py"], pytest.fail, pytest.fail)


def test_a_flood_of_files_with_the_tests_name_is_not_read():
    flake = OpenFlake(test=f"{PATH}::test_flaky", platform="cpu", issue=1)
    assert touches(flake, [f"{number}/{PATH}" for number in range(300)], pytest.fail, pytest.fail)
