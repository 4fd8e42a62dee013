"""Hostile input through the real command, under a cap of 1 GB of address space and 20 seconds of CPU time.

    python -m benchmarks.hostile [WORD...]

With words, only the cases whose names hold one. Exits 1 unless each ends in a result or a refusal, with no traceback
and no file outside its folder.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import FLAKEWARDEN
from tests.support.hostile import cases

SIZE = 200_000_000
CAPPED = f'ulimit -v {2**20} && ulimit -t 20 && ulimit -c 0 && exec "$@"'
# Linux counts a parent's memory towards the peak of a child that it starts, so a small process stands between.
MEASURED = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, "sh", sys.argv[1:]), 0)
print("\\n", os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)"""


def run(arguments, folder, refusing_url):
    environment = {"PATH": os.environ["PATH"], "GITHUB_API_URL": refusing_url, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-Sc", MEASURED, "sh", "-c", CAPPED, "sh", FLAKEWARDEN, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    said, _, cost = done.stderr.decode(errors="replace").rstrip().rpartition("\n")
    status, seconds, kilobytes = map(float, cost.split())
    is_well = status in (0, 2, int(arguments[0] == "gate")) and "Traceback" not in said
    return is_well, int(status), seconds, kilobytes / 1024, said.strip().rpartition("\n")[2]


def main(words, refusing_url):
    ends = []
    for name, file, make, commands in cases():
        if words and not any(word in name for word in words):
            continue
        with tempfile.TemporaryDirectory() as outer:
            (folder := Path(outer, "project")).mkdir()
            (folder / file).write_bytes(make(SIZE))
            for arguments in commands:
                is_well, status, seconds, megabytes, said = run(arguments, folder, refusing_url)
                is_well &= os.listdir(outer) == ["project"]
                ends.append((is_well, seconds, megabytes))
                cost = f"status {status:3} {seconds:5.1f} s {megabytes:4.0f} MB"
                print(f"{'ok ' if is_well else 'BAD'} {name:24} {arguments[0]:6} {cost}  {said[-110:]}", flush=True)
    well, seconds, megabytes = zip(*ends, strict=True)
    print(f"{sum(well)} of {len(well)} ended well; at most {max(seconds):.1f} s and {max(megabytes):.0f} MB")
    return int(not all(well))


if __name__ == "__main__":
    with socket.socket() as unheard:  # an address of our own, so that no command can reach the real GitHub
        unheard.bind(("127.0.0.1", 0))
        sys.exit(main(sys.argv[1:], f"http://127.0.0.1:{unheard.getsockname()[1]}"))
