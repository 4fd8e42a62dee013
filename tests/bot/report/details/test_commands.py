"""The commands that a page offers."""

from dataclasses import replace

from bot.report.details.commands import commands_for
from bot.verdicts.model import Occurrence, State
from collectors.records import Job
from tests.support.sample_history import MATMUL, MONDAY, NAN, near_zero


def lines(test, signature, state=State.FLAKY, is_bug=False):
    failure = Occurrence(test, Job("1", MONDAY), signature, None, 1, 0, 1)
    return [command.line for command in commands_for(failure, state, is_bug=is_bug)]


def test_a_flake_in_python_can_be_repeated_and_measured():
    assert lines(MATMUL, near_zero().signature) == [
        f"flakewarden stress '{MATMUL}' -n 1000",
        f"flakewarden fix '{MATMUL}'",
    ]
    assert lines(MATMUL, NAN.signature, is_bug=True) == [f"flakewarden stress '{MATMUL}' -n 1000"]


def test_any_other_test_needs_its_own_program():
    signature = replace(near_zero().signature, file="gemm.cc")
    assert lines("Gemm::Small", signature) == ["flakewarden stress Gemm::Small -n 1000 --command TEST_PROGRAM"]


def test_a_name_from_a_log_is_never_an_option_or_a_second_line():
    assert lines("--python=x.py::test", NAN.signature, State.BROKEN) == [
        "flakewarden stress -n 1 -- --python=x.py::test"
    ]
    assert lines("a.py::test\x1b[201~\nid", NAN.signature) == []
