from pathlib import Path

import pytest

from bot.audit.listing import list_assertions
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support.tolerances import write

NUMPY = "numpy.testing.assert_allclose"


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(code, settings=None, **others):
        write(
            tmp_path,
            {"tests/test_a.py": code} | {f"{name.replace('_dot_', '/')}.py": text for name, text in others.items()},
        )
        found, unread = list_assertions([Path("tests/test_a.py")], settings or Settings())
        assert not unread
        return [(one.function, one.has_atol, one.rtol, one.atol) for one in found]

    return of


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import numpy as np\nnp.testing.assert_allclose(a, b)", (NUMPY, False, 1e-7, 0)),
        ("import numpy.testing as t\nt.assert_allclose(a, b, 1e-5, 1e-8)", (NUMPY, True, 1e-5, 1e-8)),
        ("from numpy.testing import *\nassert_allclose(a, b, atol=5 * eps)", (NUMPY, True, 1e-7, "5 * eps")),
        ("def f():\n from numpy.testing import assert_allclose as c\n c(a, b, **kw)", (NUMPY, None, None, None)),
        ("import numpy\nc = numpy.testing.assert_allclose\nc(a, b, atol=0)", (NUMPY, True, 1e-7, 0)),
        ("import numpy as n\nc = partial(n.testing.assert_allclose, atol=0.1)\nc(a, b)", (NUMPY, True, 1e-7, 0.1)),
        ("import tvm.testing\ntvm.testing.assert_allclose(a, b)", ("tvm.testing.assert_allclose", True, 1e-7, 1e-7)),
        ("import torch\ntorch.testing.assert_close(a, b)", ("torch.testing.assert_close", True, "default", "default")),
        ("import numpy as np\nassert np.all(np.isclose(a, b))", ("numpy.isclose", True, 1e-5, 1e-8)),
        ("import numpy as np\nself.assertTrue(np.allclose(a, b, 0.1))", ("numpy.allclose", True, 0.1, 1e-8)),
        ("import math\nassert math.isclose(a, b)", ("math.isclose", False, 1e-9, 0)),
        ("from pytest import approx\nassert a == approx(b, abs=0.1)", ("pytest.approx", True, 0, 0.1)),
        ("self.assertAlmostEqual(a, b, 3)", ("unittest.assertAlmostEqual", True, 0, 5e-4)),
        (
            "import numpy as n\nn.testing.assert_almost_equal(a, b)",
            ("numpy.testing.assert_almost_equal", True, 0, 1.5e-7),
        ),
        (
            "import pandas as pd\npd.testing.assert_frame_equal(a, b)",
            ("pandas.testing.assert_frame_equal", True, 1e-5, 1e-8),
        ),
        ("self.assertAllClose(a, b, rtol=1e-3)", ("assertAllClose", True, 1e-3, 1e-6)),
        ("error = abs(a - b).max()\nassert error < 0.1", ("abs", True, 0, 0.1)),
        (
            "from scipy._lib._array_api import xp_assert_close\nxp_assert_close(a, b)",
            ("scipy._lib._array_api.xp_assert_close", False, "default", 0),
        ),
        (
            "from sklearn.utils._testing import assert_allclose\nassert_allclose(a, b)",
            ("sklearn.utils._testing.assert_allclose", False, "default", 0),
        ),
    ],
)
def test_each_assertion_is_listed_with_its_effective_tolerances(listed, code, expected):
    assert listed(code) == [expected]


def test_look_alikes_are_not_listed(listed):
    code = """
        import numpy as np, pytest
        def assert_allclose(a, b): ...
        assert_allclose(a, b)
        if np.allclose(a, b): ...
        assert not np.allclose(a, b)
        assert a != pytest.approx(b)
        while abs(a - b) < 1: ...
        self.assertEqual(a, b)
        "np.testing.assert_allclose(a, b)"  # np.testing.assert_allclose(a, b)
    """
    assert listed(code) == []


def test_a_projects_wrapper_has_its_own_defaults(listed):
    wrapper = """
        import numpy as np
        def assert_allclose(actual, desired, atol=1e-4, rtol=1e-2):
            np.testing.assert_allclose(actual.shape, desired.shape)
            np.testing.assert_allclose(actual, desired, rtol=rtol, atol=atol)
        def assert_same(*args, **options):
            np.testing.assert_allclose(*args, **options)
        class Case:
            def assertNearby(self, a, b, tol=0.5):
                np.testing.assert_allclose(a, b, rtol=tol)
    """
    code = """
        import lib.testing
        from lib.testing.utils import Case, assert_same
        lib.testing.assert_allclose(a, b, 0.25)
        assert_same(a, b, 0.1)
        class T(Case):
            def test(self):
                self.assertNearby(a, b)
    """
    files = {
        "python_dot_lib_dot_testing_dot___init__": "from .utils import *",
        "python_dot_lib_dot_testing_dot_utils": wrapper,
    }
    assert listed(code, **files) == [
        ("lib.testing.assert_allclose", True, 1e-2, 0.25),
        ("lib.testing.utils.assert_same", False, 0.1, 0),
        ("assertNearby", False, 0.5, 0),
    ]


REEXPORT = "from numpy.testing import assert_allclose"


def test_a_module_is_found_in_any_source_folder(listed):
    code = "from mylib.testing import assert_allclose\nassert_allclose(a, b)"
    assert listed(code, packages_dot_core_dot_mylib_dot_testing=REEXPORT) == [(NUMPY, False, 1e-7, 0)]


def test_a_module_inside_a_package_is_not_taken_for_a_top_level_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = "import testing\ntesting.assert_allclose(a, b)"
    write(tmp_path, {"pkg/__init__.py": "", "pkg/testing.py": REEXPORT, "pkg/tests/test_a.py": test})
    assert list_assertions([Path("pkg/tests")], Settings()) == ([], [])


def test_another_librarys_assertion_can_be_named_in_the_settings(listed):
    settings = Settings(tolerances={"wrappers": {"mx.test.same": "numpy"}})
    assert listed("import mx\nmx.test.same(a, b, 0.1)", settings) == [("mx.test.same", False, 0.1, 0)]


def test_files_that_cannot_be_read_are_named_and_the_rest_are_listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good = "import math\nassert math.isclose(a, b)\n"
    write(
        tmp_path, {"good.py": good, "bad.py": "assert (", ".hidden/a.py": good, "env/a.py": good, "env/pyvenv.cfg": ""}
    )
    (tmp_path / "wide.py").write_text(good, encoding="utf-16")
    found, unread = list_assertions([Path()], Settings())
    assert [(one.file, one.line) for one in found] == [("good.py", 2)]
    assert [one.file for one in unread] == ["bad.py", "wide.py"]
    with pytest.raises(UserError, match="does not exist"):
        list_assertions([Path("nowhere")], Settings())
