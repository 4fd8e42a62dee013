"""The causes that no patch may cure, each found by an experiment or in the source. Start at `diagnosis.py`."""
