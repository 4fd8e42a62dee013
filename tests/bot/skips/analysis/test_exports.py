"""An import stays if another module takes the name from it."""

import pytest

from tests.support.skips import Project


def test_an_import_that_another_module_relies_on_stays(tmp_path):
    helper = "from common import skipIfRocm\n{}def check(): ...\n"
    files = {"helpers.py": helper.format("@skipIfRocm\n"), "test_b.py": "from helpers import skipIfRocm\n"}
    project = Project(tmp_path, files)
    project.remove()
    assert project.read("helpers.py") == helper.format("")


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
