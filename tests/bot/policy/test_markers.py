from datetime import UTC, datetime

from bot.policy.markers import Marker, mark, read_marked

MARKER = Marker(kind="issue", key="k", made=datetime(2026, 1, 1, tzinfo=UTC))


def test_a_quoted_marker_is_none():
    assert read_marked("\n".join(f"> {line}" for line in mark(MARKER, "Text").split("\n"))) is None
