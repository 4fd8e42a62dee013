from bot.fix.order.shared_set_up import shared_set_ups

FILES = {
    "conftest.py": "@pytest.fixture(scope='session')\ndef users(): ...\n@pytest.fixture()\ndef cart(): ...\n",
    "unit/t.py": (
        "def test_p(users, cart): ...\ndef test_v(users, cart): ...\n"
        "class Case:\n    def setUpClass(cls): ...\n    def test_p(self): ...\n    def test_v(self): ...\n"
    ),
}


def read(file):
    if file not in FILES:
        raise FileNotFoundError(file)
    return FILES[file].encode()


def shared(polluter, victim):
    return shared_set_ups(read, f"unit/t.py::{polluter}", f"unit/t.py::{victim}")


def test_only_what_is_made_once_for_both_tests_is_named():
    assert shared("test_p", "test_v") == ["the fixture users (conftest.py:2)"]
    assert shared("Case::test_p", "Case::test_v") == ["setUpClass (unit/t.py:4)"]
    assert shared("test_p", "Case::test_v") == []
    assert shared("test_generated", "test_v") == []
