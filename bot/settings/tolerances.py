from bot.settings.section import Section


class ToleranceSettings(Section):
    """The `[tolerances]` table."""
