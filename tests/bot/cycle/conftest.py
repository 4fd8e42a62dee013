# A cycle is tested in the same small world as the policy that it runs.
from tests.bot.policy.conftest import executor, github, make_world, world

__all__ = ["executor", "github", "make_world", "world"]
