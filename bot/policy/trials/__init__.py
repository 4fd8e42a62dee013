"""Which trials the bot starts, and what it makes of those that have finished."""
