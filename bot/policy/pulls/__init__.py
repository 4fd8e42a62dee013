"""The bot's pull requests: one module for each remedy, and `plan.py` to open, refresh and withdraw them.

A new remedy is a `Remedy`, a `MarkerKind`, two templates, and a module whose `propose_*` function `plan.py` lists.
"""
