"""The probe starts in an old Python that has nothing installed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bot.probe
from tests.support.tools import python_of
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


def test_the_probe_is_python_3_8_and_imports_no_library():
    for path in Path(bot.probe.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            allowed = {"pytest", "_pytest", "pluggy"} if path.name.startswith("pytest_") else set()
            assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names | allowed, path


def test_python_3_8_with_nothing_installed(tmp_path):
    subprocess.run([python_of("python3.8"), "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    source = """
        import math, random, unittest

        class Case(unittest.TestCase):
            def test_a(self):
                assert math.isclose(random.random(), 0.5, abs_tol=1)
                assert abs(1.25 - 1) < 0.5
    """
    sample = Sample(tmp_path, tmp_path / "env/bin/python").write({"test_a.py": source})
    outcome = sample.run(runs=2, probe=True)
    first, second = outcome.runs
    assert "has no pytest" in outcome.notes[0]
    assert first.passed and first.readings[0].max_abs != second.readings[0].max_abs
    assert first.readings[1].share == 0.5
