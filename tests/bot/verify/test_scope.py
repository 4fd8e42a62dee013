import threading

from bot.probe.checking.threads import ThreadCounter
from bot.verify.observed import Observation, Target
from bot.verify.reach import only_waits
from bot.verify.scope import find_constant_result, find_lost_threads, find_smaller_inputs


def run(threads=0, functions=("get",), **result):
    targets = {name: Target(role="result", place="lib.py", **result) for name in functions}
    return Observation(targets=targets, threads=threads, threads_started=threads)


def test_threads_that_are_joined_one_by_one_cannot_race():
    real_start = threading.Thread.start
    counter = ThreadCounter()
    counter.begin()
    for thread in (threading.Thread(), threading.Thread()):
        thread.start()
        thread.join()
    counter.end()
    assert (counter.started, counter.peak, threading.Thread.start) == (2, 1, real_start)
    assert find_lost_threads([run(threads=4)], [run(threads=counter.peak)])
    assert not find_lost_threads([run(threads=4)], [run(threads=2)])


def test_one_item_has_no_order():
    assert find_smaller_inputs([run(size=2)], [run(size=1)])
    assert not find_smaller_inputs([run(size=2, argument_size=2)], [run(size=2, argument_size=1)])


def test_a_result_may_become_constant_only_if_its_arguments_are():
    before = [run(digest=seed, arguments=seed) for seed in range(10)]
    assert find_constant_result(before, [run(arguments=seed) for seed in range(10)])
    assert not find_constant_result(before, [run()] * 10)


def test_a_poll_looks_again_and_a_retry_works_again():
    before = [run(threads=1, functions=("submit", "get"))]
    assert only_waits(before, [run(threads=1, calls=5)])
    assert not only_waits(before, [run(threads=5, calls=5)])
    assert not only_waits(before, [run(threads=1, functions=("submit", "get"), calls=5)])
    assert not only_waits([run()], [run(calls=5)])
