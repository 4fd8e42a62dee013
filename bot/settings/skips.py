from bot.settings.section import Section


class SkipSettings(Section):
    """The `[skips]` table."""
