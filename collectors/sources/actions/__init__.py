"""Jobs from GitHub Actions. Start at `source.py`."""
