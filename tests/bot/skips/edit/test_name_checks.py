"""Every name in a new skip has its intended value where the skip stands."""

import pytest

from bot.skips.edit.addition import Narrowing
from bot.sourcecode.errors import CannotEdit
from tests.support.skips import Project, cases, sides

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
