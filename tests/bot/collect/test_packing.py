import pytest

from bot.collect.packing import pack, unpack
from collectors.records import ParsedFile


@pytest.mark.parametrize("names", [(), ("",), ("a::x", "a::y[\n]"), ("a::x[\0]", "a::y")])
def test_any_names_cross_from_a_worker_unchanged(names):
    assert unpack(pack(ParsedFile(passed=names))).passed == names
