"""Flakiness and the CI time lost, by week."""

from datetime import date

from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import State
from bot.verdicts.views.trends import Week, weeks
from collectors.records import Origin
from tests.support.sample_history import MATMUL, NAN, SOFTMAX, add, failed, near_zero

TESTS = (MATMUL, SOFTMAX)


def weeks_of(history):
    return weeks(Assessment(history.snapshot(), Settings()))


def test_time_lost_is_what_flakes_alone_cost(history):
    flake = failed(MATMUL, near_zero())
    add(history, 0, [failed(MATMUL, near_zero(), passes=1, seconds=7)], tests=TESTS)  # a retry: 7 s
    add(history, 1, [flake], tests=TESTS)  # the whole job: 600 s
    add(history, 2, [flake, failed(SOFTMAX, NAN)], tests=TESTS)  # red anyway
    add(history, 3, [flake], tests=TESTS, conclusion="success")  # excused by the gate
    add(history, 4, [flake], tests=TESTS, seconds=None)
    add(history, 5, [flake], tests=TESTS, fork=True, pr=1)
    add(history, 6, [flake], tests=TESTS, origin=Origin.TRIAL)
    add(history, 7, tests=TESTS)
    add(history, 28, tests=TESTS)
    assert weeks_of(history) == [
        Week(date(2026, 3, 2), 6, 5, 5, 1, 607, 1),
        Week(date(2026, 3, 9), 0, 0, 0, 0, 0, 0),
        Week(date(2026, 3, 16), 1, 0, 0, 0, 0, 0),
    ]


def test_a_fixed_flake_stays_in_its_weeks_and_a_fixed_breakage_is_in_none(history):
    for number in range(60):
        results = [failed(MATMUL, near_zero(), passes=1, seconds=1)] * (number < 6)
        add(history, number, results + [failed(SOFTMAX, NAN)] * (20 < number < 26), tests=TESTS)
    assert {verdict.state for verdict in Assessment(history.snapshot(), Settings()).verdicts} == {State.FIXED}
    assert [week.flaky_jobs for week in weeks_of(history)] == [6, 0, 0, 0, 0]


def test_one_job_with_a_wrong_date_does_not_stretch_the_chart(history):
    add(history, -30_000)
    add(history, 0)
    assert [week.start for week in weeks_of(history)] == [date(2026, 3, 2)]
