"""The probe: all that runs in the tests' own interpreter. It needs only the standard library of Python 3.8 or later.

A trial's worker starts in `launch.py` and `main.py`, and talks to flakewarden as `protocol.py` describes. `runners`
drives pytest or unittest, and `measuring` records the approximate assertions. `witness` serves the gate, not trials.

The package is loaded by path and under another name, so its imports of its own modules are relative.
"""
