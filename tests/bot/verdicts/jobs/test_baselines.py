"""How much a platform's jobs usually fail."""

import pytest

from bot.verdicts.jobs.baselines import usual_levels


def test_each_job_is_held_to_the_earlier_ones_of_its_name():
    names, levels = ["a", "b", "a", "b", "a", "new"], [0.1, 0.5, 0.3, 0.9, 0.2, 0.0]
    counts = [True, True, True, False, True, True]
    assert usual_levels(names, levels, counts, lasting=5) == pytest.approx([0.25, 0.1, 0.1, 0.5, 0.2, 0.25])
