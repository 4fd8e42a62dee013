"""Where a new import goes."""

import pytest

from bot.sourcecode.imports import CannotImport, add_import
from tests.support.skips import sides


@pytest.mark.parametrize(
    ("statement", "diff"),
    [
        ("import sys", " import os\n+import sys\n import time\n from a import b"),
        ("import sys", " from __future__ import annotations\n+\n+import sys\n \n import numpy"),
        ("import sys", "+import sys\n+\n import numpy"),
        ("import sys", " #!/usr/bin/env python\n+import sys\n x = 1"),
        ("from a import c", " from a import (\n     b,  # one\n+    c,\n     d,\n )"),
        ("from a import c", " from a import b, c"),
    ],
)
def test_imports_go_in_order(statement, diff):
    before, after = sides(diff)
    assert add_import(before, statement) == after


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
