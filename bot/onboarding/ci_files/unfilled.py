"""Finds the set-up steps that are still the sample that `init` wrote. Any edit makes them the owner's."""

import re
from collections.abc import Iterator
from pathlib import Path

from bot.onboarding.checks import Check
from bot.onboarding.ci_files.reading import CiFile

_SET_UP_PART = re.compile(r"Yours: set the project up.*?\n(.*?)(?:# End of your part|^\})", re.DOTALL | re.MULTILINE)
_ACTIONS_VERSION = re.compile(r"(?<=setup-python)@.*")  # which a pin or Dependabot changes
_SAMPLES = (
    '- uses: actions/setup-python with: python-version: "3.12" '
    "- name: Set up the project run: python -m pip install --editable . pytest",
    "def setUp() { sh 'python3 -m venv .venv && .venv/bin/python -m pip install --editable . pytest'",
)


def check_set_up(file: CiFile, root: Path) -> Iterator[Check]:
    part = _SET_UP_PART.search(file.text)
    if not part:
        return
    words = _ACTIONS_VERSION.sub("", part[1]).split()
    if " ".join(words) not in _SAMPLES:
        return
    line = file.text.count("\n", 0, part.start()) + 1
    fault = f'the set-up marked "Yours" at line {line} is still the sample'
    if (root / "pyproject.toml").exists() or (root / "setup.py").exists():
        yield file.warning(f"{fault}. Copy the steps of your test jobs there, or if the sample fits, delete that line")
    else:
        reason = "which needs a pyproject.toml or a setup.py"
        yield file.warning(f"{fault}, {reason}. Copy the steps of your test jobs there, or delete the file")
