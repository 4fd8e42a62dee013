import json

import pytest

from bot.executors.shard import seeds_of
from bot.settings.load import Settings
from bot.trials.request import TrialRequest
from collectors.errors import UserError

REQUEST = {"nonce": "abcdef012345", "kind": "confirm", "commit": "a" * 40, "platform": "rocm", "tests": ["t.py::t"]}


@pytest.mark.parametrize(
    "change",
    [
        {"tests": ["--pdb"]},
        {"tests": ["../t.py"]},
        {"tests": ["a[/../../t.py::test_a[1]"]},
        {"tests": ["/t.py"]},
        {"tests": []},
        {"commit": "main"},
        {"command": "make"},
        {"version": 2},
        {"kind": "fix", "shards": 2},
        {"tests": ["t" * 1000] * 100},
    ],
)
def test_a_request_is_data_only(change):
    with pytest.raises(UserError, match="not a TrialRequest"):
        TrialRequest.from_json(json.dumps(REQUEST | change))


def test_shards_and_trials_never_repeat_a_seed():
    request = TrialRequest(**REQUEST, runs=10, shards=3, seeds=[7])
    shards = [seeds_of(request, shard, Settings()) for shard in (1, 2, 3)]
    other = seeds_of(TrialRequest(**REQUEST | {"nonce": "another-one".replace("-", "")}, runs=10), 1, Settings())
    assert shards[0][0] == 7
    assert len({seed for seeds in (*shards, other) for seed in seeds}) == 21
