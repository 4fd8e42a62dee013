"""The settings file: one module for each of its tables, and `load.py` to find and read it."""
