"""Cut, interleaved, prefixed and damaged logs of every runner, under a cap of 1 GB and of two seconds for each.

    python -m benchmarks.fuzz [SECONDS [SEED]]

Exits 1, and prints the log, at the first that raises, takes too long or gives an unsound report.
"""

import random
import resource
import signal
import sys
import time

from collectors import reading
from tests.support.fuzzing import samples
from tests.support.prefixed_logs import is_sound, mangled
from tests.support.runner_logs import RED_LOGS

MAX_BYTES = 2**30
MAX_SECONDS = 2


def give_up(*_):
    raise TimeoutError(f"one log took over {MAX_SECONDS} s of CPU time")


def main(seconds=60, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    signal.signal(signal.SIGVTALRM, give_up)
    chance = random.Random(seed)
    seeds = [*RED_LOGS.values()] * 8 + samples("collectors/runners", "collectors/signatures")
    logs, slowest, end = 0, 0, time.monotonic() + seconds
    while time.monotonic() < end:
        log = mangled(seeds, chance) * chance.choice([1, 1, 1, 30])
        reading.BLOCK = chance.choice([200, 4096, 256 * 1024])
        started = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
        try:
            assert is_sound(reading.read_text(log))
        except BaseException:
            print(f"In blocks of {reading.BLOCK} bytes: {log!r}")
            raise
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        logs, slowest = logs + 1, max(slowest, time.process_time() - started)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{logs:,} logs ended well; at most {slowest:.2f} s for one, and {megabytes:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
