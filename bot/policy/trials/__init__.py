"""Which trials the bot starts (`candidates`, `plan`), and what it makes of those that have ended (`finish`)."""
