"""One comment on each pull request that has been red, to answer "is this my fault?". Start at `plan.py`."""
