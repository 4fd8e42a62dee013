"""Which files hold a test that unittest leaves out."""

import pytest

from bot.stress.pytest_style import needs_pytest

METHOD = "\n    def test_a(self): pass\n"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", False),
        ("def test_b(): assert 0", True),
        ("if True:\n    async def testb(): pass", True),
        (f"class TestSum:{METHOD}", True),
        (f"class TestMore(helpers.Base):{METHOD}", True),
        ("class TestOuter:\n    class TestInner:\n        def test_a(self): pass", True),
        ("def test_b(): too new for this Python", True),
        (f"class TestMixin:{METHOD}", False),
        ("class TestError(Exception): pass", False),
        ("TEXT = '''\ndef test_b(): pass\n'''", False),
        ("def helper():\n    def test_b(): pass", False),
    ],
)
def test_beside_a_class_that_unittest_runs(more, expected):
    source = f"{more}\nclass TestSums(TestMixin, TestCase):{METHOD}"
    assert needs_pytest(source.encode(), ["a[1]/test_a.py::TestSumsCPU::test_a_cpu"]) is expected
