"""Loads the witness as Python starts: `gate` puts this folder first on PYTHONPATH.

Every Python that the command starts reads this file, so it must be harmless to the oldest of them.
"""

import os
import sys

NAME = "_flakewarden_gate"
FOLDER = os.path.dirname(os.path.abspath(__file__))


def load_the_witness():  # type: () -> None
    """By path, since the project may have a `bot` of its own."""
    import importlib.util

    probe = os.path.dirname(os.path.dirname(FOLDER))
    spec = importlib.util.spec_from_file_location(NAME, os.path.join(probe, "__init__.py"))
    assert spec is not None
    sys.modules[NAME] = importlib.util.module_from_spec(spec)
    importlib.import_module(NAME + ".witness.installing").install(FOLDER)


def load_the_one_that_this_hides():  # type: () -> None
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    if sys.hexversion >= 0x03080000 and "FLAKEWARDEN_WITNESS" in os.environ:
        load_the_witness()
    load_the_one_that_this_hides()
