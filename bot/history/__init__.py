"""The history of jobs: the only SQL in flakewarden. Start at `store.py`."""
