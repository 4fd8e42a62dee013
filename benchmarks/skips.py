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
    chosen = [paths[index * len(paths) // FILES] for index in range(FILES)] if len(paths) > FILES else paths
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
    installed = (Path(importlib.util.find_spec(name).origin).parent for name in ("pandas", "scipy", "numpy"))
    folders = [Path(sys.argv[1]).resolve()] if sys.argv[1:] else list(installed)
    commands = [sys.executable, "-c", PARSE], [sys.executable, "-m", "bot", "skips", "list", "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        count = copy_tests(folders, Path(scratch))
        rounds = [[measure(command, Path(scratch)) for command in commands] for _ in range(3)]
    parsing, listing = (min(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))
    listed = json.loads(rounds[0][1][1])
    print(f"{count:,} files, {len(listed['skips']) + len(listed['by_hand']):,} skips")
    print(f"ast.parse {parsing:.2f} s, skips list {listing:.2f} s: {listing / parsing:.2f} times as long")


if __name__ == "__main__":
    main()
