"""The bot's pull requests: one module for each remedy, and `plan.py` to open and withdraw them."""
