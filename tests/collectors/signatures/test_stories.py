"""One project, really run in each of pytest's styles of traceback."""

import io
import subprocess
import sys

import pytest

from collectors.reading import read_text
from collectors.runners.junit.reader import read_junit
from collectors.signatures import error_size, fingerprint

pytestmark = pytest.mark.slow


PROJECT = """\
import numpy as np
import pytest

def verify(got):
    E = 3
    np.testing.assert_allclose(got, [1.0, 2.0], rtol=1e-5)

def test_helper():
    verify([1.0, 2.0 + SHIFT])

def test_first():
    np.testing.assert_allclose(
        [1.0 + SHIFT], [1.0], rtol=1e-5
    )

def test_chained():
    try:
        np.testing.assert_allclose([9.0], [1.0], rtol=0.5)
    except AssertionError:
        np.testing.assert_allclose([1.0 + SHIFT], [1.0], rtol=1e-5)

def test_decoy():
    note = "Not equal to tolerance rtol=0.5, atol=0.5"
    print(note)
    raise ValueError(f"no layout at {hex(id(note))} after {SHIFT} s")

def test_approx():
    assert 1 + SHIFT == pytest.approx(1, abs=1e-3)

def test_table():
    assert [1, 2 + SHIFT] == pytest.approx([1, 2])

def test_lengths():
    assert [1, 2] == pytest.approx([1])

def test_by_hand():
    assert abs(SHIFT) < 1e-3

def test_allclose():
    assert np.allclose([SHIFT], [0], atol=1e-3)

def test_bare():
    assert SHIFT is None
"""


def run_pytest(folder, style, shift):
    """The same project each time, but for its folder, its line numbers and the size of its errors."""
    folder.mkdir()
    (folder / "test_ops.py").write_text(f"SHIFT = {shift}" + "\n" * len(style) + PROJECT)
    command = [sys.executable, "-m", "pytest", "-l", f"--tb={style}", "--junitxml=out.xml", "-p", "no:cacheprovider"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    log = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8").stdout
    reports = read_text(log), read_junit(io.BytesIO((folder / "out.xml").read_bytes()))
    return [
        {result.test.split("::")[-1]: result.failures[0].signature for result in report.results} for report in reports
    ]


def test_one_failure_has_one_fingerprint_in_every_style_and_in_junit(tmp_path):
    styles = {"auto": 0.25, "long": 0.5, "short": 0.125, "native": 0.75}
    readings = [reading for style, shift in styles.items() for reading in run_pytest(tmp_path / style, style, shift)]
    prints = [{test: fingerprint(signature) for test, signature in reading.items()} for reading in readings]
    assert all(by_test == prints[0] for by_test in prints)
    assert len(set(prints[0].values()) - {None}) == 10
    for reading in readings:
        assert {test: signature.kind for test, signature in reading.items() if signature.kind != "tolerance"} == {
            "test_decoy": "other",
            "test_lengths": "shape",
            "test_bare": "other",
        }
        assert (reading["test_helper"].function, reading["test_chained"].rtol) == ("verify", 1e-5)
        assert (reading["test_table"].mismatched, reading["test_table"].total) == (1, 2)
    assert {error_size(readings[0][test]) for test in ("test_approx", "test_table", "test_by_hand")} == {0.25}
