"""What happened in CI. Imports nothing from the bot."""
