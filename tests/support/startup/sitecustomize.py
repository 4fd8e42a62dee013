"""Runs at the start of each Python that a test starts, since conftest.py puts this folder on PYTHONPATH.

Such a process spends most of its short life on imports. Scanning those for cycles, as they load, when pytest ends and
again at the exit, takes about a quarter of its time.
"""

import atexit
import gc
import sys


class FreezeLibraries:
    """Finds no module. As a large library loads, it keeps all that exists by then out of later scans."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name.startswith(("_pytest.", "numpy.", "pandas.")):
            gc.freeze()


gc.set_threshold(100_000)
sys.meta_path.insert(0, FreezeLibraries)
atexit.register(gc.freeze)
