import json

import pytest

from bot.policy import ledger
from collectors.errors import UserError


def of_version(version):
    return json.dumps({"version": version, "trial_count": 7}).encode()


@pytest.mark.parametrize("version", range(1, ledger.VERSION + 1))
def test_an_older_version_is_migrated(version):
    assert ledger.from_text(of_version(version)).trial_count == 7


def test_only_a_newer_version_asks_for_an_upgrade():
    with pytest.raises(UserError, match="from a newer flakewarden: upgrade this one"):
        ledger.from_text(of_version(ledger.VERSION + 1))
    with pytest.raises(UserError, match=r"has no version\. Revert"):
        ledger.from_text(of_version(0))
