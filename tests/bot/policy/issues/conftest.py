import pytest


@pytest.fixture
def only_issues(world):
    world.policy(quarantine_prs=False, digest=False, issues_per_day=10)
