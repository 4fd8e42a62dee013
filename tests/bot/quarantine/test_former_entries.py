"""Entries that release 0.1 wrote, for failures that are read more closely now."""

from bot.quarantine.entries import HEADER, RENEW, parse_list, with_entry
from bot.quarantine.new_entries import entry_for
from collectors.signatures import fingerprint, read_signature
from tests.support.former import DATA_ARRAYS, IMAGE, OF_ANY_IMAGE, OF_DATA_ARRAYS

TEST = "tests/test_ops.py::test_matmul"


def listed(former, more=""):
    return f'{HEADER}\n[[quarantine]]\ntest = "{TEST}"\nfingerprint = "{former}"\n{more}'


def objection(text, former, more=""):
    (entry,) = parse_list(listed(former, more))
    return entry.objection(read_signature(text))


def test_an_entry_holds_within_its_limits_and_asks_for_them_if_it_has_none():
    assert objection(DATA_ARRAYS, OF_DATA_ARRAYS, "retry = true") == f"its entry has no max_error. {RENEW}"
    assert objection(DATA_ARRAYS, OF_DATA_ARRAYS, "max_error = 1e-4") is None
    assert "above the entry's limit" in objection(DATA_ARRAYS, OF_DATA_ARRAYS, "max_error = 1e-6")
    assert "a NaN" in objection(DATA_ARRAYS.replace("1.00001", "nan"), OF_DATA_ARRAYS, "max_error = 1e-4")
    assert objection(DATA_ARRAYS, OF_ANY_IMAGE, "max_error = 1e-4") == "it is not the known failure"


def test_a_fingerprint_that_other_failures_shared_excuses_nothing():
    assert objection(IMAGE, OF_ANY_IMAGE, "max_error = 9\nretry = true").endswith(f"other failures share. {RENEW}")


def test_renewing_replaces_the_old_entry():
    signature = read_signature(IMAGE)
    (entry,) = parse_list(with_entry(listed(OF_ANY_IMAGE), entry_for(TEST, None, [signature])))
    assert entry.fingerprint == fingerprint(signature) and entry.excuses(signature)
    assert not entry.excuses(read_signature(IMAGE.replace("coast", "river")))


def test_an_entry_knows_which_variable_differs():
    rows = (
        "AssertionError: Left and right Dataset objects are not close\nL   {0} (t) float64 1.5\nR   {0} (t) float64 1.0"
    )
    entry = entry_for(TEST, None, [read_signature(rows.format("rain"))])
    assert entry.objection(read_signature(rows.format("rain"))) is None
    assert "column snow" in entry.objection(read_signature(rows.format("snow")))
