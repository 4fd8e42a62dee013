import pickle

import pytest

from bot.collect.packing import Packer, Unpacker
from collectors.records import ParsedFile


@pytest.mark.parametrize("names", [(), ("",), ("a::x", "a::y[\n]"), ("a::x[\0]", "a::y")])
def test_any_names_cross_from_a_worker_unchanged(names):
    packer, unpacker = Packer(), Unpacker()
    sent = [names, names, ("b::z",), names, (), names]
    assert [unpacker.unpack(packer.pack(ParsedFile(passed=passed))).passed for passed in sent] == sent


def test_passes_that_are_repeated_are_not_sent_again():
    packer, file = Packer(), ParsedFile(passed=("a.py::test_long_name",))
    assert [b"test_long_name" in pickle.dumps(packer.pack(file)) for _ in range(2)] == [True, False]


def test_each_worker_repeats_its_own_passes(monkeypatch):
    packers, unpacker, received = {1: Packer(), 2: Packer()}, Unpacker(), []
    for worker in (1, 2, 1, 2):
        monkeypatch.setattr("os.getpid", lambda worker=worker: worker)
        received += unpacker.unpack(packers[worker].pack(ParsedFile(passed=(f"t{worker}",)))).passed
    assert received == ["t1", "t2", "t1", "t2"]
