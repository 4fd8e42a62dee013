"""Skips in source code and skip lists; the quarantine list and its gate."""
