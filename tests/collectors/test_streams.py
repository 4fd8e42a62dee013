from collectors.streams import stream_of


def test_blocks_are_read_as_one_stream_even_past_an_empty_one():
    stream = stream_of([b"ab", b"", b"c" * 100_000, b"d"])
    assert stream.read(3) == b"abc"
    assert stream.read() == b"c" * 99_999 + b"d"
    assert stream.read() == b""


def test_a_block_is_taken_only_when_it_is_needed():
    blocks = iter([b"a", b"b"])
    assert stream_of(blocks).read(1) == b"a"
    assert next(blocks) == b"b"
