"""Builds from Jenkins. Start at `source.py`."""
