"""Finds how old each skip is, from `git blame`.

That is slow in a long history, so the answers are cached in the git folder until their file changes.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bot.skips.model import Skip
from bot.sourcecode.text import write_atomically
from bot.support.git import GitError, git

CACHE = "flakewarden-skip-ages-v1.json"  # a `_FileAges` for each file
MAX_BLAMES_AT_ONCE = 4
MAX_LINE_RANGES = 499  # for more lines than this, the whole file is blamed

_BLAME_HEADER = re.compile(r"(?P<commit>[0-9a-f]{40,64}) \d+ (?P<line>\d+)")


@dataclass(frozen=True)
class _FileAges:
    digest: str  # of the file's bytes
    lines: dict[str, int]  # the Unix time of each line; the keys are texts, as JSON has them


def with_ages(root: Path, skips: Iterable[Skip]) -> list[Skip]:
    """Gives the skips with their `since` set.

    It stays None outside a repository, for a line that is not yet committed, and at the edge of a shallow clone.
    """
    skips = list(skips)
    try:
        cache_path = root / git(root, "rev-parse", "--git-path", CACHE)
        is_shallow = git(root, "rev-parse", "--is-shallow-repository") == "true"
    except GitError:
        return skips
    lines_by_file = defaultdict(set)
    for skip in skips:
        lines_by_file[skip.file].add(str(skip.own_line))
    cache = _load_cache(cache_path)

    def ages_of(file: str) -> _FileAges:
        digest = hashlib.sha256((root / file).read_bytes()).hexdigest()
        times = {}
        if file in cache and cache[file].digest == digest:
            times = cache[file].lines
        if missing := lines_by_file[file] - set(times):
            times = times | _blame(root, file, missing, is_shallow)
        return _FileAges(digest, times)

    with ThreadPoolExecutor(MAX_BLAMES_AT_ONCE) as pool:
        ages = dict(zip(lines_by_file, pool.map(ages_of, lines_by_file), strict=True))
    _save_cache(cache_path, cache | ages)
    return [_with_age(skip, ages[skip.file]) for skip in skips]


def _with_age(skip: Skip, ages: _FileAges) -> Skip:
    if time := ages.lines.get(str(skip.own_line)):
        return replace(skip, since=datetime.fromtimestamp(time, UTC))
    return skip


def _load_cache(path: Path) -> dict[str, _FileAges]:
    """Reads the cache. One that is missing or damaged counts as empty."""
    cache = {}
    try:
        for file, stored in json.loads(path.read_bytes()).items():
            times = {line: int(time) for line, time in stored["lines"].items()}
            cache[file] = _FileAges(stored["digest"], times)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}
    return cache


def _save_cache(path: Path, cache: dict[str, _FileAges]) -> None:
    document = {file: asdict(ages) for file, ages in cache.items()}
    with suppress(OSError):  # a read-only checkout is only slower
        write_atomically(path, json.dumps(document).encode())


def _blame(root: Path, file: str, lines: set[str], is_shallow: bool) -> dict[str, int]:
    """Asks git when these lines of a file last changed."""
    ranges = []
    if len(lines) <= MAX_LINE_RANGES:
        ranges = [f"-L{line},{line}" for line in lines]
    try:
        output = git(root, "blame", "--line-porcelain", "-w", *ranges, "--", file)
    except GitError:  # git does not know the file
        return {}
    times = {}
    line = ""
    for row in output.split("\n"):
        if header := _BLAME_HEADER.match(row):
            is_committed = header["commit"].strip("0") != ""
            line = header["line"] if is_committed else ""
        elif row.startswith("author-time ") and line in lines:
            times[line] = int(row.split()[1])
        elif row == "boundary" and is_shallow:
            # The clone's oldest commit is blamed for every line that is older still.
            times.pop(line, None)
    return times
