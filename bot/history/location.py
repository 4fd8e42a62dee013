"""Where the history is. To ask makes nothing, and loads no database driver."""

import os

from bot.settings.files import project_root


def history_location() -> str:
    """Return FLAKEWARDEN_DB, or else a file in the project's `.flakewarden` folder."""
    return os.environ.get("FLAKEWARDEN_DB") or str(project_root() / ".flakewarden" / "history.db")


def has_history() -> bool:
    """Whether there is a history to open. A database server is taken to have one."""
    location = history_location()
    return "://" in location or os.path.exists(location)
