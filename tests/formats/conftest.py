from tests.bot.conftest import github, make_world, world
from tests.history.conftest import where

__all__ = ["github", "make_world", "where", "world"]
