from bot.settings.section import Section


class TrialSettings(Section):
    """The `[trials]` table."""
