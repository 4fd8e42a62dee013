"""What a cycle leaves in the history for the report."""

from datetime import UTC, datetime

import pytest

from bot.report.side_data import SideData, scan_skips
from bot.settings.load import Settings
from bot.support.git import git
from bot.trials.request import SkipOutcome

pytestmark = pytest.mark.slow

SOURCE = "from common import skipIfRocm\n\n\n@skipIfRocm\ndef test_pad():\n    assert 1\n"


@pytest.fixture
def world(make_world):
    return make_world(files={"test_nn.py": SOURCE})


def test_the_bots_trial_of_a_skip_is_void_once_its_test_changes(world, executor):
    world.now = datetime.now(UTC)
    world.settings = {"platforms": {"rocm": {"runner": "the-machines"}}, "trials": {"executor": "github"}}
    world.policy(digest=False, trial_shards=1, skip_age_days=0)
    git(world.folder, "init", "-qb", "main")
    git(world.folder, "pull", "-q", str(world.github.folder), "main")

    def outlooks():
        side_data = SideData(world.history, Settings(), world.folder, scan_skips(world.folder, Settings()))
        return [skip["outlook"] for skip in side_data.skips]

    world.wait(days=1)
    world.once()
    executor.answer(skips=[SkipOutcome(file="test_nn.py", line=4, tests=["test_pad"], passes=20, processes=20)])
    world.wait(minutes=1)
    world.once()
    assert outlooks() == ["can_go"]
    (world.folder / "test_nn.py").write_text(SOURCE.replace("assert 1", "assert 0"))
    assert outlooks() == ["void"]
