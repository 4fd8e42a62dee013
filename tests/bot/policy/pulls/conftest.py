import pytest

from tests.support.timeline import NOISE

FLAKY = ".R.R.R.R"


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


@pytest.fixture
def proposed(world):
    world.play(FLAKY)
    assert world.act() == ["open_issue", "open_pr"]
    return world.only("quarantine")


@pytest.fixture
def quarantined(world, proposed):
    world.merge("quarantine")
    world.act()


@pytest.fixture
def measuring(world, executor):
    world.play(".R.R.R.R")
    assert world.act() == ["start_trial", "open_issue", "open_pr"]
    assert (executor.started[0].kind, executor.started[0].logged[0].max_abs) == ("fix", NOISE.max_abs)
