"""Edits respect Python's scopes and side effects, and what cannot be edited is still listed."""

import pytest

from bot.skips.edit.addition import Narrowing
from bot.skips.model import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.soundness import harm_done
from tests.support.skips import Project, cases, sides

HELPERS = {
    "helpers.py": """
        import pytest
        LIMIT = 3
        @pytest.fixture
        def device(): ...
        @pytest.fixture(autouse=True)
        def seeded(): ...
        def test_shared(): ...
    """,
    "plugin.py": "import registry\nregistry.add('plugin')\nBROKEN = True\n",
    "through.py": "import plugin\nBROKEN = True\n",
    "constants.py": "import os\nBROKEN = os.environ.get('X') == '1'\n",
}

REMOVALS = cases("""
=== one of several conditions
-@pytest.mark.skipif(IS_ROCM, not HAS_GPU, reason="x")
+@pytest.mark.skipif(not HAS_GPU, reason="x")
-@pytest.mark.xfail(A, IS_ROCM or B, "IS_ROCM", reason="x")
+@pytest.mark.xfail(A, B, reason="x")
-@pytest.mark.skipif("IS_ROCM", "A")
+@pytest.mark.skipif("A")
-@pytest.mark.skipif(IS_ROCM, IS_ROCM and A, reason="x")
 def test_a(): ...
=== a mark under another name, and a decorator that only skips
 when = pytest.mark.skipif
 def off(func=None, *, msg=""):
     def decorate(test):
         @wraps(test)
         def run(*args, **kwargs):
             if IS_ROCM:
                 raise SkipTest(msg)
             return test(*args, **kwargs)
         return run
     return decorate(func) if func else decorate
-@when(IS_ROCM, reason="x")
-@off
 def test_a(): ...
=== definitions that agree
 if NEW:
     off = skipIf(IS_ROCM, "x")
 else:
     off = skipIf(IS_ROCM, "y")
-@off
 def test_a(): ...
=== an alias means what it did when it was used
 off = skipIf(IS_ROCM, "x")
-@off
 def test_a(): ...
 off = skipIf(IS_WINDOWS, "x")
 @off
 def test_b(): ...
=== an alias in a class hides the module's
 off = skipIf(IS_ROCM, "x")
 class TestA:
     off = skipIf(IS_WINDOWS, "x")
     own = skipIf(IS_ROCM, "x")
     @off
-    @own
     def test_a(self): ...
=== a local variable and a local import
 def test_a():
-    import pytest as pt
     there = IS_ROCM
-    if there:
-        pt.skip("x")
=== fixtures, tests and modules that act stay imported
 import plugin
 import through
-import constants
 import backend_extension
-from helpers import LIMIT, device, seeded, test_shared
+from helpers import device, seeded, test_shared
-@skipIf(IS_ROCM and plugin.BROKEN and through.BROKEN and constants.BROKEN and backend_extension.OLD, "x")
-@skipIf(IS_ROCM and LIMIT and device and seeded and test_shared, "x")
 def test_a(): ...
=== a framework stays before the extension that may need it
 import torch
 import fused_kernels
-@skipIf(torch.version.hip, "x")
 def test_a(): ...
=== names that strings and parameters ask for stay imported
 from installed import a, b, c, is_hip
 import os
 import sys
-@skipIf(is_hip and a and b and c and os.name and sys.maxsize, "x")
 @pytest.mark.usefixtures("a")
 @pytest.mark.skipif(condition="not is_hip or 3 > sys.maxsize", reason="x")
 def test_a(b, request):
     ">>> os.getcwd()"
     request.getfixturevalue("c")
=== an if that acts stays when its block empties
 def test_a():
     if prepare():
-        if IS_ROCM:
-            pytest.skip("x")
+        pass
=== cases that were not skipped do not fall into the else
 def test_a():
     if IS_ROCM:
-        if half:
-            pytest.skip("x")
+        pass
     else:
         check_cudnn()
=== a question with a cache, and a walrus that nothing else reads
 _version = None
 def get_version():
     global _version
     if _version is None:
         _version = driver.query()
     return _version
 def test_a():
-    if IS_ROCM and (version := get_version()) < 5:
-        pytest.skip(f"{version}")
     check()
=== a flag that is not true by default
 def case(test_cuda=False): ...
-case(test_cuda=not IS_ROCM)
+case(test_cuda=True)
""")

