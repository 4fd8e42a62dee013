import json
import subprocess

import pytest

from bot.executors.shard import perform
from tests.support.remote_trials import (
    on_actions,
    on_jenkins,
    request,
    run_trial_on_actions,
    run_trial_on_jenkins,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path, commit_all, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (folder := tmp_path / "project").mkdir()
    (folder / "test_shop.py").write_text("def test_a():\n    assert True\n")
    (folder / "flakewarden.toml").write_text("[trials]\nhash_seeds = 2  # each takes a process\n")
    return folder, commit_all(folder)


@pytest.mark.parametrize("service", ["github", "jenkins"])
def test_a_trial_really_runs_in_shards_and_is_never_collected(github, jenkins, project, collector, service):
    folder, commit = project
    github.on_dispatch, jenkins.on_build = run_trial_on_actions(folder), run_trial_on_jenkins(folder)
    executor = on_actions() if service == "github" else on_jenkins(jenkins)
    asked = request(commit=commit, shards=2 if service == "github" else 1)

    progress = executor.poll(asked, executor.start(asked))

    assert (progress.over, progress.problem) == (True, None)
    assert sum(tested.passes for shard in progress.results for tested in shard.results) == 6
    assert progress.ci_seconds == (240 if service == "github" else 90)
    collector(*[jenkins.link("flakewarden-trial")] * (service == "jenkins"))
    assert (collector.jobs, collector.gaps) == ([], {})


def test_a_verify_trial_needs_a_base_that_its_commit_comes_from_and_that_bases_files(project, commit_all, tmp_path):
    folder, base = project
    (folder / "test_shop.py").write_text("def test_a():\n    assert 1\n")
    head = commit_all(folder)
    subprocess.run(["git", "config", "uploadpack.allowFilter", "true"], cwd=folder, check=True)
    subprocess.run(["git", "clone", "-q", "--filter=blob:none", folder.as_uri(), tmp_path / "clone"], check=True)
    folder.rename(tmp_path / "out of reach")

    def why_void(base):
        return perform(request(kind="verify", commit=head, base=base), 1, tmp_path / "clone", None).void

    assert "does not come from" in why_void("b" * 40)
    assert "check out the base first" in why_void(base)


def test_the_command_takes_only_data_for_a_commit_on_a_branch(flakewarden, project, commit_all):
    folder, commit = project

    def refusal(*arguments, **changes):
        text = json.dumps(json.loads(request(commit=commit).to_json()) | changes)
        return flakewarden("trial", *arguments, cwd=folder, status=2, FLAKEWARDEN_REQUEST=text).stderr

    assert "unknown key command" in refusal(command="echo")
    assert "no shard 2" in refusal("--shard", 2)
    subprocess.run(["git", "checkout", "-q", "--detach"], cwd=folder, check=True)
    stranger = commit_all(folder)
    subprocess.run(["git", "update-ref", "refs/remotes/origin/pr/7", stranger], cwd=folder, check=True)
    assert "is checked out" in refusal()
    assert "on no branch" in refusal(commit=stranger)
