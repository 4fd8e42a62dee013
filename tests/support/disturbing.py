"""Disturbs a scene's command, runs it once more, and says how the end differs from an undisturbed run's."""

import difflib
import json
import random
import re
import signal
from typing import NamedTuple

LATER = {"bot.policy.trials.finish:TO_APPEAR": 0}  # a trial that has not shown up in CI by now never will


class Asked(NamedTuple):
    service: int
    method: str
    path: str
    earlier: int  # requests with that method and path


def _numbered(service, requests):
    kinds = [(one.method, one.path) for one in requests]
    return [Asked(service, *kind, kinds[:at].count(kind)) for at, kind in enumerate(kinds)]


class Disturber:
    """Each method gives "" if all is well."""

    def __init__(self, scene, warm, postgres=False):
        self.new_scene = lambda: scene(warm, postgres)
        with self.new_scene() as calm:
            before = [len(service.requests) for service in calm.services]
            ended = calm.run()
            assert ended.status == 0, ended.stderr
            self.points, self.expected = ended.points, calm.state()
            asked = (service.requests[start:] for service, start in zip(calm.services, before, strict=True))
            self.requests = [one for service, each in enumerate(asked) for one in _numbered(service, each)]

    def point(self, pattern):
        return next(at for at, point in enumerate(self.points) if re.match(pattern, point))

    def some_points(self, count, seed=0):
        return sorted(random.Random(seed).sample(range(len(self.points)), min(count, len(self.points))))

    def stop(self, point, how=signal.SIGKILL):
        with self.new_scene() as scene:
            ended = scene.run(stop_at=point, stop_with=how)
            if ended.status not in (-how, 128 + how) and len(ended.points) > point:
                return f"status {ended.status} after {ended.points[point]}: {ended.stderr}"
            return self._after(scene, ended)

    def fail(self, asked, how):
        """That request fails, and so does every later one like it, until the run ends."""
        with self.new_scene() as scene:
            standin, path = scene.services[asked.service], f"^{re.escape(asked.path)}$"
            standin.fail(path, None, asked.earlier, asked.method)
            standin.fail(path, how, method=asked.method)
            ended = scene.run()
            standin.faults.clear()
            return self._after(scene, ended)

    def fill_disk(self, largest_file):
        with self.new_scene() as scene:
            ended = scene.run(largest_file=largest_file)
            return self._after(scene, ended) if ended.status in (0, 2) else f"status {ended.status}: {ended.stderr}"

    def race(self, count=2):
        with self.new_scene() as scene:
            return self._after(scene, *[wait() for wait in [scene.start() for _ in range(count)]])

    def _after(self, scene, *disturbed):
        if crashed := [ended.stderr for ended in disturbed if ended.crashed]:
            return crashed[0]
        if (again := scene.run(constants=LATER)).status:
            return f"the next run ended with status {again.status}: {again.stderr}"
        calm, now = (json.dumps(state, indent=1).splitlines() for state in (self.expected, scene.state()))
        return "\n".join(difflib.unified_diff(calm, now, "undisturbed", "disturbed", lineterm="", n=1))
