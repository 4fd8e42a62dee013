from itertools import zip_longest

import pytest

from collectors.reading import read_text
from collectors.runners.core import stages
from collectors.signatures import fingerprint
from tests.support.logs import failed, flaws, passes, tries
from tests.support.sample_logs import GTEST, PYTEST, UNITTEST, story


def test_parallel_stages_are_read_apart():
    green = [*PYTEST[:4], "a.py::test_b PASSED [100%]", "=== 2 passed in 1.00s ==="]
    rows = zip_longest(PYTEST, GTEST, green, fillvalue="")
    report = read_text("".join(f"[gpu] {a}\n[c++] {b}\n[cpu] {c}\n" for a, b, c in rows))
    assert (tries(report), report.problems) == ({"a.py::test_b": ("failed", 1, 0), "A::Bad": ("failed", 1, 0)}, ())


def side_by_side(label, *outputs):
    rows = zip_longest(*outputs)
    lines = (label.format(n) + line for row in rows for n, line in enumerate(row) if line is not None)
    return read_text("\n".join(lines))


DOTS = [PYTEST[0], "collected 3 items", "", "a.py .F. [100%]", *PYTEST[5:-1], "=== 1 failed, 2 passed in 1.00s ==="]
GREEN_DOTS = [*DOTS[:3], "a.py ... [100%]", "=== 3 passed in 1.00s ==="]


@pytest.mark.parametrize("label", ["[1,{}]<stdout>:", "{}: ", "[rank{}]:"])
@pytest.mark.parametrize("ranks", [(DOTS, DOTS, DOTS), (GREEN_DOTS, DOTS), (DOTS, GREEN_DOTS) * 40])
def test_ranks_print_one_run_in_which_a_test_fails_if_it_does_on_any(label, ranks):
    report = side_by_side(label, *ranks)
    assert (tries(report), passes(report), report.problems) == ({"a.py::test_b": ("failed", 1, 0)}, 2, ())


def test_another_failure_on_another_rank_is_not_hidden_behind_the_first():
    other = [line.replace("KeyError", "OSError") for line in DOTS]
    alone, together = failed(read_text("\n".join(DOTS))), failed(side_by_side("{}: ", DOTS, other))
    assert fingerprint(together["a.py::test_b"]) != fingerprint(alone["a.py::test_b"])


def test_a_rank_that_died_is_not_covered_by_one_that_finished():
    assert flaws(side_by_side("{}: ", GREEN_DOTS, DOTS[:3])) == {"cut_short"}


def test_stages_of_one_size_and_a_rank_s_second_run_are_runs_of_their_own():
    assert passes(side_by_side("[shard {}] ", GREEN_DOTS, GREEN_DOTS)) == 6
    assert passes(side_by_side("{}: ", GREEN_DOTS * 2, GREEN_DOTS * 2)) == 6


def test_the_quoted_end_of_a_failed_step_is_not_a_second_run():
    log = [*(f"ops> {line}" for line in DOTS), "last 7 log lines:", *(f"   > {line}" for line in DOTS[-7:])]
    assert story(read_text("\n".join(log))) == story(read_text("\n".join(DOTS)))


def test_an_indented_run_takes_nothing_from_the_next():
    report = read_text("\n".join([*(f"    {line}" for line in GTEST), *PYTEST]))
    assert story(report) == story(read_text("\n".join(GTEST + PYTEST)))


def test_a_line_without_the_prefix_belongs_to_the_run_around_it():
    lines = [f"INFO - {line}" for line in [*PYTEST[:4], "a.py::test_b "]]
    assert failed(read_text("\n".join([*lines, "Segmentation fault"])))["a.py::test_b"].kind == "crash"


@pytest.mark.parametrize(
    "line", ["+ echo === test session starts ===", "Result: 3 passed in 1.20s", "see: Ran 2 tests in 1s"]
)
def test_a_line_that_only_quotes_a_runner_opens_nothing(line):
    report = read_text("\n".join(["make all", "done", line, "make install", "done", *PYTEST]))
    assert story(report) == story(read_text("\n".join(PYTEST)))


def test_a_log_with_more_stages_than_are_followed_says_so(monkeypatch):
    monkeypatch.setattr(stages, "MAX_STAGES", 2)
    assert flaws(side_by_side("[stage {}] ", GREEN_DOTS, GREEN_DOTS, GREEN_DOTS)) == {"unknown_run"}


def test_a_list_of_tests_between_two_runs_is_no_prefix():
    listed = ["FAILED a.py::test_x - 2 passed", "FAILED a.py::test_y - 3 passed"]
    summary = ["=== short test summary info ===", "FAILED a.py::test_b", "=== 1 failed in 1.00s ==="]
    report = read_text("\n".join([*listed, PYTEST[0], *summary]))
    assert (list(failed(report)), report.problems) == (["a.py::test_b"], ())


def test_a_run_that_fails_again_in_the_same_time_is_no_reprint():
    assert tries(side_by_side("[gpu] ", DOTS * 2)) == {"a.py::test_b": ("failed", 2, 0)}


@pytest.mark.parametrize("labels", [("[Debug] ", "[Release] "), ("[3.11] ", "[3.12] "), ("#11 1.25 ", "#12 1.25 ")])
def test_labels_that_look_like_a_level_a_clock_or_a_rank_are_labels(labels):
    green, red = ([label + line for line in lines] for label, lines in zip(labels, (GREEN_DOTS, DOTS), strict=True))
    report = read_text("\n".join([*green[:2], *red, *green[2:]]))
    assert (list(failed(report)), passes(report), report.problems) == (["a.py::test_b"], 5, ())


def test_a_run_under_a_label_is_not_lost_in_one_behind_a_level():
    green, red = [f"[INFO] {line}" for line in GREEN_DOTS], [f"[gpu] {line}" for line in DOTS]
    assert list(failed(read_text("\n".join([*green[:2], *red, *green[2:]])))) == ["a.py::test_b"]


def test_a_failure_that_a_commit_s_message_quotes_is_none():
    commit = [
        "commit 9f1d8f2",
        "Author: A",
        "Date:   Wed Mar 4 2026",
        "",
        "    Mend it",
        "",
        *(f"    {line}" for line in DOTS),
    ]
    assert story(read_text("\n".join(commit + GREEN_DOTS))) == story(read_text("\n".join(GREEN_DOTS)))


@pytest.mark.parametrize("stray", ["running 3 tests", "Running 2 test cases..."])
def test_a_stray_opening_does_not_swallow_a_run_without_a_banner(stray):
    assert list(failed(read_text("\n".join([stray, *DOTS[5:]])))) == ["a.py::test_b"]
    assert list(failed(read_text("\n".join([stray, *UNITTEST[2:]])))) == ["m::T::test_b"]


def test_the_whole_of_an_indentation_is_the_prefix():
    assert story(read_text("\n".join(f"    {line}" for line in UNITTEST))) == story(read_text("\n".join(UNITTEST)))
