"""Runs the commands of docs/walkthrough.md, and compares their output with what the page quotes."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "walkthrough.md"
_CONSOLE_BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_DATE_OR_HASH = re.compile(r"\b(?:\d{4}-\d\d-\d\d|[0-9a-f]{8,10})\b")


def quoted_commands():
    """Yields each command, with the output that stands under it."""
    for block in _CONSOLE_BLOCK.findall(PAGE.read_text()):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, output = step.partition("\n")
            yield command, output


def follow_the_walkthrough(demo_project):
    """Each command must succeed. In the quoted output, `...` stands for any text, and dates and hashes may differ."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "VIRTUAL_ENV": sys.prefix, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    steps = list(quoted_commands())
    assert steps
    for command, quoted in steps:
        done = subprocess.run(
            command,
            shell=True,
            cwd=demo_project,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        transcript = f"$ {command}\n{done.stdout}"
        assert done.returncode == 0, transcript
        expected = _DATE_OR_HASH.sub("X", quoted)
        printed = _DATE_OR_HASH.sub("X", done.stdout)
        assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), transcript
