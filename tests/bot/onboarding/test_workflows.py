"""The workflows that `init` writes: linted by actionlint, and run by act against the stand-in for GitHub."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from bot.cli.refusals import find_refusal
from bot.collect.restore import restore_history
from bot.cycle.touching import touches
from bot.history.store import open_history
from bot.history.transfer import export_history
from bot.onboarding.ci_files.applying import turned_on
from bot.onboarding.ci_files.reading import read_ci_files
from bot.onboarding.init import Pin, plan_files
from bot.policy import ledger
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.actions.api import GitHubApi
from collectors.sources.credentials import GitHubAccess
from collectors.test_ids import is_test_file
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
    "actions/checkout": 'cp -r "$PROJECT/." .',
    "actions/setup-python": "test ! -e no-such-python",
    "astral-sh/setup-uv": "true",
    "actions/upload-artifact": 'cp -r "${{ inputs.path }}" "$UPLOADS/${{ inputs.name }}"',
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


def turn_on(folder):
    files, _ = read_ci_files(folder, Settings())
    write(folder, turned_on(files, find_refusal))


def action_references(folder):
    return set(re.findall(r"uses: (\S+)", "".join(workflows(folder, pages=True).values())))


@pytest.fixture
def act(tmp_path, github, commit_all):
    """Runs a workflow, and gives the folder of its artifacts. The file `log` in it has the log and the summary."""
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
    pinned = {reference.partition("@")[0]: reference for reference in action_references(project)}
    for number, (name, script) in enumerate(STUBS.items()):
        inputs = {"name": {}, "path": {}}
        action = {
            "name": name,
            "inputs": inputs,
            "outputs": {"artifact-url": {"value": "https://git.example.org/${{ inputs.name }}"}},
            "runs": {"using": "composite", "steps": [{"shell": "bash", "run": script}]},
        }
        command += [
            "--local-repository",
            f"{pinned[name]}={write(tmp_path / f'stub{number}', {'action.yml': json.dumps(action)})}",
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
        (uploads / "log").write_text(done.stdout)
        return uploads

    return run


@pytest.mark.parametrize(("pages", "applying"), [(False, False), (True, True)])
def test_the_workflows_pass_actionlint(tmp_path, pages, applying):
    files = workflows(tmp_path, pages)
    write(tmp_path, files)
    if applying:
        turn_on(tmp_path)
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


def test_each_action_is_pinned_to_one_whole_commit(tmp_path):
    references = action_references(tmp_path)
    assert [reference for reference in references if not re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", reference)] == []
    assert len(references) == len({reference.partition("@")[0] for reference in references}) == 6


def needs_stress(tmp_path, commit_all, changed, description="", flakes=(), is_deleted=False):
    """Runs the step that decides whether the stress job starts."""
    files = workflows(tmp_path / "project")
    step = yaml.safe_load(files[".github/workflows/flakewarden-stress.yml"])["jobs"]["changes"]["steps"][-1]
    commit_all(write(tmp_path / "project", {changed: "before"}))
    if is_deleted:
        (tmp_path / "project" / changed).unlink()
    else:
        write(tmp_path / "project", {changed: "changed"})
    commit_all(tmp_path / "project")
    if flakes:
        write(tmp_path, {"ledger.json": ledger.to_text(ledger.Ledger(open_flakes=flakes))})
    paths = {"RUNNER_TEMP": "", "GITHUB_WORKSPACE": "project", "GITHUB_OUTPUT": "out", "GITHUB_STEP_SUMMARY": "summary"}
    variables = os.environ | {name: str(tmp_path / path) for name, path in paths.items()} | {"DESCRIPTION": description}
    subprocess.run(["bash", "-ec", step["run"]], env=variables, check=True, capture_output=True)
    return {"tests=true\n": True, "tests=false\n": False}[(tmp_path / "out").read_text()]


@pytest.mark.parametrize("path", ["tests/né w/test_a.py", "a_unittest.py", "tests/conftest.py", "test_a/latest.py"])
def test_the_stress_job_starts_for_the_files_that_stress_looks_at(tmp_path, commit_all, path):
    assert needs_stress(tmp_path, commit_all, path, "Fixes #7") is is_test_file(path)


@pytest.mark.parametrize(
    ("changed", "description", "expected"),
    [
        ("src/ops.py", "Fixes #7", True),
        ("src/ops.py", "Fixes #70", False),
        ("checks/gemm.cc", "", True),
        ("suite/leaks.py", "", True),
    ],
)
def test_the_stress_job_starts_for_what_may_fix_an_open_flake(tmp_path, commit_all, changed, description, expected):
    facts = {"test": "Gemm::Small", "failed_in": "/ci/checks/gemm.cc", "after": ("suite.leaks::test_b",)}
    flakes = (ledger.OpenFlake(platform="cpu", issue=7, **facts),)
    assert needs_stress(tmp_path, commit_all, changed, description, flakes) is expected


@pytest.mark.parametrize(
    ("test", "changed", "is_deleted", "expected"),
    [
        ("tests/test_ops.py::test_a", "docs/ops.md", False, False),
        ("tests/test_ops.py::test_a", "docs/test_ops.md", False, False),
        ("tests/test_ops.py::test_a[lib.py]", "lib.py", False, False),
        ("tests/test_ops.py::test_a", "tests/test_other.py", True, False),
        ("tests/test_ops.py::test_a", "python/tests/test_ops.py", True, True),
        ("tests\\test_ops.py::test_a", "tests/test_ops.py", True, True),
        ("tests.test_ops.TestSum::test_a", "tests/test_ops.py", True, True),
    ],
)
def test_a_flakes_file_is_known_by_its_whole_name(tmp_path, commit_all, test, changed, is_deleted, expected):
    flakes = (ledger.OpenFlake(test=test, platform="cpu", issue=7, failed_in="/ci/lib.py"),)
    assert needs_stress(tmp_path, commit_all, changed, "", flakes, is_deleted) is expected
    assert touches(flakes[0], [changed], lambda path: b"import gone\ngone.run()", lambda path: None) is expected


def test_one_history_in_24_is_kept_for_a_week_and_the_rest_for_a_day(tmp_path):
    steps = yaml.safe_load(workflows(tmp_path)[".github/workflows/flakewarden-cycle.yml"])["jobs"]["cycle"]["steps"]
    (pack,) = [step for step in steps if step.get("id") == "pack"]
    upload = steps[steps.index(pack) + 1]
    assert upload["with"]["retention-days"] == "${{ steps.pack.outputs.days }}"
    script = f"flakewarden() {{ :; }}; for GITHUB_RUN_NUMBER in {{1..48}}; do\n{pack['run']}\ndone"
    subprocess.run(["bash", "-ec", script], env=os.environ | {"GITHUB_OUTPUT": str(tmp_path / "out")}, check=True)
    assert (tmp_path / "out").read_text().split() == (["days=7"] + ["days=1"] * 23) * 2


@pytest.mark.slow
def test_a_cycle_files_the_flake_and_hands_its_history_to_the_comment_workflow(act, github, tmp_path):
    turn_on(tmp_path / "project")
    for _ in range(2):
        run = github.add_run({"test": pytest_log(failed=["test_b"])})
        github.rerun(run, {"test": pytest_log(passed=["test_a", "test_b"])})
    uploads = act("cycle", "workflow_dispatch")
    assert len(github.ours("issue")) == 1
    assert (uploads / "flakewarden-report/index.html").exists()
    assert "[Download the whole report](https://git.example.org/flakewarden-report)" in (uploads / "log").read_text()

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
    assert f"**Comment #{pull['number']}:**" in (uploads / "log").read_text()
    (comment,) = github.said(pull["number"])
    assert f"#{github.ours('issue')[0]['number']}" in comment


@pytest.mark.parametrize(
    ("association", "applying", "cycles"), [("MEMBER", True, 1), ("NONE", True, 0), ("MEMBER", False, 0)]
)
def test_a_members_command_starts_a_cycle(act, github, tmp_path, association, applying, cycles):
    if applying:
        turn_on(tmp_path / "project")
    comment = {"body": "/flakewarden stress", "user": {"type": "User"}, "author_association": association}
    act("command", "issue_comment", comment=comment)
    assert [request.status for request in github.asked("dispatches")] == [204] * cycles


@pytest.mark.slow
def test_the_stress_check_fails_on_a_new_flaky_test_and_reviews_a_claimed_fix(act, github, tmp_path, commit_all):
    flake = ledger.OpenFlake(test="test_gone.py::test_a", platform="cpu", issue=7)
    github.push({ledger.FILE: ledger.to_text(ledger.Ledger(open_flakes=(flake,)))}, ledger.BRANCH)
    write(tmp_path / "project", {"test_lacking.py": "import no_such_module\n"})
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
    log, summary = (uploads / "log").read_text().split("Summary - ### flakewarden stress: 1 file cannot be imported")
    assert "No module named 'no_such_module'" in log and "No module named 'no_such_module'" in summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changed", "status", "words"),
    [
        ({"README.md": ""}, 0, "No file of tests was added or edited"),
        ({"test_a.py": "", "no-such-python": ""}, 1, "No test was stressed, because the set-up failed"),
    ],
)
def test_the_stress_check_says_why_it_ran_nothing(act, tmp_path, commit_all, changed, status, words):
    commit_all(write(tmp_path / "project", changed))
    uploads = act("stress", "pull_request", status=status, pull_request={"number": 1, "title": "T", "body": ""})
    log = (uploads / "log").read_text()
    assert f"Summary - {words}" in log
    assert ("setup-python" in log) is ("test_a.py" in changed)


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
