"""What the service's tests share: signed deliveries, commands that only take notes, and the real server."""

import hmac
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

from bot.settings.load import Settings

SETTINGS = Settings(repository="acme/shop")
HOOK = "/webhooks/github"
SECRET = "a webhook's secret"


def delivery(event, payload, secret=SECRET):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {"data": body, "headers": {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}}


def finished_run(number=5, pulls=(7,), event="pull_request", repository="acme/shop", pulls_elsewhere=()):
    """`pulls_elsewhere` are from the run's branch into another repository, which GitHub lists too."""
    listed = [{"number": pull, "base": {"repo": {"id": 41}}} for pull in pulls]
    listed += [{"number": pull, "base": {"repo": {"id": 42}}} for pull in pulls_elsewhere]
    run = {"id": number, "name": "Tests of a change", "event": event, "pull_requests": listed}
    return {"action": "completed", "workflow_run": run, "repository": {"id": 41, "full_name": repository}}


class NotedCommands:
    """Stands in for `Subprocesses`. It notes each command, and asks `succeeds` how that ends."""

    def __init__(self):
        self.stopping = threading.Event()
        self.noted = []
        self.succeeds = lambda command: True

    def collect(self, *options):
        return self._note("collect", *options)

    def act(self, *options):
        return self._note("act", *options)

    def take(self):
        noted, self.noted = self.noted, []
        return noted

    def _note(self, *words):
        self.noted.append(" ".join(words))
        return self.succeeds(self.noted[-1])


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def serving(folder, *options, **variables):
    """`flakewarden serve` on a free port. It must end cleanly on SIGTERM."""
    path = folder / "serve.log"
    with path.open("w") as log:
        command = [os.path.join(os.path.dirname(sys.executable), "flakewarden"), "serve", "--port", "0", *options]
        process = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log)

    def address():
        assert process.poll() is None, path.read_text()
        return re.search(r"The report is at (\S+)\n", path.read_text())

    try:
        yield SimpleNamespace(url=eventually(address)[1], log=path.read_text)
    finally:
        process.terminate()
        status = process.wait(60)
        print(path.read_text())
    assert status == 0
    assert path.read_text().endswith("Stopped.\n") and "Traceback" not in path.read_text()
