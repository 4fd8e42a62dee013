"""Jobs in which a test of a given name fails or passes, beside others that pass."""

from tests.support.timeline import failed

OTHERS = tuple(f"tests/test_rest.py::test_{number}" for number in range(5))


def play(ci, test, letters, others=OTHERS, dots=False, **facts):
    for letter in letters:
        report = {"results": (failed(test),) if letter == "F" else ()}
        if dots:
            report |= {"unnamed_passed": 9, "covered": (test.partition("::")[0], "tests/test_rest.py")}
        else:
            report |= {"passed": others if letter == "F" else (test, *others)}
        ci.add(report, **facts)