BY_HAND = cases("""
=== `prepare()` would go
def test_a():
    if prepare() and IS_ROCM:
        pytest.skip("x")
=== `prepare()` would go, or run less often
@skipIf((IS_ROCM or A) and prepare(), "x")
def test_a(): ...
=== `queue.pop()` would go
@pytest.mark.skipif("queue.pop() and IS_ROCM", reason="x")
def test_a(): ...
=== `is_ready()` would go
def is_ready():
    STATE["ready"] = True
    return True
@skipIf(is_ready() and IS_ROCM, "x")
def test_a(): ...
=== `assert check()` would go
def test_a():
    if IS_ROCM:
        assert check()
        pytest.xfail("x")
=== `skip_if_rocm()` would go
def skip_if_rocm():
    reset_device()
    if IS_ROCM:
        pytest.skip("x")
def test_a():
    skip_if_rocm()
=== `(yield)` would go
@pytest.fixture
def device():
    if IS_ROCM:
        pytest.skip("x")
        yield
=== gives n a value
def test_a():
    n = 0
    if (n := len(items)) and IS_ROCM:
        pytest.skip("x")
    assert n
=== gives pytestmark a value
pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
pytestmark += [slow]
=== an earlier pytestmark
pytestmark = slow
pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
=== cudnn gets no value on rocm
if not IS_ROCM:
    import cudnn
@skipIf(IS_ROCM, "x")
def test_a():
    cudnn.run()
=== what is_hip can mean
@pytest.mark.parametrize("is_hip", [False, True])
def test_a(is_hip):
    if is_hip:
        pytest.skip("x")
=== what IS_ROCM can mean
from common import IS_ROCM
IS_ROCM = IS_ROCM or OLD_DRIVER
@skipIf(IS_ROCM, "x")
def test_a(): ...
=== what is_hip can mean, in a comprehension
cases = [pytest.param(1, marks=pytest.mark.skipif(is_hip, reason="x")) for is_hip in (False, True)]
=== what is_hip can mean, as an attribute
class TestA(TestCase):
    def setUp(self):
        self.is_hip = IS_ROCM or OLD_DRIVER
    def test_a(self):
        if self.is_hip:
            self.skipTest("x")
=== does more than skip, another decorator
def off(test):
    return skipIf(IS_ROCM, "x")(patch("a.b")(test))
@off
def test_a(b): ...
=== does more than skip, another argument
def skip_if_rocm(test):
    def run(*args):
        if IS_ROCM:
            pytest.skip("x")
        return test(*args, device="cpu")
    return run
@skip_if_rocm
def test_a(device): ...
=== cannot be followed, a helper that always skips
def skip_because(why):
    pytest.skip(why)
def test_a():
    if IS_ROCM:
        skip_because("x")
=== what off can mean
if IS_ROCM:
    off = unittest.skip("x")
else:
    off = slow
@off
def test_a(): ...
=== what BROKEN can mean
BROKEN = OLD_DRIVER
if IS_ROCM:
    BROKEN = True
@skipIf(BROKEN, "x")
def test_a(): ...
=== what skipIfRocm can mean
skipIfRocm = skipIf(IS_WINDOWS, "x")
@skipIfRocm
def test_a(): ...
=== a list of conditions
@pytest.mark.skipif(IS_ROCM, *more, reason="x")
def test_a(): ...
=== cannot be followed, applied by a call
test_a = skipIfRocm(test_a)
=== cannot be followed, an alias applied by a call
off = skipIf(IS_ROCM, "x")
TestA.test_a = off(TestA.test_a)
=== cannot be followed, applied as the test runs
def test_a(request):
    if IS_ROCM:
        request.applymarker(pytest.mark.xfail(reason="x"))
=== cannot be followed, chosen by an expression
cases = [pytest.param(1, marks=[pytest.mark.skip] if IS_ROCM else [])]
=== cannot be followed, an operand
def test_a():
    IS_ROCM and pytest.skip("x")
=== inside a decorator
def on_gpu(test):
    def run(*args):
        start()
        if IS_ROCM:
            pytest.skip("x")
        return test(*args)
    return run
=== from being collected, never defined
if not IS_ROCM:
    def test_a(): ...
=== from being collected, ignored
if IS_ROCM:
    collect_ignore.append("test_b.py")
=== a fixed number of names
rows = [("a", f, g, "skipIfRocm:HalfTensor")]
for name, f, g, why in rows: ...
""")

