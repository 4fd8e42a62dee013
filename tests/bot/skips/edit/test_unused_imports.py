"""An import goes with its last use, unless it may do more."""

import pytest

from tests.support.skips import NEWLINES, assert_removal, cases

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
=== imports
-import os, torch
+import os
 from z import unused_before
-from a import A, skipIfRocm as off, B
+from a import A, B
 from b import IS_ROCM  # noqa: F401
 from c import is_hip
-from d import (skip_if_rocm,
-               C)
+from d import (C)
 if NEW:
-    from e import TEST_WITH_ROCM, D
+    from e import D
 else:
-    from f import D, TEST_WITH_ROCM
+    from f import D
 __all__ = ["is_hip"]
-@off
-@skip_if_rocm
-@skipIf(IS_ROCM or is_hip or TEST_WITH_ROCM or torch.version.hip, "x")
 def test_a(): ...
=== an if that only imports
-import sys
-if sys.version_info > (3,):
-    from a import skipIfRocm
-else:
-    from b import skipIfRocm
-@skipIfRocm
 def test_a(): ...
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
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline, neighbours=HELPERS)
