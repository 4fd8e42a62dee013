"""Judges people's fixes with `verify`, for the comment on their pull requests. Start at `checks.py`."""
