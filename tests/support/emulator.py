"""The independent GitHub emulator (npm `emulate`), which `.ci/run` installs under `.tools/`."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
NODE, PROGRAM = TOOLS / "node24/bin/node", TOOLS / "node_modules/emulate/dist/index.js"
TOKENS = {"warden": "warden-token", "maintainer": "maintainer-token", "stranger": "stranger-token"}


@contextmanager
def running_emulator(folder, **github):
    """Its address. It has the users of TOKENS; `github` adds to its seed."""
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
            yield url
        finally:
            process.terminate()
