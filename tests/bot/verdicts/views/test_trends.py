"""What jobs failed of, and the CI time lost, by week."""

import random
from dataclasses import replace
from datetime import date, timedelta

import pytest

from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import State
from bot.verdicts.views.trends import MAX_WEEKS, WEEK, weeks
from collectors.records import Flaw, Job, Origin, ParsedFile, Problem
from tests.support.sample_history import MATMUL, MONDAY, NAN, REFUSED, SOFTMAX, STEADY, add, failed, near_zero

TESTS = (MATMUL, SOFTMAX)
FLAKE = failed(MATMUL, near_zero())
CUT = (Problem(Flaw.CUT_SHORT, "it has no closing line"),)
KINDS = ("flaky", "outage", "broken", "undecided", "pull_request", "clean", "unknown")
FILES = {
    ".": ParsedFile(passed=(*TESTS, *STEADY)),
    "F": ParsedFile(passed=(SOFTMAX, *STEADY), results=(FLAKE,)),
    "N": ParsedFile(passed=(SOFTMAX, *STEADY), results=(failed(MATMUL, NAN),)),
    "R": ParsedFile(passed=(SOFTMAX, *STEADY), results=(failed(MATMUL, near_zero(), passes=1),)),
    "O": ParsedFile(passed=TESTS, results=tuple(failed(test, REFUSED) for test in STEADY)),
    "c": ParsedFile(passed=(SOFTMAX,), problems=CUT),
    "u": ParsedFile(problems=(Problem(Flaw.UNREADABLE, "it cannot be read"),)),
    "#": ParsedFile(unnamed_passed=31, unnamed_failed=1),
    "E": ParsedFile(unnamed_failed=2, problems=(Problem(Flaw.COLLECTION_ERROR, "two files cannot be imported"),)),
    # Logs of dots: the whole suite with and without a failure, and another suite.
    "f": ParsedFile(unnamed_passed=99, results=(FLAKE,), covered=("*",)),
    ",": ParsedFile(unnamed_passed=100, covered=("*",)),
    "_": ParsedFile(unnamed_passed=700, covered=("*",)),
}


def weeks_of(history):
    return weeks(Assessment(history.snapshot(), Settings()))


def play(history, script, **facts):
    """A letter of `FILES` is a job on a new commit, or after `=` on the last one. `|` begins the next week."""
    jobs = []
    for week, letters in enumerate(script.split("|")):
        for position, letter in enumerate(letters):
            if letter == "=":
                continue
            commit = jobs[-1][0].commit if letters[:position].endswith("=") else f"{len(jobs) + 1:04}" * 10
            time = MONDAY + week * WEEK + timedelta(hours=position)
            jobs.append((Job(str(len(jobs)), time, commit=commit, **facts), [replace(FILES[letter], digest="1")]))
    history.add_all(jobs)


def jobs_by_kind(week):
    counts = {kind: getattr(week, f"{kind}_jobs") for kind in KINDS}
    assert week.jobs == sum(counts.values()) - week.unknown_jobs
    return {kind: count for kind, count in counts.items() if count}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (".F.|F.F.", [{"undecided": 1, "clean": 2}, {"flaky": 2, "clean": 2}]),
        (".F=.", [{"flaky": 1, "clean": 2}]),
        (".F|=.F.", [{"undecided": 1, "clean": 1}, {"flaky": 1, "clean": 2}]),
        # A breakage stays one, whatever the test does before or after.
        (".FFF..|R.F.", [{"broken": 3, "clean": 3}, {"flaky": 2, "clean": 2}]),
        ("R.F.|NNNN..", [{"flaky": 2, "clean": 2}, {"broken": 4, "clean": 2}]),
        ("R.FF|FFF.", [{"flaky": 1, "undecided": 2, "clean": 1}, {"broken": 3, "clean": 1}]),
        ("R.N.", [{"flaky": 1, "undecided": 1, "clean": 2}]),
        (".=FFF.", [{"broken": 3, "clean": 2}]),
        (".FcFuF", [{"broken": 3, "clean": 1, "unknown": 2}]),
        # A mass failure that is pending at the week's end stays undecided, whichever way it goes.
        ("..O|.", [{"undecided": 1, "clean": 2}, {"clean": 1}]),
        ("..O|OO", [{"undecided": 1, "clean": 2}, {"broken": 2}]),
        ("..O=..O..O.", [{"outage": 3, "clean": 7}]),
        ("cu#", [{"undecided": 1, "unknown": 2}]),
        ("E.EE|EuE.", [{"undecided": 3, "clean": 1}, {"broken": 2, "clean": 1, "unknown": 1}]),
        (",f,f,f,", [{"flaky": 3, "clean": 4}]),
        (",f=,", [{"flaky": 1, "clean": 2}]),
        ("f_f_f=_", [{"undecided": 3, "clean": 3}]),
    ],
)
def test_each_job_counts_as_what_it_was_known_to_be_at_the_end_of_its_week(history, script, expected):
    play(history, script)
    assert [jobs_by_kind(week) for week in weeks_of(history)] == expected


