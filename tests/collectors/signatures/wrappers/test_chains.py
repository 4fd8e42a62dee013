import pytest

from collectors.signatures import fingerprint, read_signature
from tests.support.signatures import python

FROM = "The above exception was the direct cause of the following exception:"
DURING = "During handling of the above exception, another exception occurred:"


def wrapped(inner, link, source, message="Failed: gave up"):
    outer = python(message, "/ci/retry.py", 9, "again", source)
    return fingerprint(read_signature(f"{inner}\n\n{link}\n\n{outer}"))


@pytest.mark.parametrize(("link", "source"), [(FROM, "raise GaveUp from error"), (DURING, "pytest.fail('gave up')")])
def test_a_wrapper_is_known_by_the_statement_that_it_caught(link, source):
    rows = python("AssertionError: 3 != 4", source="self.assertEqual(rows, 4)")
    columns = python("AssertionError: 3 != 4", source="self.assertEqual(columns, 4)")
    assert wrapped(rows, link, source) == wrapped(rows.replace("3 !=", "7 !="), link, source)
    assert wrapped(rows, link, source) != wrapped(columns, link, source)


def test_the_machine_fails_alike_at_any_statement():
    failures = [python("ConnectionResetError: by peer", source=source) for source in ("get(a)", "get(b)")]
    assert len({wrapped(failure, FROM, "raise GaveUp from error") for failure in failures}) == 1
