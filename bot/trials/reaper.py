"""A script that outlives flakewarden by a moment, to clean up after a trial however it ended.

It reads "+GROUP SIGNAL" and "-GROUP" lines. When its input closes, it asks the leader of each process group that is
left to stop, with its signal. A little later it kills the groups, and deletes the scratch folder.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

SECONDS_TO_STOP = 10


def exists(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


def main(scratch: str) -> None:
    groups: dict[int, int] = {}
    for line in sys.stdin:
        numbers = [int(word) for word in line[1:].split()]
        if line[0] == "+":
            groups[numbers[0]] = numbers[1]
        else:
            groups.pop(numbers[0], None)
    for leader, stop_signal in groups.items():
        with contextlib.suppress(OSError):
            os.kill(leader, stop_signal)
    deadline = time.monotonic() + SECONDS_TO_STOP
    while any(map(exists, groups)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    if groups:
        time.sleep(0.2)  # for their last writes to land
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
