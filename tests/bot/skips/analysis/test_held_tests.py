"""How many tests a skip holds back, as a runner would count them."""

import pytest

from tests.support.skips import Project, cases

# Each case is named by its count, and then by what it shows.
CASES = cases("""
=== 6: literal parameters multiply
@skipIfRocm
@pytest.mark.parametrize("a", [1, 2])
@pytest.mark.parametrize(("b", "c"), [(1, 1), (2, 2), (3, 3)])
def test_a(a, b, c, tmp_path): ...
=== at least 2: a list that is computed
@skipIfRocm
@pytest.mark.parametrize("a", [1, 2])
@pytest.mark.parametrize("b", TYPES)
def test_a(a, b): ...
=== at least 1: a fixture may have several values
@skipIfRocm
def test_a(device): ...
=== 7: absl's parameters
@skipIfRocm
class TestA(parameterized.TestCase):
    @parameterized.parameters(1, 2, 3)
    def test_a(self, a): ...
    @parameterized.product(a=[1, 2], b=[1, 2])
    def test_b(self, a, b): ...
=== 2: one marked case, times the other parameters
@pytest.mark.parametrize("a", [1, 2, pytest.param(3, marks=skipIfRocm)])
@pytest.mark.parametrize("b", [1, 2])
def test_a(a, b): ...
=== at least 1: a condition that picks cases
@pytest.mark.parametrize("a", [1, 2, 3])
def test_a(a):
    if IS_ROCM and a == 2:
        pytest.skip("x")
=== 5: a class, with what it inherits and what inherits from it
class Mixin:
    def test_a(self): ...
@skipIfRocm
class TestA(Mixin):
    def test_b(self): ...
class TestB(TestA):
    def test_c(self): ...
=== 2: a mixin's method, in the classes that do not override it
class Mixin:
    @skipIfRocm
    def test_a(self): ...
class TestA(Mixin): ...
class TestB(Mixin): ...
class TestC(Mixin):
    def test_a(self): ...
=== 2: a set-up, in the classes that run it
class TestA(unittest.TestCase):
    def setUp(self):
        if IS_ROCM:
            self.skipTest("x")
    def test_a(self): ...
class TestB(TestA):
    def setUp(self): super().setUp()
class TestC(TestA):
    def setUp(self): ...
=== at least 1: a base in another file
@skipIfRocm
class TestA(common.Checks):
    def test_a(self): ...
=== at least 1: a class that is made again for each device
class TestA(TestCase):
    @skipIfRocm
    def test_a(self, device): ...
instantiate(TestA)
=== at least 1: a subclass that may not be defined
class TestA:
    @skipIfRocm
    def test_a(self): ...
if HAS_SCIPY:
    class TestB(TestA): ...
=== 3: a module
pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
def test_a(): ...
class TestA:
    def test_b(self): ...
    def test_c(self): ...
=== at least 2: a helper, by the tests that are sure to call it
def check():
    if IS_ROCM:
        pytest.skip("x")
def test_a(): check()
def test_b(): check()
def test_c():
    if slow: check()
=== unknown: a helper that looks at its argument
def check(dtype):
    if IS_ROCM and dtype == half:
        pytest.skip("x")
def test_a(): check(single)
=== at least 1: a helper that is only named like a set-up
class TestA:
    def setup_data(self):
        if IS_ROCM:
            pytest.skip("x")
    def test_a(self): self.setup_data()
    def test_b(self):
        if quick: return
        self.setup_data()
    def test_c(self): other.setup_data()
=== unknown: a helper with a namesake
class TestA:
    def check(self):
        if IS_ROCM:
            pytest.skip("x")
class TestB(TestA):
    def check(self): ...
    def test_a(self): self.check()
=== at least 1: a condition on any local name
@pytest.mark.parametrize("n", [1, 2, 3])
def test_a(n):
    half: bool = n == 1
    if IS_ROCM and half:
        pytest.skip("x")
=== at least 1: a return before the skip
@pytest.mark.parametrize("n", [1, 2, 3])
def test_a(n):
    if n > 1: return
    if IS_ROCM:
        pytest.skip("x")
=== at least 1: a condition in an expression
@pytest.mark.parametrize("n", [1, 2, 3])
def test_a(n):
    IS_ROCM and n == 1 and pytest.skip("x")
=== at least 1: classes that a runner passes over
pytestmark = skipIfRocm
def test_a(): ...
class TestHidden:
    __test__ = False
    def test_a(self): ...
class TestHeir(TestHidden): ...
class TestMade:
    def __init__(self): ...
    def test_a(self): ...
class TestGone:
    def test_a(self): ...
del TestGone
=== unknown: a test that is hidden from outside
@skipIfRocm
def test_a(): ...
test_a.__test__ = False
=== 1: a fixture is no test, whatever its name
@skipIfRocm
class TestA:
    @pytest.fixture
    def test_data(self): ...
    def test_a(self): ...
=== at least 1: a test that a subclass takes away
class TestA:
    @skipIfRocm
    def test_a(self): ...
class TestB(TestA):
    test_a = None
use(TestA)
=== at least 1: a table's row
rows = [("add", f, g, "skipIfRocm:HalfTensor")]
""")


def count_in(tmp_path, files):
    [planned] = Project(tmp_path, files).clean_up().skips
    return str(planned.count)


@pytest.mark.parametrize("name", CASES)
def test_python(tmp_path, name):
    assert count_in(tmp_path, {"test_a.py": CASES[name]}) == name.partition(":")[0]


HEIR = "from common import BaseTest\n@skipIfRocm\nclass OpsTest(BaseTest):\n def test_a(self): ..."
TWO_TESTS = "def test_a(): ...\ndef test_b(): ..."


@pytest.mark.parametrize(
    ("count", "files"),
    [
        ("at least 1", {"test_a.py": HEIR, "common.py": "class BaseTest(unittest.TestCase): ..."}),
        ("unknown", {"test_a.py": HEIR, "common.py": "class BaseTest: ..."}),
        ("1", {"a_test.cc": "TEST(S, DISABLED_A) {}"}),
        ("at least 1", {"a_test.cc": "TEST_P(S, DISABLED_A) {}"}),
        ("1", {"rocm_skips.txt": "test_a.py::test_a[1]", "test_a.py": TWO_TESTS}),
        ("at least 2", {"run.py": "ROCM_BLOCKLIST = ['test_a']", "test_a.py": TWO_TESTS}),
        ("unknown", {"rocm_skips.txt": "test_gone.py::test_a"}),
        (
            "at least 1",
            {"test_a.py": "@skipIfRocm\nclass TestA:\n def test_a(self): ...", "test_b.py": "from test_a import TestA"},
        ),
    ],
)
def test_other_files(tmp_path, count, files):
    assert count_in(tmp_path, files) == count
