"""The fourth stage of judging: a verdict for each test on each platform. Start at `rules.py`."""
