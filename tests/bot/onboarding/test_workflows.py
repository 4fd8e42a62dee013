"""The workflows that `init` writes: linted by actionlint, and run by act against the stand-in for GitHub."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from bot.collect.restore import restore_history
from bot.history.store import open_history
from bot.history.transfer import export_history
from bot.onboarding.init import Pin, plan_files
from bot.policy import ledger
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.actions.api import GitHubApi
from collectors.sources.credentials import GitHubAccess
from tests.support.actions import REPO
from tests.support.github import GitHub
from tests.support.logs import pytest_log, write
from tests.support.standin import Reply, route
from tests.support.timeline import Timeline
from tests.support.tools import stub_programs, tool

PIN = Pin("https://git.example.org/flakewarden", "a" * 40)
CI = {".github/workflows/ci.yml": "run-name: Try it\nname: 'C++ tests' # all of them\non: [push, pull_request]\n"}
CYCLE = {"file": "flakewarden-cycle.yml", "event": "schedule"}

# Marketplace actions and package indexes are out of reach, so each is a step that does the little that we rely on.
STUBS = {
    "actions/checkout@v5": 'cp -r "$PROJECT/." .',
    "actions/setup-python@v6": "true",
    "astral-sh/setup-uv@v7": "true",
    "actions/upload-artifact@v6": 'cp -r "${{ inputs.path }}" "$UPLOADS/${{ inputs.name }}"',
}


class WithArtifacts(GitHub):
    @route("GET", REPO + "/actions/artifacts")
    def list_all_artifacts(self, request):
        found = [(run, artifact) for run in reversed(self.runs.values()) for artifact in run.artifacts]
        return self.page(
            request, "artifacts", found, lambda one: self.zip_shape(one[1]) | {"workflow_run": {"id": one[0].id}}
        )

    @route("POST", REPO + "/actions/workflows/flakewarden-cycle.yml/dispatches")
    def start_cycle(self, request):
        return Reply(status=204 if request.json == {"ref": "main"} else 422)


@pytest.fixture
def github(tmp_path):
    with WithArtifacts(tmp_path / "remote") as server:
        yield server


def workflows(folder, pages=False):
    return plan_files(write(folder, CI), Settings(repository="acme/shop"), PIN, [], pages)


@pytest.fixture
def act(tmp_path, github, commit_all):
    """Runs a workflow, and gives the folder of its artifacts."""
    project, uploads = tmp_path / "project", tmp_path / "uploads"
    commit_all(write(project, workflows(project)))
    uploads.mkdir()
    command = [
        tool("act"),
        "-P",
        "ubuntu-latest=-self-hosted",
        "--no-cache-server",
        "--no-skip-checkout",
        "--action-offline-mode",
    ]
    for number, (name, script) in enumerate(STUBS.items()):
        inputs = {"name": {}, "path": {}}
        action = {
            "name": name,
            "inputs": inputs,
            "runs": {"using": "composite", "steps": [{"shell": "bash", "run": script}]},
        }
        command += [
            "--local-repository",
            f"{name}={write(tmp_path / f'stub{number}', {'action.yml': json.dumps(action)})}",
        ]
    stub_programs(tmp_path / "bin", PIN)
    for name, value in {
        "GITHUB_API_URL": github.url,
        "GITHUB_REPOSITORY": "acme/shop",
        "PROJECT": project,
        "UPLOADS": uploads,
    }.items():
        command += ["--env", f"{name}={value}"]
    homes = dict.fromkeys(["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"], str(tmp_path / "home"))
    variables = (
        os.environ | homes | {"ACT_DISABLE_VERSION_CHECK": "1", "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    )
    variables.pop("VIRTUAL_ENV", None)

    def run(workflow, event, status=0, **payload):
        (tmp_path / "event.json").write_text(json.dumps(payload | {"repository": {"default_branch": "main"}}))
        options = [
            "-s",
            f"GITHUB_TOKEN={github.token}",
            "-e",
            tmp_path / "event.json",
            "-W",
            f".github/workflows/flakewarden-{workflow}.yml",
        ]
        done = subprocess.run([*command, *options, event], cwd=project, env=variables, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return uploads

    return run


@pytest.mark.parametrize("pages", [False, True])
def test_the_workflows_pass_actionlint(tmp_path, pages):
    files = workflows(tmp_path, pages)
    write(tmp_path, files)
    done = subprocess.run([tool("actionlint"), *list(files)[1:]], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_no_workflow_that_runs_a_pull_requests_code_can_write_and_none_pastes_text_into_a_script(tmp_path):
    parsed = {
        Path(path).stem: (text, yaml.safe_load(text)) for path, text in workflows(tmp_path).items() if ".yml" in path
    }
    for name in ("flakewarden-stress", "flakewarden-trial"):
        text, workflow = parsed[name]
        assert (
            workflow["permissions"],
            "secrets." in text,
            "write" in json.dumps(workflow).replace("overwrite", ""),
        ) == ({"contents": "read"}, False, False)
    steps = [step for _, workflow in parsed.values() for job in workflow["jobs"].values() for step in job["steps"]]
    assert not [step for step in steps if "${{" in step.get("run", "")]
    assert parsed["flakewarden-comment"][1][True]["workflow_run"]["workflows"] == [r"C\+\+ tests", "flakewarden stress"]


def test_one_history_in_24_is_kept_for_a_week_and_the_rest_for_a_day(tmp_path):
    steps = yaml.safe_load(workflows(tmp_path)[".github/workflows/flakewarden-cycle.yml"])["jobs"]["cycle"]["steps"]
    (pack,) = [step for step in steps if step.get("id") == "pack"]
    upload = steps[steps.index(pack) + 1]
    assert upload["with"]["retention-days"] == "${{ steps.pack.outputs.days }}"
    script = f"flakewarden() {{ :; }}; for GITHUB_RUN_NUMBER in {{1..48}}; do\n{pack['run']}\ndone"
    subprocess.run(["bash", "-ec", script], env=os.environ | {"GITHUB_OUTPUT": str(tmp_path / "out")}, check=True)
    assert (tmp_path / "out").read_text().split() == (["days=7"] + ["days=1"] * 23) * 2


@pytest.mark.slow
def test_a_cycle_files_the_flake_and_hands_its_history_to_the_comment_workflow(act, github):
    for _ in range(2):
        run = github.add_run({"test": pytest_log(failed=["test_b"])})
        github.rerun(run, {"test": pytest_log(passed=["test_a", "test_b"])})
    uploads = act("cycle", "workflow_dispatch")
    assert len(github.ours("issue")) == 1
    assert (uploads / "flakewarden-report/index.html").exists()

    github.add_artifact(
        github.add_run(**CYCLE),
        "flakewarden-history",
        {"history.jsonl.gz": (uploads / "flakewarden-history").read_bytes()},
    )
    pull = github.open_pull("topic")
    facts = {"branch": "topic", "event": "pull_request", "pr": pull["number"], "commit": pull["head"]["sha"]}
    run = github.add_run({"test": pytest_log(failed=["test_b"])}, **facts)
    about = {
        "id": run.id,
        "event": "pull_request",
        "head_branch": "topic",
        "head_repository": {"owner": {"login": "acme"}},
    }
    act("comment", "workflow_run", workflow_run=about)
    (comment,) = github.said(pull["number"])
    assert f"#{github.ours('issue')[0]['number']}" in comment


@pytest.mark.parametrize(("association", "cycles"), [("MEMBER", 1), ("NONE", 0)])
def test_a_members_command_starts_a_cycle(act, github, association, cycles):
    comment = {"body": "/flakewarden stress", "user": {"type": "User"}, "author_association": association}
    act("command", "issue_comment", comment=comment)
    assert [request.status for request in github.asked("dispatches")] == [204] * cycles


@pytest.mark.slow
def test_the_stress_check_fails_on_a_new_flaky_test_and_reviews_a_claimed_fix(act, github, tmp_path, commit_all):
    flake = ledger.OpenFlake(test="test_gone.py::test_a", platform="cpu", issue=7)
    github.push({ledger.FILE: ledger.to_text(ledger.Ledger(open_flakes=(flake,)))}, ledger.BRANCH)
    commit_all(
        write(
            tmp_path / "project",
            {"test_new.py": "import random\n\ndef test_new():\n    assert random.random() > 0.01\n"},
        )
    )
    uploads = act("stress", "pull_request", status=1, pull_request={"number": 1, "title": "T", "body": "Fixes #7"})
    (reviewed,) = json.loads((uploads / "flakewarden-review").read_text())["tests"]
    assert (reviewed["test"], reviewed["outcome"], "test_gone.py" in reviewed["problem"]) == (flake.test, None, True)
    (result,) = json.loads((uploads / "flakewarden-stress").read_text())["tests"]
    assert (result["test"], 0 < result["failures"] < result["runs"]) == ("test_new.py::test_new", True)


@pytest.mark.slow
def test_only_our_own_cycles_artifact_is_restored_and_a_fault_is_not_taken_for_none(github, tmp_path):
    def upload(letters, **facts):
        with open_history(tmp_path / f"{letters}.db") as old:
            export_history(Timeline(old).play(letters).history.database, tmp_path / "export")
        return github.add_artifact(
            github.add_run(**CYCLE | facts),
            "flakewarden-history",
            {"history.jsonl.gz": (tmp_path / "export").read_bytes()},
        )

    api = GitHubApi(GitHubAccess(github.url, github.token), "acme/shop")
    with open_history(tmp_path / "new.db") as history:
        assert restore_history(history.database, api) is None
        for _ in range(100):
            github.add_artifact(github.add_run(**CYCLE), "flakewarden-history", {}).expired = True
        upload(".")
        upload("..")
        upload("F", event="pull_request", fork="stranger/shop")
        upload("FFF", file="ci.yml")
        upload("FFFF", event="workflow_dispatch", branch="topic")
        upload("FFFFF").expired = True
        github.fail("/zip", 401, times=1)
        with pytest.raises(UserError, match="401"):
            restore_history(history.database, api)
        assert restore_history(history.database, api) == 2
        assert len(github.asked("/actions/artifacts$")) == 3  # one page each time
