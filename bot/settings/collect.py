from bot.settings.section import Section


class CollectSettings(Section):
    """The `[collect]` table."""
