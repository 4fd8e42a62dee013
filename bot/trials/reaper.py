"""A script that outlives flakewarden by a moment, to clean up after a trial however it ended.

It reads "+GROUP SIGNAL" and "-GROUP" lines. When its input closes, it asks the leader of each process group that is
left to stop, with its signal. A little later it kills the groups, puts back the files that a replay changed, and
deletes the scratch folder.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterable
from pathlib import Path

SECONDS_TO_STOP = 10


def exists(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


def groups_left(lines: Iterable[str]) -> dict[int, int]:
    """Reads to the end, and returns the stop signal of each group that was added and never removed."""
    stop_signals = {}
    for line in lines:
        numbers = [int(word) for word in line[1:].split()]
        group = numbers[0]
        if line.startswith("+"):
            stop_signals[group] = numbers[1]
        else:
            stop_signals.pop(group, None)
    return stop_signals


def end_groups(stop_signals: dict[int, int]) -> None:
    # A group has the id of its leader.
    for leader, stop_signal in stop_signals.items():
        with contextlib.suppress(OSError):
            os.kill(leader, stop_signal)
    deadline = time.monotonic() + SECONDS_TO_STOP
    while any(exists(leader) for leader in stop_signals) and time.monotonic() < deadline:
        time.sleep(0.05)
    for group in stop_signals:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    time.sleep(0.2)  # for their last writes to land


def undo_replays(scratch: str) -> None:
    """The only copies of the files that a replay changed are in the scratch folder."""
    sys.path.insert(0, str(Path(__file__).parents[2]))  # this script runs with no path of its own
    from bot.probe.file_journal import undo_all

    for journal in Path(scratch).glob("*/journal"):
        undo_all(str(journal.parent))


def main(scratch: str) -> None:
    if stop_signals := groups_left(sys.stdin):
        end_groups(stop_signals)
        undo_replays(scratch)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
