import pytest

from bot.fix.order.leaks import ChangedState, Leak
from bot.fix.order.model import Container, StateKind
from bot.fix.order.refusals import caution, refuse_leak_of_code_under_test, refuse_what_is_not_plain

FILES = {"lib.py": b"def reset():\n    Model.layers = []\n"}


def leak(*states, **options):
    return Leak(after=("t.py::test_p",), polluter="t.py::test_p", states=states, **options)


def variable(name, file="lib.py", **facts):
    return ChangedState(key="", kind=StateKind.VARIABLE, module="lib", file=file, path=[name], **facts)


def by(function):
    return {"changed_in": ("lib.py", 7, function)}


@pytest.mark.parametrize(
    ("state", "is_suspect"),
    [
        (ChangedState(key="", kind=StateKind.ERRSTATE, **by("solve")), True),
        (ChangedState(key="", kind=StateKind.NUMPY_GENERATOR, seeded=True, **by("Settings.sample")), True),
        (ChangedState(key="", kind=StateKind.NUMPY_GENERATOR, seeded=True, **by("set_seed")), False),
        (ChangedState(key="", kind=StateKind.NUMPY_GENERATOR, seeded=True, **by("init_weights")), True),
        (ChangedState(key="", kind=StateKind.FOLDER, **by("load_config")), True),
        (ChangedState(key="", kind=StateKind.LOG_LEVEL, **by("init_logging")), False),
        (variable("register", container=Container.DEFAULTS, **by("register")), True),
        (variable("TOLERANCE", **by("Solver.__init__")), True),
        (variable("TOLERANCE", **by("offset")), True),
        (variable("TOLERANCE", **by("setTolerance")), False),
        (variable("TOLERANCE"), False),
        (variable("layers", **by("build")), False),
        (variable("layers", container=Container.DICT, **by("build")), True),
        (variable("_instance", **by("get")), False),
        (variable("ROWS", file="tests/data.py", **by("edit")), False),
    ],
)
def test_a_change_that_the_code_under_test_makes_in_passing_may_be_a_bug(state, is_suspect):
    refusal = refuse_leak_of_code_under_test(leak(state), FILES.__getitem__)
    assert bool(refusal and "(lib.py:7), so it may be a real bug" in refusal.reason) == is_suspect


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        (leak(), "did not cure it"),
        (leak(variable("X"), at_import=True), "once t.py has been imported, which leaves lib.X changed"),
        (leak(variable("f", container=Container.DEFAULTS)), "a default argument of lib.f"),
        (leak(ChangedState(key="", kind=StateKind.LOGGER, path=["a", "b"])), 'the set-up of the logger "a.b"'),
        (leak(variable("X", added=True)), "new attribute"),
        (leak(ChangedState(key="", kind=StateKind.FILE, path=["out\x1b"])), 'the file or folder "out\ufffd"'),
        (leak(ChangedState(key="", kind=StateKind.NUMPY_GENERATOR)), "the position of numpy's global generator"),
    ],
)
def test_state_that_no_patch_puts_back_is_named(refused, words):
    assert words in refuse_what_is_not_plain(refused).reason


def test_a_patch_for_the_state_of_the_code_under_test_comes_with_a_caution():
    assert "price (lib.py:7)" in caution([leak(variable("PRICES", **by("price")))])
    assert "lib.py" in caution([leak(variable("DEFAULTS", container=Container.DICT))])
    assert not caution([leak(variable("LIMIT", rebound=True))])
