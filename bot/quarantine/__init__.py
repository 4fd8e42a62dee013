"""The quarantine list, and the gate that excuses the failures on it. Start at `gate.py`."""
