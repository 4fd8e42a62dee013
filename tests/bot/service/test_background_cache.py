import threading

from bot.service.background_cache import BackgroundCache, Freshness
from tests.support.service import eventually


def test_readers_get_the_old_value_while_a_new_one_is_made_or_cannot_be():
    state, may_finish = {"key": 1}, threading.Event()
    cache = BackgroundCache(
        lambda: state["key"], lambda: may_finish.wait() and 6 // state["key"], patience=0, first_patience=0
    )
    assert cache.get() == (None, Freshness.BEHIND)
    may_finish.set()
    eventually(lambda: cache.get() == (6, Freshness.CURRENT))
    may_finish.clear()
    state["key"] = 2
    assert cache.get() == (6, Freshness.BEHIND)
    may_finish.set()
    eventually(lambda: cache.get() == (3, Freshness.CURRENT))
    state["key"] = 0
    eventually(lambda: cache.get() == (3, Freshness.UNREACHABLE))
