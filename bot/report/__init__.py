"""The web report: written to a folder, or served live by `bot.service` from the same templates."""
