"""How old a skip is, from `git blame`. That is slow in a long history, so answers are kept in the git folder."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bot.skips.model import Skip
from bot.sourcecode.text import write_atomically
from bot.support.git import GitError, git

CACHE = "flakewarden-skip-ages-v1.json"  # {file: {"digest": of its bytes, "lines": {line: Unix time}}}
_HEADER = re.compile(r"([0-9a-f]{40,64}) \d+ (\d+)")


def with_ages(root: Path, skips: Iterable[Skip]) -> list[Skip]:
    """`since` stays None outside a repository, for a line not yet committed, and at the edge of a shallow clone."""
    skips = list(skips)
    try:
        path = root / git(root, "rev-parse", "--git-path", CACHE)
        shallow = git(root, "rev-parse", "--is-shallow-repository") == "true"
    except GitError:
        return skips
    wanted = defaultdict(set)
    for skip in skips:
        wanted[skip.file].add(str(skip.own_line))
    cache = _load(path)

    def times_of(file: str) -> dict[str, int]:
        digest = hashlib.sha256((root / file).read_bytes()).hexdigest()
        known = cache[file][1] if file in cache and cache[file][0] == digest else {}
        if missing := wanted[file] - set(known):
            known = known | _blame(root, file, missing, shallow)
        cache[file] = (digest, known)
        return known

    with ThreadPoolExecutor(4) as pool:
        times = dict(zip(wanted, pool.map(times_of, wanted), strict=True))
    with suppress(OSError):  # a read-only checkout is only slower
        document = {file: {"digest": digest, "lines": lines} for file, (digest, lines) in cache.items()}
        write_atomically(path, json.dumps(document).encode())
    found = ((skip, times[skip.file].get(str(skip.own_line))) for skip in skips)
    return [replace(skip, since=datetime.fromtimestamp(time, UTC)) if time else skip for skip, time in found]


def _load(path: Path) -> dict[str, tuple[str, dict[str, int]]]:
    try:
        files = json.loads(path.read_bytes()).items()
        return {file: (one["digest"], {line: int(one["lines"][line]) for line in one["lines"]}) for file, one in files}
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}


def _blame(root: Path, file: str, lines: set[str], shallow: bool) -> dict[str, int]:
    ranges = [f"-L{line},{line}" for line in lines] if len(lines) < 500 else []
    try:
        output = git(root, "blame", "--line-porcelain", "-w", *ranges, "--", file)
    except GitError:  # git does not know the file
        return {}
    times, line = {}, ""
    for row in output.split("\n"):
        if header := _HEADER.match(row):
            line = header[2] if header[1].strip("0") else ""
        elif row.startswith("author-time ") and line in lines:
            times[line] = int(row.split()[1])
        elif row == "boundary" and shallow:
            times.pop(line, None)
    return times
