"""Lays a patch out as the project's formatter would, and within its line length.

The bot derives each patch again from the repository's files alone. So the project's configuration is read as data,
and none of its tools or code is run.
"""

from bot.fix.layout.fitting import fit_to_project

__all__ = ["fit_to_project"]
