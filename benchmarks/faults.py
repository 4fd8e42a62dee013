"""Kills, interrupts, failed requests, a full disk and two runs at once: the next run must recover from them all.

    python -m benchmarks.faults [--kills N] [--seed S] [--postgres] [SCENE...]
    .ci/postgres python -m benchmarks.faults --postgres

The real command runs against stand-ins on loopback. After each disturbance it runs once more, and then the history,
GitHub and the project's files must equal an undisturbed run's. Exits 1 if they ever do not.
"""

import argparse
import random
import signal
import sys
from collections import Counter
from functools import partial

from tests.support import scenes
from tests.support.disturbing import Disturber
from tests.support.warm import Warm

SCENES = {
    "ingest": scenes.Ingest,
    "collect": scenes.Collect,
    "act": scenes.Act,
    "cure": scenes.Cure,
    "fix": scenes.Fix,
    "upgrade": scenes.Upgrade,
    "import": scenes.ImportOld,
    "migrate": scenes.Migrate,
}
RACES = 3


def disturbances(disturber, options):
    """Each with its kind and its name."""
    chance = random.Random(options.seed)
    for kind, how, count in (("kill", signal.SIGKILL, options.kills), ("Ctrl-C", signal.SIGINT, options.kills // 6)):
        for point in disturber.some_points(count, options.seed + how):
            yield kind, f"point {point}, {disturber.points[point]}", partial(disturber.stop, point, how)
    for request in () if options.postgres else disturber.requests:
        for how in [chance.choice([503, "cut", "drop", "login"])] if request.method == "GET" else [503, "lose"]:
            yield "request", f"{how} for {request.method} {request.path}", partial(disturber.fail, request, how)
    for kilobytes in () if options.postgres else (1, 16, 40, 64, 100, 130, 200):
        yield "full disk", f"{kilobytes} kB", partial(disturber.fill_disk, kilobytes * 1024)
    yield from [("two at once", "", disturber.race)] * RACES


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("scenes", nargs="*", default=list(SCENES), help=", ".join(SCENES))
    parser.add_argument("--kills", type=int, default=50, help="of each scene")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", action="store_true", help="use the server at TEST_POSTGRES_URL")
    options, wrong = parser.parse_args(), 0
    with Warm() as warm:
        for name in options.scenes:
            disturber, tried, recovered = Disturber(SCENES[name], warm, options.postgres), Counter(), Counter()
            for kind, what, disturb in disturbances(disturber, options):
                if complaint := disturb():
                    print(f"NOT RECOVERED: {name}, {kind}, {what}\n{complaint[-1500:]}\n", flush=True)
                tried[kind] += 1
                recovered[kind] += not complaint
            counts = "; ".join(f"{kind} {recovered[kind]} of {count}" for kind, count in tried.items())
            print(f"{name} ({len(disturber.points)} points) recovered: {counts}", flush=True)
            wrong += tried.total() - recovered.total()
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
