"""How a trial's runs are spread over hash seeds, and so over processes.

A run's hash seed follows from its seed alone, so that the seed repeats the run. Seeds come in blocks of a thousand.
Within a block they take turns among a few hash seeds, and each block has hash seeds of its own.
"""

import math
import os
from collections.abc import Iterable

from bot.support.formatting import percent
from bot.trials.model import MAX_SEED, TrialRun
from bot.verdicts.statistics import rate_ruled_out

BLOCK = 1000  # seeds


def hash_seed_of(seed: int, per_block: int) -> int:
    """Returns the PYTHONHASHSEED of the run with this seed. `per_block` is the setting `hash_seeds`."""
    if seed == 0:
        return 0
    block, position = divmod(seed - 1, BLOCK)
    hash_seed = block * per_block + position % per_block + 1
    return hash_seed % (MAX_SEED + 1)


def pinned_hash_seed() -> str | None:
    """Returns the PYTHONHASHSEED that the user's environment sets, which every process then gets."""
    value = os.environ.get("PYTHONHASHSEED", "")
    return None if value in ("", "random") else value


def spread_seeds(count: int, hash_seeds: int, per_block: int, first_block: int) -> list[int]:
    """Returns so many seeds, which take turns among at least so many hash seeds. They use at most `count` blocks."""
    rounds_in_a_block = BLOCK // per_block
    hash_seeds = max(hash_seeds, math.ceil(count / rounds_in_a_block))
    seeds = []
    for number in range(count):
        round_number, turn = divmod(number, hash_seeds)
        blocks_further, position = divmod(turn, per_block)
        block = (first_block + blocks_further) % (MAX_SEED // BLOCK)
        seeds.append(block * BLOCK + round_number * per_block + position + 1)
    return seeds


def count_processes(runs: Iterable[TrialRun]) -> int:
    """Counts the processes that made these runs. One that takes over another's hash seed is no new sample."""
    hash_seeds = set()
    pinned_processes = set()
    for run in runs:
        if run.hash_seed is None:
            pinned_processes.add(run.process)
        else:
            hash_seeds.add(run.hash_seed)
    return len(hash_seeds) + len(pinned_processes)


def count_hash_seeds(runs: Iterable[TrialRun]) -> int:
    return len({run.hash_seed for run in runs})


def in_processes(processes: int) -> str:
    return "in 1 process" if processes == 1 else f"in {processes:,} processes"


def what_is_ruled_out(clean_runs: int, processes: int) -> str:
    """Says what failure rates so many clean runs rule out, as the end of a sentence."""
    claim = f"rules out a failure rate above {percent(rate_ruled_out(clean_runs))}"
    if processes >= clean_runs:
        return claim
    # What is settled when a process starts has been drawn only once for each process.
    by_process = percent(rate_ruled_out(processes))
    return f"{claim}, or {by_process} for a cause that is fixed in each process, such as the order of a set"