ADDITIONS = cases("""
=== the import that counts comes first
+import sys
+
 import pytest
+@pytest.mark.skipif(sys.platform == "win32", reason="fails")
 def test_a(): ...
 import sys
=== an import for type checkers does not count
+import sys
 from typing import TYPE_CHECKING
 import pytest
 if TYPE_CHECKING:
     import sys
+@pytest.mark.skipif(sys.platform == "win32", reason="fails")
 def test_a(): ...
=== a test under an if
 import sys, pytest
 if HAS_GPU:
+    @pytest.mark.skipif(sys.platform == "win32", reason="fails")
     def test_a(): ...
=== an alias that is out of reach is not reused
 import sys, pytest
 class TestB:
     off = pytest.mark.skipif(sys.platform == "win32", reason="x")
     @off
     def test_b(self): ...
+@pytest.mark.skipif(sys.platform == "win32", reason="fails")
 def test_a(): ...
""")

REFUSED_ADDITIONS = [
    ("def test_a(n, sys):\n    n\n", "n", "sys means something else"),
    ("def test_a(n):\n    import pytest\n", "n", "pytest means something else"),
    ("def test_a(n):\n    m = n\n", "m", "m means something else"),
    ("def test_a(n):\n    n\n", "dtype == 1", "dtype would be undefined"),
    ("sys = None\ndef test_a(): ...\n", None, "sys means something else"),
    ("import sys\ndef test_a(n):\n    n\ndel sys\n", "n", "sys means something else"),
    ("try:\n    import pytest\nexcept ImportError:\n    pass\ndef test_a(): ...\n", None, "under a condition"),
    ("def test_a(): ...\nif A:\n    def test_a(): ...\n", None, "lines 1 and 3"),
]


@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name):
    before, after = sides(REMOVALS[name])
    project = Project(tmp_path, {"test_a.py": before, **HELPERS})
    project.remove()
    assert project.read("test_a.py") == after


@pytest.mark.parametrize("name", BY_HAND)
def test_what_cannot_be_shown_safe_is_listed_with_the_reason(tmp_path, name):
    [skip] = Project(tmp_path, {"test_a.py": BY_HAND[name]}).skips()
    assert name.partition(",")[0] in skip.refusal


@pytest.mark.parametrize(
    "text",
    [
        "@skipIf(not IS_ROCM, 'x')\ndef test_a(): ...\n",
        "def test_a():\n    if not IS_ROCM:\n        pytest.skip('x')\n",
        "@skipIfSlowMachine\ndef test_a(): ...\n",
        "cases = [pytest.param(1, marks=[slow, td.skip_if_missing('a')])]\n",
        "scipy = pytest.importorskip('scipy')\n",
    ],
)
def test_a_skip_of_no_platform_is_listed_too(tmp_path, text):
    skips = Project(tmp_path, {"test_a.py": text}).skips(None)
    assert [(skip.platform, skip.editable) for skip in skips] == [("other", False)]


def test_a_c_plus_plus_condition_that_acts_is_left_to_a_person(tmp_path):
    text = "TEST(A, B) {\n  if (InitDevice() && IsRocm()) GTEST_SKIP();\n}\n"
    [skip] = Project(tmp_path, {"a_test.cc": text}).skips()
    assert "may do more" in skip.refusal


