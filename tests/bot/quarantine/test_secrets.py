"""An entry knows its test and its failure, whether it was written before or after their secrets were masked."""

from random import Random

import pytest

from bot.quarantine.entries import parse_list, without
from collectors.masking import text
from collectors.signatures import fingerprint, read_signature
from tests.support import secrets

pytestmark = pytest.mark.slow


SECRET = secrets.password(Random(1))
TEST = f"test_a.py::test_upload[password={SECRET}]"
FAILURE = f"""\
>       upload(["tool", "-u", "ci:{SECRET}"])
E       ValueError: Command '['tool', '--password', '{SECRET}']' failed

test_a.py:4: ValueError
"""


def test_an_entry_from_before_the_masking_knows_its_failure_and_no_other(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(text, "FORMS", ())
        former = fingerprint(read_signature(FAILURE))
    listed = f'[[quarantine]]\ntest = "{TEST}"\nfingerprint = "{former}"\nretry = true\n'
    (entry,) = parse_list(listed)
    signature = read_signature(FAILURE)
    assert SECRET not in repr((entry, signature)) and former not in repr(signature) + fingerprint(signature)
    assert entry.excuses(signature) and not entry.excuses(read_signature(FAILURE.replace("failed", "hung")))
    assert without(listed, TEST, None) == without(listed, entry.test, None) == ""
