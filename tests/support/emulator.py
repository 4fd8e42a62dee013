"""The independent GitHub emulator (npm `emulate`), which `.ci/run` installs under `.tools/`."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.support.standin import Reply, StandIn, route
from tests.support.tools import TOOLS

NODE, PROGRAM = TOOLS / "node24/bin/node", TOOLS / "node_modules/emulate/dist/index.js"
TOKENS = {"warden": "warden-token", "maintainer": "maintainer-token", "stranger": "stranger-token"}


class EmulatorProxy(StandIn):
    """Passes requests on to the emulator, and adds what it lacks: the list of all a repository's comments.

    As behind any proxy, the URLs in the replies name another server than the one that was asked.
    """

    def __init__(self, emulator_url):
        super().__init__()
        self.emulator_url = emulator_url

    @route("GET", "(/repos/[^/]+/[^/]+)/issues/comments")
    def list_all_comments(self, request, repository):
        def get(path):
            headers = {"Authorization": request.headers["Authorization"]}
            return requests.get(f"{self.emulator_url}{repository}/{path}", headers=headers, timeout=60).json()

        threads = [*get("issues?state=all&per_page=100"), *get("pulls?state=all&per_page=100")]
        numbers = sorted({thread["number"] for thread in threads})
        return [comment for number in numbers for comment in get(f"issues/{number}/comments?per_page=100")]

    def not_found(self, request):
        """Whatever has no route here is the emulator's to answer."""
        reply = requests.request(
            request.method,
            self.emulator_url + request.path,
            params=request.query,
            data=request.body,
            headers={name: request.headers[name] for name in ("Authorization", "Content-Type")},
            timeout=60,
        )
        headers = {name: reply.headers[name] for name in ("Content-Type", "Link") if name in reply.headers}
        return Reply(reply.content, reply.status_code, headers)


@contextmanager
def running_emulator(folder, **github):
    """Yields the address of its proxy. It has the users of TOKENS; `github` adds to its seed."""
    if not (NODE.exists() and PROGRAM.exists()):
        pytest.skip("the GitHub emulator is not installed under .tools/: see .ci/run")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    tokens = {token: {"login": login, "scopes": ["repo", "user"]} for login, token in TOKENS.items()}
    seed = {"tokens": tokens, "github": {"users": [{"login": login} for login in TOKENS], **github}}
    (folder / "seed.json").write_text(json.dumps(seed))
    command = [NODE, PROGRAM, "start", "--service", "github", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--base-url", url, "--seed", "seed.json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"{url}/rate_limit", timeout=60)
                    break
                time.sleep(0.05)
            assert process.poll() is None, "the emulator did not start"
            with EmulatorProxy(url) as proxy:
                yield proxy.origin
        finally:
            process.terminate()
