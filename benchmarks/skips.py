"""How long `flakewarden skips list` takes over 1,000 test files, beside `ast.parse` over the same files.

    python benchmarks/skips.py [FOLDER]

The files are the tests of the installed pandas, SciPy and NumPy, or those in FOLDER. Both sides are whole processes,
timed by CPU, in turn; the best of three counts.
"""

import importlib.util
import json
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FILES = 1000
PARSE = """
import ast, pathlib, warnings
warnings.simplefilter("ignore")
for path in pathlib.Path().rglob("*.py"):
    ast.parse(path.read_bytes())
"""


def copy_tests(folders: list[Path], target: Path) -> int:
    paths = [(folder, path) for folder in folders for path in sorted(folder.rglob("test_*.py"))]
    chosen = paths
    if len(paths) > FILES:  # evenly spread
        chosen = [paths[index * len(paths) // FILES] for index in range(FILES)]
    for folder, path in chosen:
        copy = target / path.relative_to(folder.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return len(chosen)


def measure(command: list[str], folder: Path) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(command, cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def main() -> None:
    if len(sys.argv) > 1:
        folders = [Path(sys.argv[1]).resolve()]
    else:
        folders = [Path(importlib.util.find_spec(name).origin).parent for name in ("pandas", "scipy", "numpy")]
    parsing_times = []
    listing_times = []
    with tempfile.TemporaryDirectory() as scratch:
        count = copy_tests(folders, Path(scratch))
        for _ in range(3):
            seconds, _ = measure([sys.executable, "-c", PARSE], Path(scratch))
            parsing_times.append(seconds)
            seconds, output = measure([sys.executable, "-m", "bot", "skips", "list", "--json"], Path(scratch))
            listing_times.append(seconds)
    parsing = min(parsing_times)
    listing = min(listing_times)
    listed = json.loads(output)
    print(f"{count:,} files, {len(listed['skips']) + len(listed['by_hand']):,} skips")
    print(f"ast.parse {parsing:.2f} s, skips list {listing:.2f} s: {listing / parsing:.2f} times as long")


if __name__ == "__main__":
    main()
