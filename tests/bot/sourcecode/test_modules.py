import pytest

from bot.sourcecode.modules import ModuleLocator

FILES = [
    "pkg/__init__.py",
    "pkg/testing.py",
    "pkg/tests/test_a.py",
    "src/zoo/__init__.py",
    "src/zoo/checks.py",
    "tests/helpers.py",
    "tests/unit/helpers.py",
    "packages/core/mylib/__init__.py",
    "packages/core/mylib/testing.py",
]


@pytest.mark.parametrize(
    "locator", [ModuleLocator(FILES), ModuleLocator(exists=FILES.__contains__)], ids=["listed", "asked for"]
)
@pytest.mark.parametrize(
    ("importer", "module", "file"),
    [
        ("pkg/tests/test_a.py", "pkg.testing", "pkg/testing.py"),
        ("pkg/tests/test_a.py", "..testing", "pkg/testing.py"),
        ("pkg/tests/test_a.py", "testing", None),
        ("pkg/script.py", "testing", "pkg/testing.py"),
        ("tests/unit/test_b.py", "helpers", "tests/unit/helpers.py"),
        ("tests/slow/test_c.py", "helpers", "tests/helpers.py"),
        ("tests/test_d.py", "zoo", "src/zoo/__init__.py"),
        ("tests/test_d.py", "zoo.checks", "src/zoo/checks.py"),
        ("tests/test_d.py", "numpy", None),
    ],
)
def test_the_nearest_module_that_python_could_import_is_found(locator, importer, module, file):
    assert locator.locate(importer, module) == file


def test_a_module_in_an_unusual_folder_is_found_only_in_a_list():
    assert ModuleLocator(FILES).locate("tests/test_d.py", "mylib.testing") == "packages/core/mylib/testing.py"
    assert ModuleLocator(exists=FILES.__contains__).locate("tests/test_d.py", "mylib.testing") is None
