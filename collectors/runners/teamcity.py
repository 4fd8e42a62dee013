"""TeamCity's service messages."""

from collectors.runners.core.reader import Reader


class TeamCityReader(Reader):
    name = "teamcity"
    openings = ()
