from bot.settings.section import Section


class PolicySettings(Section):
    """The `[policy]` table."""
