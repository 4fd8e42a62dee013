import sys

from bot.quarantine.watching import watch

SUITE = """
import pytest

@pytest.mark.parametrize("end", [print, pytest.skip, pytest.xfail])
def test_parts(subtests, end):
    with subtests.test():
        pass
    end("no GPU")
"""


def test_a_subtests_pass_is_not_its_tests(tmp_path, monkeypatch):
    (tmp_path / "test_ops.py").write_text(SUITE)
    monkeypatch.chdir(tmp_path)
    run = watch([sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"])
    assert run.passed == ("test_ops.py::test_parts[print]",)