def test_a_pull_request_is_blamed_only_for_a_test_that_is_sound_without_it(history):
    nan = failed(SOFTMAX, NAN)
    for number, results in enumerate([[failed(MATMUL, near_zero(), passes=1)], [nan], [nan], [nan], []]):
        add(history, 2 * number, results, tests=TESTS)
    for number, result in [(1, nan), (3, nan), (5, FLAKE), (9, nan)]:
        add(history, number, [result], tests=TESTS, pr=number)
    [week] = weeks_of(history)
    assert jobs_by_kind(week) == {"flaky": 1, "broken": 4, "undecided": 1, "pull_request": 2, "clean": 1}


def test_a_late_rerun_of_an_old_commit_does_not_end_a_breakage(history):
    add(history, 0, tests=TESTS, commit="a" * 40)
    for number in (12, 13, 15):
        add(history, number, [FLAKE], tests=TESTS)
    add(history, 14, tests=TESTS, commit="a" * 40)
    assert jobs_by_kind(weeks_of(history)[1]) == {"broken": 1, "clean": 1}


def test_a_log_that_was_not_read_is_in_no_share(history):
    play(history, "Rcu.")
    history.add_gap(Job("gone", MONDAY), "the log has expired")
    history.add_gap(Job("never listed", MONDAY, platform="*"), "still running")
    [week] = weeks_of(history)
    assert (week.jobs, week.unknown_jobs, week.flaky_share) == (2, 4, 0.5)


def test_a_log_and_a_junit_file_tell_of_one_test(history):
    junit = ParsedFile(results=(replace(FLAKE, test="test_ops::test_matmul[float32]"),), digest="junit")
    play(history, "R|F.", seconds=60)
    history.add(Job("1", MONDAY + WEEK), [junit])
    week = weeks_of(history)[1]
    assert (week.flaky_tests, week.flaky_failures, week.undecided_tests, week.lost_seconds) == (1, 1, 0, 60)


def test_time_lost_is_what_flakes_alone_cost(history):
    add(history, 0, [failed(MATMUL, near_zero(), passes=1, seconds=7)], tests=TESTS)  # a retry: 7 s
    cases = [
        ([FLAKE], {}),  # the whole job: 600 s
        ([FLAKE, failed(SOFTMAX, NAN)], {}),  # red anyway, unless the other is a flake too
        ([FLAKE], {"conclusion": "success"}),  # excused by the gate
        ([FLAKE], {"seconds": None}),
        ([FLAKE], {"problems": CUT}),  # something else may have failed too
        ([FLAKE], {"fork": True, "pr": 1}),
        ([FLAKE], {"origin": Origin.TRIAL}),
    ]
    for number, (results, facts) in enumerate(cases, 1):
        add(history, 2 * number, results, tests=TESTS, hours=6, **facts)
        add(history, 2 * number + 1, tests=TESTS, hours=6)
    add(history, 28, tests=TESTS)
    first, empty, last = weeks_of(history)
    assert (first.jobs, first.flaky_jobs, first.flaky_failures, first.flaky_tests) == (13, 6, 6, 1)
    assert (first.lost_seconds, first.untimed_jobs, first.undecided_seconds) == (607, 2, 600)
    assert (empty.start, empty.jobs, empty.flaky_share) == (date(2026, 3, 9), 0, None)
    assert (last.start, last.jobs, last.lost_seconds) == (date(2026, 3, 16), 1, 0)


