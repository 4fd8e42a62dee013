"""Derives a platform from a job's name, by taking its shard number out."""

import re

_SHARD = re.compile(
    r"""
      (?<![\w./])(?:(?:shard|part|split|group|chunk)[ _:=-]?)?\d{1,3}\ ?(?:/|of)\ ?\d{1,3}(?![\w./])  # 2/4, 2 of 4
    | (?<![a-z])(?:shard|split|chunk|part)[ _:=-]?\d{1,3}(?:[_-]of[_-]\d{1,3})?(?![\w.])              # shard 2
    | (?<=,\ )(?P<index>\d{1,2}),\ (?P<count>\d{1,2})(?=,\ [a-z])                    # PyTorch: (default, 2, 4, runner)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_STRAY_COMMA = r"(?<=[(\[]) ?, ?|, ?(?=[,)\]])"
_EMPTY_BRACKETS_OR_STRAY_SPACE = r" ?(?:\( ?\)|\[ ?\])| (?=[,)\]])"


def without_shard(job_name: str) -> str:
    """`test (linux, 2/4)` gives `test (linux)`."""
    name = _SHARD.sub(_in_place_of_shard, job_name)
    if name == job_name:
        return job_name.strip()
    name = " ".join(name.split())
    name = re.sub(_STRAY_COMMA, "", name)
    name = re.sub(_EMPTY_BRACKETS_OR_STRAY_SPACE, "", name)
    return name.strip(" ,-_:/")


def _in_place_of_shard(match: re.Match[str]) -> str:
    if match["index"] and int(match["index"]) > int(match["count"]):
        return match[0]  # there is no shard 12 of 4, so these numbers are something else
    return ""
