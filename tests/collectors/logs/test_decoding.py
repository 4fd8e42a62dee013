import io

import pytest

from collectors.reading import read_report, read_text
from collectors.records import Flaw
from tests.support.logs import failed
from tests.support.sample_logs import PYTEST, story


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_log_with_a_byte_order_mark_as_powershell_saves_it(encoding):
    text = "\r\n".join(PYTEST)
    assert story(read_report(io.BytesIO(f"\ufeff{text}".encode(encoding)))) == story(read_text(text))


def test_utf_16_with_no_mark_gets_a_message_that_names_the_cause():
    (problem,) = read_report(io.BytesIO("\n".join(PYTEST).encode("utf-16-le"))).problems
    assert problem.flaw is Flaw.NO_TESTS
    assert "UTF-16 with no byte-order mark" in problem.detail


def test_a_log_that_begins_with_nul_bytes_is_still_utf_8():
    assert list(failed(read_text("\0\0\0\0\n" + "\n".join(PYTEST)))) == ["a.py::test_b"]
