"""Runs at the start of each Python that a test starts, since conftest.py puts this folder on PYTHONPATH.

Such a process spends most of its short life on imports. Scanning those for cycles, as they load and again at the exit,
takes about an eighth of its time.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