@pytest.mark.parametrize(
    "other",
    [
        {"test_b.py": "patch('shared.is_hip')\n"},
        {"test_b.py": "import shared\nmonkeypatch.setattr(shared, 'is_hip', True)\n"},
        {"middle.py": "from shared import *\n", "test_b.py": "from middle import is_hip\n"},
    ],
)
def test_an_import_that_another_file_reaches_stays(tmp_path, other):
    project = Project(tmp_path, {"shared.py": "from a import is_hip\n@skipIf(is_hip, 'x')\ndef f(): ...\n", **other})
    project.remove()
    assert project.read("shared.py") == "from a import is_hip\ndef f(): ...\n"


@pytest.mark.parametrize(
    ("member", "why"),
    [("IS_ROCM = True", "means something else inside"), ("test_c = test_a", "are assigned")],
)
def test_a_class_skip_is_not_moved_to_where_it_would_mean_less(tmp_path, flakewarden, member, why):
    text = f"@skipIf(IS_ROCM, 'x')\nclass TestA:\n    def test_a(self): ...\n    def test_b(self): ...\n    {member}\n"
    project = Project(tmp_path, {"test_a.py": text, "test_b.py": text.replace(member, "pass")})
    result = flakewarden.json("skips", "remove", ".", "--platform", "rocm", "--test", "test_a", "--write")
    assert why in result["by_hand"][0]["refusal"]
    assert (project.read("test_a.py"), result["written"]) == (text, ["test_b.py"])


@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff(tmp_path, name):
    before, after = sides(ADDITIONS[name])
    project = Project(tmp_path, {"test_a.py": before})
    project.add("test_a.py::test_a", "windows")
    assert project.read("test_a.py") == after


@pytest.mark.parametrize(("text", "when", "why"), REFUSED_ADDITIONS)
def test_a_skip_is_not_added_where_its_names_would_be_wrong(tmp_path, text, when, why):
    with pytest.raises(CannotEdit, match=why):
        Project(tmp_path, {"test_a.py": text}).add("test_a.py::test_a", "windows", narrowing=Narrowing(when))


def test_a_case_is_not_skipped_by_a_condition_that_its_twin_meets_too(tmp_path):
    project = Project(tmp_path, {"test_a.py": "@mark.parametrize('n', [1, 1.0])\ndef test_a(n):\n    n\n"})
    with pytest.raises(CannotEdit, match="cannot be compared safely"):
        project.add("test_a.py::test_a[1]", "windows")


def test_a_neighbours_predicate_is_not_imported_from_a_module_that_acts(tmp_path):
    files = {"common.py": "seed_everything()\nIS_WINDOWS = False\n", "test_b.py": "from common import IS_WINDOWS\n"}
    project = Project(tmp_path, {"test_a.py": "def test_a(): ...\n", **files})
    project.add("test_a.py::test_a", "windows")
    assert "common" not in project.read("test_a.py")


@pytest.mark.parametrize(
    "diff",
    [
        " import sys\n sys.path.insert(0, 'lib')\n+from hw import ON\n x = ON",
        " import os\n os.environ['A'] = '1'\n import a\n+from hw import ON\n x = ON",
        " try:\n     from hw import ON\n except ImportError:\n     ON = False\n x = ON",
    ],
)
def test_an_import_comes_after_what_prepares_for_it(diff):
    before, after = sides(diff)
    assert add_import(before, "from hw import ON") == after


@pytest.mark.parametrize("text", ["x = ON\nimport hw\n", "def f():\n    import hw\nx = ON\n", "ON = 1\nx = ON\n"])
def test_an_import_is_not_brought_forward_or_put_over_another_name(text):
    with pytest.raises(CannotImport):
        add_import(text, "from hw import ON")


@pytest.mark.parametrize(
    ("before", "after", "harm"),
    [
        ("import a\na.f()", "a.f()", "a would be undefined"),
        ("def f():\n x = 1\n def g():\n  nonlocal x", "def f():\n def g():\n  nonlocal x", "would not compile"),
        ("x = 1\ndef f():\n global x\n x = 2", "x = 1\ndef f():\n x = 2", "x would mean something else"),
        ("x = 1\ndef f():\n x = 2\n return x", "x = 1\ndef f():\n return x", "x would mean something else"),
    ],
)
def test_the_last_check_finds_a_broken_file(before, after, harm):
    assert harm in harm_done(before, after)
    assert harm_done(after, after) is None
