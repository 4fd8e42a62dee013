"""`flakewarden stress` beside pytest-repeat: 1,000 runs of one test, start-up and storing included.

Needs numpy and pytest-repeat (the `benchmarks` group). Each figure is the best of three tries.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 1000
TRIES = 3
TEST = """import numpy as np

def test_spread():
    np.testing.assert_allclose(np.random.normal(size={size}).std(), 1, atol=0.5)
"""


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str], folder: str) -> tuple[float, float]:
    """Runs a command, and returns its wall and CPU seconds."""
    wall = time.perf_counter()
    cpu = cpu_seconds()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - wall, cpu_seconds() - cpu


def main() -> None:
    os.environ.pop("FLAKEWARDEN_DB", None)
    stress = [sys.executable, "-m", "bot", "stress", "test_spread.py", "-n", str(RUNS), "--python", sys.executable]
    commands = {
        "pytest-repeat": [sys.executable, "-m", "pytest", "-q", f"--count={RUNS}"],
        "stress": stress,
        "stress --no-probe": [*stress, "--no-probe"],
    }
    print(f"{os.cpu_count()} cores")
    for size in (1_000, 250_000):
        times = {name: [] for name in commands}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test_spread.py").write_text(TEST.format(size=size))
            # The commands take turns, so that a slow moment of the machine's hits them all alike.
            for _ in range(TRIES):
                for name, command in commands.items():
                    times[name].append(timed(command, folder))
        best = {name: min(times[name]) for name in commands}
        peer_wall, _ = best["pytest-repeat"]
        print(f"A test that draws {size:,} numbers")
        for name, (wall, cpu) in best.items():
            print(f"  {name:18} {wall:5.2f} s, {cpu:5.2f} s of CPU, {peer_wall / wall:.2f}x")


if __name__ == "__main__":
    main()
