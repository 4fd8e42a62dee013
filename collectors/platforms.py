"""A job's name, less its shard number, is its platform."""

import re

_SHARD = re.compile(
    r"""
      (?<![\w./])(?:(?:shard|part|split|group|chunk)[ _:=-]?)?\d{1,3}\ ?(?:/|of)\ ?\d{1,3}(?![\w./])  # 2/4, 2 of 4
    | (?<![a-z])(?:shard|split|chunk|part)[ _:=-]?\d{1,3}(?:[_-]of[_-]\d{1,3})?(?![\w.])              # shard 2
    | (?<=,\ )(?P<index>\d{1,2}),\ (?P<count>\d{1,2})(?=,\ [a-z])                    # PyTorch: (default, 2, 4, runner)
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_shard(job_name: str) -> str:
    name = _SHARD.sub(lambda m: m[0] if m["index"] and int(m["index"]) > int(m["count"]) else "", job_name)
    if name == job_name:
        return job_name.strip()
    name = re.sub(r"(?<=[(\[]) ?, ?|, ?(?=[,)\]])", "", " ".join(name.split()))
    return re.sub(r" ?(?:\( ?\)|\[ ?\])| (?=[,)\]])", "", name).strip(" ,-_:/")