def test_a_fixed_flake_stays_in_its_weeks_and_a_fixed_breakage_in_its_own(history):
    for number in range(60):
        results = [failed(MATMUL, near_zero(), passes=1, seconds=1)] * (number < 6)
        add(history, number, results + [failed(SOFTMAX, NAN)] * (20 < number < 26), tests=TESTS)
    assert {verdict.state for verdict in Assessment(history.snapshot(), Settings()).verdicts} == {State.FIXED}
    assert [week.flaky_jobs for week in weeks_of(history)] == [6, 0, 0, 0, 0]
    assert [week.broken_jobs for week in weeks_of(history)] == [0, 5, 0, 0, 0]


def test_one_job_with_a_wrong_date_does_not_stretch_the_chart(history):
    add(history, -30_000)
    add(history, 0)
    history.add(Job("mistyped", MONDAY.replace(year=2099)), [FILES["."]])
    assert [week.start for week in weeks_of(history)] == [date(2026, 3, 2)]


def test_a_week_keeps_what_the_weeks_that_are_no_longer_shown_had_proved(history):
    play(history, "R" + "|" * (MAX_WEEKS - 1) + "F.")
    snapshot = history.snapshot()
    add(history, MAX_WEEKS, hours=7 * 24)
    before = weeks(Assessment(snapshot, Settings()))
    assert len(before) == MAX_WEEKS and before[-1].flaky_jobs == 1
    assert weeks_of(history)[0] == before[-1]


def random_jobs(chance, week_count):
    """Reruns, trials, pull requests and outages, while a test's file is renamed to and fro and gains a namesake."""
    names = ["tests/a/test_ops.py", "tests/a/test_maths.py", "a.test_ops", "test_ops", "tests/b/test_ops.py"]
    holder, letter, commit = names[0], ".", 0
    for number in range(10 * week_count):
        if chance.random() < 0.15:
            holder = chance.choice(names)
        if chance.random() < 0.6:
            letter = chance.choice("...,,FFFfNROOcu#_")
        commit += chance.choice([0, 1, 1, 1, -2])
        file = FILES[letter]
        test = f"{holder}::test_matmul[float32]"
        file = replace(
            file,
            passed=tuple(test if name == MATMUL else name for name in file.passed),
            results=tuple(replace(result, test=test) if result.test == MATMUL else result for result in file.results),
        )
        facts = chance.choice([{}] * 6 + [{"pr": 1}, {"origin": Origin.TRIAL}, {"name": "other"}, {"platform": "arm"}])
        time = MONDAY + number * WEEK / 10
        yield Job(str(number), time, commit=f"{commit + 500:04}" * 10, seconds=60, **facts), [file]


@pytest.mark.parametrize("seed", range(4))
def test_later_weeks_never_change_an_earlier_one(history, seed):
    history.add_all(random_jobs(random.Random(seed), week_count=5))
    snapshot = history.snapshot()
    in_the_end = weeks(Assessment(snapshot, Settings()))
    assert any(week.flaky_jobs for week in in_the_end)
    for count in range(1, len(in_the_end)):
        then = snapshot.until(MONDAY + count * WEEK - timedelta(seconds=1))
        assert weeks(Assessment(then, Settings())) == in_the_end[:count]


@pytest.mark.parametrize(
    ("script", "lowest", "highest"), [("...R", 0.25, 0.25), ("..RF", 0.25, 0.5), (".EEE", 0, 0.75)]
)
def test_a_job_that_may_hide_a_flake_makes_the_share_a_range(history, script, lowest, highest):
    play(history, script)
    [week] = weeks_of(history)
    assert (week.flaky_share, week.highest_flaky_share) == (lowest, highest)
