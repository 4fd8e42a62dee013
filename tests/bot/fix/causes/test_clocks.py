import pytest

from bot.fix.causes.clocks import find_clock
from bot.fix.tolerances.find.indexed_modules import IndexedModules

HEAD = (
    "import asyncio, time, timeit\nfrom datetime import datetime\nfrom time import perf_counter as tick\nimport watch\n"
)
WATCH = """\
import time

class Stopwatch:
    def __exit__(self, *error):
        self.seconds = time.process_time() - self.start

def timed(function):
    start = time.monotonic()
    return function(), time.monotonic() - start

def solve(x):
    start = time.time()
    print(time.time() - start)
    return 2 * x
"""


def clock_in(*lines):
    """The clock behind the last of these lines of a test."""
    source = HEAD + "def test_a(self):\n" + "".join(f"    {line}\n" for line in lines)
    modules = IndexedModules(lambda file: {"test_a.py": source, "watch.py": WATCH}[file].encode())
    return find_clock(modules, modules.load("test_a.py"), source.count("\n"))


@pytest.mark.parametrize(
    ("lines", "clock"),
    [
        (["assert time.time() - start < 1"], "time.time at test_a.py:6"),
        (["start = tick()", "elapsed = end - start", "self.assertLess(elapsed, 1)"], "tick at test_a.py:6"),
        (["age = (datetime.now() - made).total_seconds()", "assert age < 1"], "datetime.now at test_a.py:6"),
        (["times = []", "times.append(timeit.timeit(f))", "assert min(times) < 1"], "timeit.timeit at test_a.py:7"),
        (["self.began = time.time_ns()", "assert self.began > 0"], "time.time_ns at test_a.py:6"),
        (["with watch.Stopwatch() as s: f()", "assert s.seconds < 1"], "time.process_time at watch.py:5"),
        (["_, seconds = watch.timed(f)", "assert seconds < 1"], "time.monotonic at watch.py:8"),
        (["now = asyncio.get_event_loop().time()", "if now > 1:", "    raise Late"], "asyncio.get_event_loop().time()"),
        (["assert first.elapsed_time(last) < 5"], "first.elapsed_time at test_a.py:6"),
    ],
)
def test_a_time_is_traced_to_its_clock(lines, clock):
    assert clock_in(*lines).startswith(clock)


@pytest.mark.parametrize(
    "lines",
    [
        ["start = time.time()", "result = f()", "print(time.time() - start)", "assert result < 1"],
        ["rng = np.random.default_rng(int(time.time()))", "assert rng.random() < 1"],
        ["model = Model(random_state=time.time_ns())", "assert model.score() > 0.9"],
        ["assert watch.solve(1) < 3"],
        ["assert error < 1, f'at {time.time()}'"],
        ["time.sleep(1)", "x = x + 1", "assert x < 1"],
    ],
)
def test_a_clock_beside_the_value_is_not_blamed(lines):
    assert clock_in(*lines) is None
