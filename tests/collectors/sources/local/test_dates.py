from datetime import UTC, datetime

import pytest

from collectors.errors import UserError
from collectors.sources.local.dates import parse_time

TIME = datetime(2026, 3, 14, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T10:00:00Z",
        "2026-03-14 10:00",
        "2026-03-14T12:00:00+0200",
        "2026/03/14 10:00:00 UTC",
        "3/14/2026 10:00 AM",
        "14.03.2026 10:00",
        "Sat, 14 Mar 2026 10:00:00 GMT",
        "Sat Mar 14 2026 12:00:00 GMT+0200",
        "March 14th, 2026 at 10:00 AM",
        "Sat Mar 14 11:00:00 2026 +0100",
        "14-Mar-2026 10:00",
        "20260314100000",
        "1773482400",
        "1773482400000",
    ],
)
def test_times(text):
    assert parse_time(text) == TIME


@pytest.mark.parametrize("text", ["", "soon", "10:00", "March 2026", "01/02/2026", "14/03/26", "2026-03-14 10:00 IST"])
def test_a_time_with_more_than_one_meaning_is_refused(text):
    with pytest.raises(UserError, match="2026-03-04T10:00:00Z"):
        parse_time(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03.04.2026 10:00", "could be 2026-03-04 or 2026-04-03"),
        ("03-04-2026-10-30", "could be"),
        ("10:00 March 2026", "not a full date"),
        ("3/14/26", "year of four digits"),
        ("March 14", "no year"),
        ("14 Mar 26 10:00 -0500", "no year"),
        ("2026-03-14 10:00 IST", "time zone"),
        ("2026-02-30", "cannot be read"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_time(text)
