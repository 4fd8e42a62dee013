"""The files in deploy/, as far as they can be checked with no container engine and no running systemd."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import TOOLS, tool

pytestmark = pytest.mark.slow


DEPLOY = Path(__file__).parents[3] / "deploy"
DESCRIPTION = TOOLS / "node_modules/@octokit/openapi/generated/api.github.com.json"


def test_compose_wants_its_passwords_and_hands_on_a_key_whole(tmp_path):
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    example = (folder / "env.example").read_text()

    def config(text):
        (folder / ".env").write_text(text)
        command = [tool("docker-compose"), "--file", folder / "compose.yaml", "config", "--format", "json"]
        return subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True)

    assert "set it in .env" in config(example).stderr
    key = "-----BEGIN RSA PRIVATE KEY-----\nAB+/=\n-----END RSA PRIVATE KEY-----"
    filled = example.replace("PASSWORD=", "PASSWORD='a#b'").replace(
        "#GITHUB_APP_PRIVATE_KEY='", f"GITHUB_APP_PRIVATE_KEY='{key}"
    )
    done = config(filled)
    assert (done.returncode, done.stderr) == (0, "")
    bot, database = (json.loads(done.stdout)["services"][name] for name in ("flakewarden", "database"))
    assert bot["environment"]["GITHUB_APP_PRIVATE_KEY"] == key
    assert bot["environment"]["PGPASSWORD"] == database["environment"]["POSTGRES_PASSWORD"] == "a#b"
    assert ([port["host_ip"] for port in bot["ports"]], "ports" in database) == (["127.0.0.1"], False)
    assert Path(bot["build"]["context"], bot["build"]["dockerfile"]).is_file()


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml", "flakewarden.service"])
def test_a_server_only_watches_at_first(name):
    code = [line.partition("#")[0] for line in (DEPLOY / name).read_text().splitlines()]
    (command,) = [line for line in code if "serve" in line]
    assert "--apply" not in command


def test_the_unit_passes_systemds_own_check(tmp_path):
    installed = str(Path(sys.executable).parents[1])  # it wants the program to exist
    unit = tmp_path / "flakewarden.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/flakewarden", installed))
    done = subprocess.run([tool("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if unit.name in line]) == (0, [])


@pytest.mark.skipif(not DESCRIPTION.exists(), reason="needs GitHub's OpenAPI description")
def test_the_apps_permissions_and_events_are_ones_that_github_has():
    described, manifest = (json.loads(path.read_bytes()) for path in (DESCRIPTION, DEPLOY / "github-app.json"))
    known = described["components"]["schemas"]["app-permissions"]["properties"]
    assert [name for name, level in manifest["default_permissions"].items() if level not in known[name]["enum"]] == []
    hooks = (hook["post"]["x-github"] for hook in described["x-webhooks"].values())
    assert set(manifest["default_events"]) <= {
        hook["subcategory"] for hook in hooks if "app" in hook["supported-webhook-types"]
    }
