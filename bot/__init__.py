"""Judges the history and acts on it."""
