from bot.settings.section import Section


class ServiceSettings(Section):
    """The `[service]` table."""
