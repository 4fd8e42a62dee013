"""Each runner's log behind prefixes, beside others, cut and damaged. `benchmarks/fuzz.py` does more of the same."""

import random

import pytest

from collectors.reading import read_text
from tests.support.logs import flaws, passes, tries
from tests.support.prefixed_logs import CHANGING, LABELS, interleaved, is_clean, is_sound, mangled, prefixed
from tests.support.runner_logs import RED_LOGS


def gist(report):
    return tries(report), passes(report), flaws(report)


@pytest.mark.parametrize("runner", RED_LOGS)
def test_a_prefix_changes_nothing(runner):
    log = RED_LOGS[runner]
    for name in random.Random(runner).sample(sorted(CHANGING), 6):
        assert gist(read_text(prefixed(log, name))) == gist(read_text(log)), name


@pytest.mark.parametrize("runner", RED_LOGS)
def test_two_runs_side_by_side_are_read_as_if_one_followed_the_other(runner):
    chance = random.Random(runner)
    logs = [RED_LOGS[runner], RED_LOGS["gtest" if runner == "pytest" else "pytest"]]
    first, second = (read_text(log) for log in logs)
    report = read_text(interleaved(logs, chance.choice(LABELS), chance))
    assert gist(report) == (tries(first) | tries(second), passes(first) + passes(second), set())


@pytest.mark.parametrize("runner", RED_LOGS)
def test_a_red_log_that_is_cut_is_never_clean(runner):
    lines = RED_LOGS[runner].splitlines(keepends=True)
    assert [end for end in range(len(lines)) if is_clean(read_text("".join(lines[:end])))] == []


def test_any_mangled_log_gives_a_sound_report():
    chance, seeds = random.Random(16), list(RED_LOGS.values())
    for _ in range(150):
        log = mangled(seeds, chance)
        assert is_sound(read_text(log)), log
