"""The Jenkinsfiles that `init` writes, run by Groovy with small stand-ins for Jenkins' steps. `sh` is a real shell."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from bot.onboarding.init import Pin, plan_files
from bot.settings.load import Settings
from bot.trials.request import TrialRequest, TrialResult
from tests.support.jenkins import Jenkins
from tests.support.logs import pytest_log, write
from tests.support.tools import stub_programs, tool

pytestmark = pytest.mark.slow


PIN = Pin("https://git.example.org/flakewarden", "a" * 40)
STEPS = """
def given = new groovy.json.JsonSlurper().parseText(System.getenv('GIVEN'))
def variables = new HashMap(given), steps = new Binding(params: given, scm: 'scm')
['pipeline', 'stages', 'steps', 'post', 'always', 'stage', 'timeout', 'withCredentials'].each { name ->
    steps[name] = { Object... arguments -> arguments[-1]() }
}
['agent', 'triggers', 'options', 'properties', 'parameters', 'buildDiscarder', 'logRotator', 'string', 'text',
 'usernamePassword', 'checkout', 'echo'].each { name -> steps[name] = { Object... arguments -> } }
steps.environment = { body -> body(); variables.FLAKEWARDEN_SOURCE = steps.FLAKEWARDEN_SOURCE }
steps.withEnv = { pairs, body -> pairs.each { variables[it.split('=')[0]] = it.split('=', 2)[1] }; body() }
steps.node = { label, body -> println "node $label"; body() }
steps.parallel = { branches -> branches.each { name, body -> body() } }
steps.archiveArtifacts = { what -> if (what instanceof String) new File(what).renameTo("../$what") }
steps.error = { why -> throw new Exception(why) }
steps.sh = { script ->
    def shell = new ProcessBuilder('sh', '-ec', script).inheritIO()
    shell.environment().putAll(variables)
    assert shell.start().waitFor() == 0
}
new GroovyShell(steps).evaluate(new File(args[0]).text)
"""


@pytest.fixture
def build(tmp_path):
    stub_programs(tmp_path / "bin", PIN, python3='mkdir -p .venv/bin && cp "$(dirname "$0")/python" .venv/bin')
    write(tmp_path, {"steps.groovy": STEPS})

    def run(name, job="https://ci.example.org/job/shop", platforms=None, **given):
        workspace = write(tmp_path / "workspace", {})
        write(workspace, plan_files(workspace, Settings(platforms=platforms or {}), PIN, [job], pages=False))
        variables = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "WORKSPACE_TMP": str(tmp_path / "temporary")}
        variables |= {"GIVEN": json.dumps(given), "JAVA_OPTS": "-XX:TieredStopAtLevel=1"}
        variables["JAVA_HOME"] = str(Path(tool("java")).resolve().parents[1])
        command = [tool("groovy"), tmp_path / "steps.groovy", f"flakewarden-{name}.Jenkinsfile"]
        return subprocess.run(command, cwd=workspace, env=variables, capture_output=True, text=True)

    return run


def trial_of(commit):
    request = TrialRequest(
        nonce="k3f9a2x7", kind="confirm", commit=commit, platform="rocm", tests=["test_a.py::test_a"], runs=4, shards=2
    )
    values = {"COMMIT": commit, "PLATFORM": "rocm", "SHARDS": "2", "REQUEST": request.to_json()}
    return request, {f"FLAKEWARDEN_{name}": value for name, value in values.items()}


def test_the_cycle_collects_and_writes_its_report(build, tmp_path):
    (tmp_path / "workspace").mkdir()
    with Jenkins() as jenkins:
        jenkins.add_build("shop", pytest_log(failed=["test_b"]))
        done = build("cycle", jenkins.link("shop"), **jenkins.environment)
    assert (done.returncode, "Jobs collected: 1" in done.stdout) == (0, True), done.stderr
    assert (tmp_path / "workspace/flakewarden-report/index.html").exists()


def test_a_trial_runs_each_shard_on_its_platforms_agents(build, tmp_path, commit_all):
    workspace = write(tmp_path / "workspace", {"test_a.py": "def test_a():\n    pass\n"})
    request, given = trial_of(commit := commit_all(workspace))
    subprocess.run(["git", "update-ref", "refs/remotes/origin/main", commit], cwd=workspace, check=True)
    done = build("trial", platforms={"rocm": {"runner": ["amd", "it's"]}}, **given)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == ["node amd && it's"] * 2
    results = [TrialResult.from_json(path.read_bytes()) for path in sorted(tmp_path.glob("flakewarden-trial-*.json"))]
    assert [(each.shard, each.answers(request), each.void) for each in results] == [(1, True, None), (2, True, None)]


def test_a_forks_commit_is_refused_before_the_project_is_set_up(build, tmp_path, commit_all):
    workspace = write(tmp_path / "workspace", {"test_a.py": ""})
    commit = commit_all(workspace)
    subprocess.run(["git", "update-ref", "refs/remotes/origin/pr/7/head", commit], cwd=workspace, check=True)
    done = build("trial", **trial_of(commit)[1])
    assert (done.returncode, done.stdout, (workspace / ".venv").exists()) == (1, "node \n", False)
