import pytest


@pytest.fixture
def pull(world, github):
    world.policy(issues=False, quarantine_prs=False, digest=False)
    return github.open_pull("topic")
