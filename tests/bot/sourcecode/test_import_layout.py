import pytest

from bot.sourcecode.imports import add_import


@pytest.mark.parametrize(
    "after",
    [
        "import numpy as np\n+import pytest\n\nfrom zoo import cat\n",
        "import numpy\nfrom threadpoolctl import limits\n\nfrom own.a import b\n+from own.fixes import IS_32BIT\n",
        "from absl import flags\nimport numpy\n+from scipy import stats\nimport torch\n",
        "import numpy\nimport torch\n+from scipy import stats\n",
    ],
)
def test_an_import_goes_where_isort_would_put_it(after):
    added = next(line for line in after.splitlines(keepends=True) if line.startswith("+"))
    assert add_import(after.replace(added, ""), added[1:]) == after.replace("+", "")
