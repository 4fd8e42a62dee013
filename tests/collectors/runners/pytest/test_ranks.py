import pytest

from collectors.reading import read_text
from tests.support.logs import failed, flaws, passes, tries

BANNER = "=== test session starts ==="
STARTS = [f"{BANNER}\n{BANNER}\ncollected 3 items\ncollected 3 items\n", f"{BANNER}\ncollecting ... {BANNER}\n"]
PROGRESS = "a.py::test_a a.py::test_a PASSED [ 33%]\na.py::test_b PASSED [ 66%]\na.py::test_c FAILED [ 66%]\n"
GREEN = "=== 3 passed in 2.00s ===\n"


def red(test):
    return (
        f"=== FAILURES ===\n___ {test} ___\na.py:4: in {test}\n    check()\nE   KeyError: 'x'\n"
        f"=== short test summary info ===\nFAILED a.py::{test}\n=== 1 failed, 2 passed in 2.10s ===\n"
    )


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("ends", [GREEN + red("test_b"), red("test_b") + GREEN, red("test_b") * 2])
def test_ranks_without_tags_are_read_by_their_summaries(start, ends):
    report = read_text(start + PROGRESS + ends)
    assert (tries(report), passes(report), report.problems) == ({"a.py::test_b": ("failed", 1, 0)}, 2, ())


def test_each_rank_may_fail_another_test():
    report = read_text(STARTS[0] + PROGRESS + red("test_b") + red("test_a"))
    assert (sorted(failed(report)), passes(report), report.problems) == (["a.py::test_a", "a.py::test_b"], 1, ())


def test_a_rank_that_never_ended_is_no_pass():
    assert "cut_short" in flaws(read_text(STARTS[0] + "a.py ... [100%]\n" + GREEN))


def test_a_summary_is_read_without_its_heading():
    report = read_text("FAILED a.py::test_b - KeyError: 'x'\n=== 1 failed, 8 passed in 2.10s ===")
    assert (failed(report)["a.py::test_b"].exception, passes(report), report.problems) == ("KeyError", 8, ())
