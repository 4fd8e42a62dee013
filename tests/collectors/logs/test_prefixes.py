import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors import reading
from collectors.errors import UserError
from collectors.logs.prefixes import learn
from collectors.logs.stamps import Stamps
from collectors.reading import read_text
from tests.support.logs import failed, passes
from tests.support.prefixed_logs import CHANGING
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
LINES = PYTEST + GTEST + UNITTEST


@pytest.mark.parametrize("frame", FRAMES)
def test_framing_changes_nothing(frame):
    plain = read_text("\n".join(LINES))
    assert (len(failed(plain)), passes(plain), plain.problems) == (3, 3, ())
    assert story(read_text("".join(map(frame.format, LINES)))) == story(plain)


@pytest.mark.parametrize("name", CHANGING)
@pytest.mark.parametrize("unprefixed_lines", [0, 400])
def test_a_prefix_is_learnt_from_the_log(name, unprefixed_lines):
    lines = [(CHANGING[name](number) + line).rstrip() for number, line in enumerate(LINES)]
    log = "building\n" * unprefixed_lines + "\n".join(lines)
    assert story(read_text(log)) == story(read_text("\n".join(LINES)))


@pytest.mark.parametrize("name", CHANGING)
def test_a_prefix_is_learnt_wherever_blocks_end(name, monkeypatch):
    log = "\n".join(CHANGING[name](number) + line for number, line in enumerate(LINES))
    whole = read_text(log)
    monkeypatch.setattr(reading, "BLOCK", random.Random(name).randint(150, 400))
    assert story(read_text(log)) == story(whole)


@pytest.mark.slow
@given(st.integers(40, 400), st.sampled_from([FRAMES[0], FRAMES[1], "{}\r\n"]))
def test_where_blocks_end_changes_nothing(size, frame):
    text = "".join(map(frame.format, LINES))
    whole = read_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK", size)
        assert story(read_text(text)) == story(whole)


def test_an_endless_line_does_not_hide_what_follows():
    assert list(failed(read_text("x" * 2_000_000 + "\n" + "\n".join(PYTEST)))) == ["a.py::test_b"]


def test_labels_tell_streams_apart_and_clocks_do_not():
    prefix = learn("10:00:00 [Python 3.9] INFO ")
    lines = ["\n10:00:07 [Python 3.9] ERROR x", "\n11:00:00 [Python 3.10] INFO x", "\nplain"]
    assert [prefix.stream_of(line) for line in lines] == [("Python 3.9",), ("Python 3.10",), None]


@pytest.mark.parametrize(("label", "rank"), [("1,3", "1,3"), ("rank2", "rank2"), ("7", "7"), ("shard 2", "")])
def test_only_a_bare_number_is_a_rank(label, rank):
    assert learn(f"[{label}] ").rank_of((label,)) == rank


def test_the_user_can_describe_a_prefix_that_cannot_be_learnt(monkeypatch):
    chance = random.Random(1)
    log = "\n".join(f"{''.join(chance.choices('abcdef', k=8))}~{line}" for line in PYTEST)
    assert not failed(read_text(log))
    monkeypatch.setenv("FLAKEWARDEN_LINE_PREFIX", r"^\w{8}~")
    assert story(read_text(log)) == story(read_text("\n".join(PYTEST)))
    monkeypatch.setenv("FLAKEWARDEN_LINE_PREFIX", "(")
    with pytest.raises(UserError, match="FLAKEWARDEN_LINE_PREFIX is not a regular expression"):
        read_text(log)


def test_stamps_of_several_widths_and_lines_without_one_lose_no_text():
    chance = random.Random(3)
    stamps = ["2026-03-04T10:00:00.1234567Z "] * 60 + ["2026-03-04T10:00:00.12Z ", "2026-03-04T10:00:00Z ", ""]
    lines = [chance.choice(["", "  indented", "a Z b", "x" * 40]) for _ in range(2000)]
    known = Stamps()
    for _ in range(3):
        assert known.strip("".join(f"\n{chance.choice(stamps)}{line}" for line in lines)) == "\n" + "\n".join(lines)
