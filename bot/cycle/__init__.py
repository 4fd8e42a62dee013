"""One cycle of the bot: look, decide, and carry the actions out. Start at `act.py`."""
