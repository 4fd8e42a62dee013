"""The CSV file."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.report.csv_export import as_text
from tests.support import sample_history as sample
from tests.support.sample_history import SOFTMAX


@pytest.mark.slow
def test_the_csv_has_the_verdicts_and_no_formula(history, write, tmp_path):
    sample.fill(history)
    sample.add_hostile(history, tmp_path)
    table = list(csv.DictReader(io.StringIO((write() / "tests.csv").read_text(encoding="utf-8-sig"))))
    assert [table[0][key] for key in ("test", "platform", "verdict", "runs", "failures", "rate")] == [
        *(SOFTMAX, "rocm", "broken"),
        *("40", "6", "0.15"),
    ]
    assert "'" + sample.HOSTILE_TEST in [row["test"] for row in table]


@given(st.text(' \t\r\n;"=+-@1a'))
def test_no_cell_starts_a_formula_however_the_line_is_split(cell):
    safe = as_text(cell)
    assert safe.replace("'", "") == cell
    for separator in ";\t\r\n":
        assert not any(piece.lstrip(' "').startswith(tuple("=+-@")) for piece in safe.split(separator))
