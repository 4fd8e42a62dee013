import random

from collectors.reading import read_text
from collectors.runners.pytest import plain_lines


def log_of(words):
    lines = [f"t/test_{n // 80}.py::TestShop::test_{n} {word} [ 50%]" for n, word in enumerate(words)]
    return "\n".join(["=== test session starts ===", *lines])


def test_lines_that_are_remembered_never_stand_for_others():
    chance, words = random.Random(5), ["PASSED"] * 1200
    for _ in range(30):
        words[chance.randrange(len(words))] = chance.choice(["PASSED", "FAILED", "SKIPPED"])
        report = read_text(log_of(words))
        outcomes = dict.fromkeys(report.passed, "PASSED") | dict.fromkeys(report.skipped, "SKIPPED")
        outcomes |= {result.test: "FAILED" for result in report.results}
        assert [outcomes[f"t/test_{n // 80}.py::TestShop::test_{n}"] for n in range(len(words))] == words


def test_a_remembered_stretch_is_not_the_start_of_a_longer_line():
    text = "".join(f"\nt/test_a.py::test_{n} PASSED" for n in range(100))
    list(plain_lines.pieces_of(text))
    first, other = plain_lines.pieces_of(text + " once")
    assert (len(first.passed), other) == (99, "\nt/test_a.py::test_99 PASSED once")


def test_a_file_s_lines_are_read_once_wherever_they_stand():
    text = "".join(f"\nt/test_b.py::test_{n} PASSED" for n in range(100))
    (first,) = plain_lines.pieces_of(text)
    assert list(plain_lines.pieces_of("\nnoise" + text))[-1] is first
