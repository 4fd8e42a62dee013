"""Programs that `.ci/tools` installs, and stubs of those that would reach a package index."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.logs import write

TOOLS = Path(__file__).parents[2] / ".tools"


def tool(name):
    return shutil.which(name, path=f"{TOOLS / name / 'bin'}:{os.environ['PATH']}") or pytest.skip(f"needs {name}")


def python_of(environment):
    python = TOOLS / environment / "bin" / "python"
    if not python.exists():
        pytest.skip(f"needs .tools/{environment}, which .ci/tools installs")
    return python


def stub_programs(folder, pinned, **more):
    """For CI files: a `uv` that installs this flakewarden if asked for that pin, and a `python` with no pip."""
    programs = {
        "uv": f'test "${{*: -1}}" = git+{pinned.source}@{pinned.revision} && mkdir -p "$UV_TOOL_BIN_DIR" && '
        f'ln -sf {Path(sys.executable).with_name("flakewarden")} "$UV_TOOL_BIN_DIR"',
        "python": f'[ "$2" = pip ] || exec {sys.executable} "$@"',
    }
    for name, script in (programs | more).items():
        (write(folder, {name: f"#!/bin/bash\n{script}\n"}) / name).chmod(0o755)
