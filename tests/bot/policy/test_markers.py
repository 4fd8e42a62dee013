from datetime import UTC, datetime

from bot.policy.ledger import Remedy
from bot.policy.markers import Marker, MarkerKind, mark, read_marked

MARKER = Marker(kind="issue", key="k", made=datetime(2026, 1, 1, tzinfo=UTC))


def test_a_quoted_marker_is_none():
    assert read_marked("\n".join(f"> {line}" for line in mark(MARKER, "Text").split("\n"))) is None


def test_a_kind_is_stored_as_its_value_and_each_remedy_has_one():
    assert '"kind":"issue"' in mark(MARKER, "Text")
    assert {remedy.value for remedy in Remedy} <= {kind.value for kind in MarkerKind}
