import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors import reading
from collectors.reading import read_text
from tests.support.logs import failed, passes
from tests.support.sample_logs import GTEST, PYTEST, UNITTEST, story

FRAMES = [
    "\ufeff2026-03-04T10:00:00.1234567Z \x1b[31;1m{}\x1b[0m\r\n",
    "[2026-03-04T10:00:00.123Z] [python3: GPU] {}\n[docs] building\n",
    "\x1b[8mha:////4Pz\x1b[0m10:00:00  {}\n",
    "[10:00:00] {}\r\r\n",
    "\x1b_bk;t=1772618400000\x07{}\r\n",
    "2026-03-04T10:00:00.123456Z 01O {}\n",
    "test (rocm)\tRun tests\t2026-03-04T10:00:00.1234567Z {}\n",
    "tests-1  | {}\n",
    "10:00:00\xa0{}\n",
    "#12 3.456 {}\n",
    "[linux] 7: {}\n",
    "[linux] 10:00:00 {}\n[docs] 10:00:00 building\n",
    "python3.12-ops> {}\n",
    "[   12s] {}\n",
]


@pytest.mark.parametrize("frame", FRAMES)
def test_framing_changes_nothing(frame):
    lines = PYTEST + GTEST + UNITTEST
    plain = read_text("\n".join(lines))
    assert (len(failed(plain)), passes(plain), plain.problems) == (3, 3, ())
    assert story(read_text("".join(map(frame.format, lines)))) == story(plain)


@pytest.mark.slow
@given(st.integers(40, 400), st.sampled_from([FRAMES[0], FRAMES[1], "{}\r\n"]))
def test_where_blocks_end_changes_nothing(size, frame):
    text = "".join(map(frame.format, PYTEST + GTEST + UNITTEST))
    whole = read_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK", size)
        assert story(read_text(text)) == story(whole)


def test_an_endless_line_does_not_hide_what_follows():
    assert list(failed(read_text("x" * 2_000_000 + "\n" + "\n".join(PYTEST)))) == ["a.py::test_b"]
