"""The script that a worker starts with. It loads this package by path: the project may have a `bot` of its own."""

import importlib.util
import os
import sys

NAME = "_flakewarden_probe"


def launch() -> None:
    if sys.hexversion < 0x03080000:
        sys.exit("The tests' Python must be 3.8 or later, and this is " + sys.version.split()[0])
    folder = os.path.dirname(os.path.abspath(__file__))
    # Python puts a script's folder on the path, where the probe's modules would hide the project's.
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location(NAME, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[NAME] = importlib.util.module_from_spec(spec)
    instructions_file = sys.argv.pop()
    importlib.import_module(NAME + ".main").main(instructions_file)


if __name__ == "__main__":
    launch()
