"""From measured errors to a tolerance or a refusal, by pure functions. Start at `decision.py`."""
