import json

import pytest

from bot.policy import ledger
from collectors.errors import UserError


def of_version(version):
    return json.dumps({"version": version, "trial_count": 7}).encode()


@pytest.mark.parametrize("version", range(1, ledger.VERSION + 1))
def test_an_older_version_is_migrated(version):
    assert ledger.from_text(of_version(version)).trial_count == 7


def test_a_patch_in_version_3_is_a_tolerance_with_no_cause():
    fix = {"decision": "patch", "reason": "It is noise.", "verified": True}
    watches = {"key": {"name": "t.py::test_a", "platform": "cpu", "fix": fix, "diff": "--- a/t.py"}}
    migrated = ledger.from_text(json.dumps({"version": 3, "watches": watches}).encode())
    tracked = migrated.watches["key"]
    assert (tracked.patch_kind, tracked.fix.cause, tracked.is_patch_outdated) == ("tolerance", None, False)
    assert json.loads(ledger.to_text(migrated)) == {"version": 4, "trials": {}, "watches": watches}


def test_only_a_newer_version_asks_for_an_upgrade():
    with pytest.raises(UserError, match="from a newer flakewarden: upgrade this one"):
        ledger.from_text(of_version(ledger.VERSION + 1))
    with pytest.raises(UserError, match=r"has no version\. Revert"):
        ledger.from_text(of_version(0))
