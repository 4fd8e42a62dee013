from tests.bot.history.conftest import where
from tests.bot.policy.conftest import github, make_world, world

__all__ = ["github", "make_world", "where", "world"]
