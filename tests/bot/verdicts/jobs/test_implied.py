"""Logs of dots, under a selection of tests."""

import random
from datetime import timedelta

import pytest

from collectors.records import Flaw, Problem, Selection
from tests.support.timeline import REPORTS, START, TEST, failed

FAILS = {"results": (failed(),), "unnamed_passed": 2, "covered": ("tests/test_ops.py",)}
RECORD = ",,F,,,F,,,,F,,"


def play(ci, letters, selection_of, **facts):
    for number, letter in enumerate(letters):
        ci.add((FAILS if letter == "F" else REPORTS[letter]) | {"selection": selection_of(number)}, **facts)
    return ci.verdict()


@pytest.mark.parametrize(
    "selection_of",
    [
        lambda number: Selection("-m 'not slow'", 100 if number < 6 else 300, 10 if number < 6 else 200),
        lambda number: Selection("", 40 + number, 10 + number),
        lambda number: Selection("", 1000 + 50 * number, 60),
        lambda number: Selection("", 70_000 + 2000 * number, 70 if number < 6 else 650),
        lambda number: Selection("", 100, 5000 + 40 * number),
    ],
)
def test_a_steady_selection_implies_passes(ci, selection_of):
    verdict = play(ci, RECORD, selection_of)
    assert (verdict.state, verdict.basis, verdict.implied, verdict.rate) == ("flaky", "scatter", 11, 3 / 14)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shown", [True, False])
def test_a_changing_selection_implies_none_and_gives_no_rate(ci, seed, shown):
    chance = random.Random(seed)

    def selection_of(number):
        selected = chance.randrange(10, 40)
        return Selection(f"-k area{number}", 20, 25) if shown else Selection("", selected, 45 - selected)

    verdict = play(ci, RECORD * 3, selection_of)
    assert (verdict.state, verdict.implied, verdict.rate, verdict.interval) == ("suspect", 0, None, None)
    assert "rate is unknown" in verdict.reason


def test_another_steady_selection_may_never_choose_the_test(ci):
    slow, quick = Selection("-m slow", 50, 950), Selection("-m 'not slow'", 950, 50)
    verdict = play(ci, "F,F,F,F,", lambda number: quick if number % 2 else slow)
    assert (verdict.implied, verdict.state) == (0, "broken")


def test_a_job_that_selects_everything_speaks_for_any_test(ci):
    verdict = play(ci, "F,,", lambda number: None if number else Selection("-k matmul", 1, 99))
    assert verdict.implied == 2


@pytest.mark.parametrize("facts", [{"commit": "same"}, {"commit": None}, {"name": "test (1/4)"}])
def test_shards_with_equal_counts_imply_none(ci, facts):
    verdict = play(ci, "F,,,", lambda number: Selection("", 250, 750), **facts)
    assert (verdict.state, verdict.implied) == ("suspect", 0)


def test_one_commit_with_other_counts_had_another_selection(ci):
    verdict = play(ci, "F,", lambda number: Selection("", 1000 - number, 5 + number), commit="same")
    assert (verdict.state, verdict.implied) == ("suspect", 0)


def test_a_cut_log_does_not_move_the_start_of_a_streak(ci):
    play(ci, ",,FF", lambda number: None)
    ci.add({"unnamed_passed": 1, "problems": (Problem(Flaw.CUT_SHORT, "cut"),)})
    verdict = play(ci, "FF", lambda number: None)
    assert (verdict.state, verdict.basis, verdict.first_bad_commit) == ("broken", "streak", "commit3")


def test_a_file_in_which_nothing_passed_is_no_pass(ci):
    play(ci, ",FFF", lambda number: None)
    for _ in range(5):
        ci.add({"unnamed_passed": 9, "covered": ("tests/test_other.py",)})
    verdict = ci.verdict(TEST)
    assert (verdict.state, verdict.is_running) == ("broken", False)


def test_a_command_that_stays_the_same_does_not_make_up_for_counts_that_swing(ci):
    verdict = play(
        ci, "F,,F,,F,,F", lambda number: Selection("-m fast", [70, 40, 90][number % 3], [30, 60, 10][number % 3])
    )
    assert (verdict.implied, verdict.state) == (0, "broken")


@pytest.mark.parametrize(("sibling", "implied"), [("tests/test_ops.py", 0), ("tests/test_other.py", 1)])
def test_a_shards_sibling_implies_a_pass_only_if_shards_take_whole_files(ci, sibling, implied):
    selection = {"selection": Selection("-m fast", 50, 50)}
    ci.add(FAILS | selection, run="1", name="test (1/2)")
    ci.add({"unnamed_passed": 2, "covered": (sibling,)} | selection, run="1", name="test (2/2)")
    ci.add(REPORTS[","] | selection, run="2", name="test (2/2)")
    assert ci.verdict().implied == implied


def test_a_pull_request_that_selects_a_test_does_not_speak_for_the_default_branch(ci):
    quick = Selection("-m 'not slow'", 90, 10)
    play(ci, "F,F,F,", lambda number: quick if number % 2 else None)
    verdict = play(ci, "F", lambda number: quick, pr=3, branch="unmark")
    assert (verdict.state, verdict.implied) == ("broken", 0)


def test_jobs_that_hide_their_passes_clear_a_suspect_only_after_weeks(ci):
    assert ci.play("F" + "?" * 30).verdict().state == "suspect"
    assert ci.play(".", time=START + timedelta(days=32)).verdict().basis == "lapsed"
