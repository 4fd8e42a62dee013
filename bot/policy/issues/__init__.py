"""One issue for each incident. Start at `plan.py`."""
