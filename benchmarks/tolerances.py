"""How well `fix` tells rounding from a bug, on generated tests.

    python -m benchmarks.tolerances [--seed S] [--runs N] [--harmless N] [--each N]

Each test is measured by the probe's code and judged by `fix`'s. No test runner is started, and no file is edited.
A bug's size is in units of the noise: the root mean square of each run's largest error without the bug, but at least
one rounding of the largest value. Exits 1 if too few bugs are refused, or too few harmless tests patched.
"""

import argparse
import sys
from collections import Counter

from tests.support import numerics
from tests.support.numerics import first_flaky

SIZES = (1, 2, 3, 5, 10, 30, 100)
COUNTED_FROM = 5
BUGS_REFUSED = 0.99
HARMLESS_PATCHED = 0.95


def harmless(options):
    """Prints the refused tests, and gives the share that is patched."""
    refusals = Counter()
    for number in range(options.harmless):
        subject, refusal = first_flaky(numerics.harmless_test, [options.seed, number], options.runs)
        if refusal:
            refusals[refusal.kind.value] += 1
            print(f"  refused as {refusal.kind.value}: {subject}", flush=True)
    patched = options.harmless - refusals.total()
    print(f"Harmless tests patched: {patched} of {options.harmless}. Refusals: {dict(refusals)}\n")
    return patched / options.harmless


def count_refused(options, kind, make, *arguments):
    seeds = ([options.seed, *kind.encode(), number] for number in range(options.each))
    return sum(first_flaky(make, seed, options.runs, *arguments)[1] is not None for seed in seeds)


def ladder(options, kind, make, *arguments, sizes=SIZES):
    """Prints one kind's row, and gives the refusals at each size that counts."""
    refused = {size: count_refused(options, f"{kind} {size}", make, size, *arguments) for size in sizes}
    always = [size for size in sizes if all(refused[larger] == options.each for larger in sizes if larger >= size)]
    cells = " ".join(f"{size}x:{count:<3}" for size, count in refused.items())
    print(f"{kind:22} {cells} all refused from {f'{always[0]}x' if always else 'no size'}", flush=True)
    return [count for size, count in refused.items() if size >= COUNTED_FROM]


def bugs(options):
    """Prints a row for each kind, and gives the share that is refused."""
    print(f"Bugs refused, of {options.each} of each size")
    rows = [
        ladder(options, bug.__name__, numerics.buggy_test, bug)
        for bug in numerics.BUGS
        if bug is not numerics.more_noise
    ]
    rows.append(ladder(options, "seen_only_in_ci", numerics.bug_seen_only_in_ci))
    narrower = count_refused(options, "narrower_dtype", numerics.bug_through_narrower_dtype)
    print(f"{'narrower_dtype':22} {narrower} (it has one size)")
    counts = [narrower, *(count for row in rows for count in row)]
    smallest = [row[0] for row in rows]
    print(f"At {COUNTED_FROM} times the noise: {sum(smallest)} of {len(smallest) * options.each}")
    print(f"From there upward: {sum(counts)} of {len(counts) * options.each}\n")
    print("Not in those totals, as only its size tells it from the rounding of a longer sum")
    ladder(options, "more_noise", numerics.buggy_test, numerics.more_noise, sizes=(5, 10, 30, 100, 300, 1000))
    return sum(counts) / (len(counts) * options.each)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--runs", type=int, default=1000, help="of each test")
    parser.add_argument("--harmless", type=int, default=400, help="tests")
    parser.add_argument("--each", type=int, default=10, help="tests of each kind and size of bug")
    options = parser.parse_args()
    patched, refused = harmless(options), bugs(options)
    return int(patched < HARMLESS_PATCHED or refused < BUGS_REFUSED)


if __name__ == "__main__":
    sys.exit(main())
