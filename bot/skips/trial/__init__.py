"""Running tests without their skip, to see whether it can go. Start at `run.py`."""
