from types import SimpleNamespace

import pytest

from bot.policy.forge import Pull
from bot.policy.verification.trust import may_hold_a_strangers_code
from bot.settings.load import Settings
from tests.support.timeline import START

FORKS, PERSONS, OUR_OWN, OTHER = 7, 8, 9, 10


def pull_of(number, branch="topic", **facts):
    return Pull(number=number, title="", created=START, branch=branch, head="a" * 40, **facts)


@pytest.mark.parametrize(
    ("pull", "is_a_strangers"),
    [
        (pull_of(OTHER), False),
        (pull_of(OTHER, "prune-2"), False),
        (pull_of(OTHER, "agent/fix", fork=True), True),
        (pull_of(OTHER, "pull-request/123"), True),
        (pull_of(OTHER, "ci/pr-123"), True),
        (pull_of(OTHER, "pull/123/head"), True),
        (pull_of(OTHER, f"ci/gpu/{FORKS}"), True),
        (pull_of(OTHER, f"ci/gpu/{PERSONS}"), False),
        (pull_of(OTHER, by_a_bot=True), True),
        (pull_of(OTHER, "agent/fix", by_a_bot=True), False),
        (pull_of(OUR_OWN, by_a_bot=True), False),
    ],
)
def test_whose_code_a_pull_request_may_hold(pull, is_a_strangers):
    situation = SimpleNamespace(
        settings=Settings(collect={"trusted_branches": ["agent/*"]}),
        ledger=SimpleNamespace(pulls={OUR_OWN: None}),
        forge=SimpleNamespace(pulls={FORKS: pull_of(FORKS, fork=True), PERSONS: pull_of(PERSONS)}),
    )
    assert may_hold_a_strangers_code(situation, pull) is is_a_strangers
