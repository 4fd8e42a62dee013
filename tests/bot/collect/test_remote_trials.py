import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from bot.executors.choose import executor_for, rerun_failed_job
from bot.settings.load import Settings
from bot.support.templating import environment
from bot.trials.request import TrialRequest, TrialResult
from collectors.errors import UserError
from tests.support.actions import Actions
from tests.support.logs import pytest_log, sha
from tests.support.remote_trials import run_trial_on_actions, run_trial_on_jenkins

TEST = "test_shop.py::test_a"
PLATFORMS = {"rocm": {"runner": ["self-hosted", "rocm"]}, "it's cpu": {"runner": "ubuntu-latest"}, "mac": {}}
ACTIONLINT = shutil.which("actionlint", path=f"{Path(__file__).parents[3]}/.tools/actionlint/bin:{os.environ['PATH']}")


def request(**changes):
    fields = {"nonce": "abcd1234", "kind": "confirm", "commit": sha(1), "platform": "rocm", "tests": [TEST], "runs": 6}
    return TrialRequest(**fields | changes)


def result(shard=1, **changes):
    return TrialResult(**{"nonce": "abcd1234", "commit": sha(1), "shard": shard} | changes).to_json()


def on_actions():
    return executor_for(Settings(trials={"executor": "github"}))


def on_jenkins(jenkins):
    return executor_for(Settings(trials={"executor": "jenkins", "jenkins_job": jenkins.add_trial_job()}))


@pytest.fixture
def project(tmp_path, commit_all):
    (folder := tmp_path / "project").mkdir()
    (folder / "test_shop.py").write_text("def test_a():\n    assert True\n")
    return folder, commit_all(folder)


@pytest.mark.parametrize("service", ["github", "jenkins"])
def test_a_trial_really_runs_in_shards_and_is_never_collected(github, jenkins, project, collector, service):
    folder, commit = project
    github.on_dispatch, jenkins.on_build = run_trial_on_actions(folder), run_trial_on_jenkins(folder)
    executor = on_actions() if service == "github" else on_jenkins(jenkins)
    asked = request(commit=commit, shards=2 if service == "github" else 1)

    progress = executor.poll(asked, executor.start(asked))

    assert (progress.over, progress.problem) == (True, None)
    assert sum(each.passes for shard in progress.results for each in shard.results) == 6
    assert progress.ci_seconds == (240 if service == "github" else 90)
    collector(*[jenkins.link("flakewarden-trial")] * (service == "jenkins"))
    assert (collector.jobs, collector.gaps) == ([], {})


class TestOnActions:
    def test_it_is_dispatched_on_the_default_branch_and_waited_for(self, github):
        github.default_branch = "trunk"
        handle = on_actions().start(request(shards=3))
        run = github.runs[int(handle)]
        assert (run.inputs["shards"], TrialRequest.from_json(run.inputs["request"])) == ("[1, 2, 3]", request(shards=3))
        progress = on_actions().poll(request(shards=3), handle)
        assert (progress.over, progress.found, progress.url) == (False, True, github.link(run))

    def test_enterprise_refuses_to_give_details_so_the_nonce_finds_it(self, serving):
        github = serving(Actions(enterprise=True))
        assert on_actions().start(request()) is None
        assert [on_actions().poll(request(), None).handle] == [str(run_id) for run_id in github.runs]

    @pytest.mark.parametrize(("how", "found"), [("lose", True), ("drop", False), (502, False)])
    def test_a_dispatch_with_no_clear_reply_is_not_sent_again(self, github, how, found):
        github.fail("dispatches", how)
        with pytest.raises(UserError):
            on_actions().start(request())
        assert len(github.asked("dispatches")) == 1
        assert on_actions().poll(request(), None).found == found

    def test_a_pull_request_with_the_trial_s_title_is_not_the_trial(self, github):
        github.add_run(title="flakewarden trial abcd1234", file="flakewarden-trial.yml", event="pull_request")
        assert not on_actions().poll(request(), None).found

    def test_a_missing_workflow_says_what_to_do(self, github):
        github.workflows.clear()
        with pytest.raises(UserError, match="into the default branch"):
            on_actions().start(request())

    @pytest.mark.parametrize(
        ("second", "conclusion", "words"),
        [
            (None, "failure", "shard 2 left no result"),
            (result(2), "cancelled", "cancelled"),
            (result(1), "success", "another trial, commit or shard"),
            (result(2, nonce="other1234"), "success", "another trial"),
            (result(2, commit=sha(2)), "success", "another trial"),
            ("{", "success", "not a TrialResult"),
        ],
    )
    def test_anything_short_of_all_shards_is_no_evidence(self, github, second, conclusion, words):
        run = github.runs[int(on_actions().start(request(shards=2)))]
        run.status, run.conclusion = "completed", conclusion
        for shard, content in enumerate(filter(None, [result(1), second]), 1):
            github.add_artifact(run, f"flakewarden-trial-{shard}", {"result.json": content})
        progress = on_actions().poll(request(shards=2), str(run.id))
        assert (progress.over, progress.results) == (True, ())
        assert words in progress.problem


class TestOnJenkins:
    def test_through_the_queue_which_then_forgets_it(self, jenkins):
        executor = on_jenkins(jenkins)
        handle = executor.start(request())
        assert executor.start(request()) == handle  # merged
        assert executor.poll(request(), handle).handle == executor.poll(request(), None).handle == handle
        (build,) = jenkins.start_queued()
        assert executor.poll(request(), handle).handle == "build 1"
        jenkins.queue.clear()
        build.result = "UNSTABLE"
        assert not executor.poll(request(), handle).over
        build.building, build.artifacts = False, {"flakewarden-trial-1.json": result()}
        progress = executor.poll(request(), handle)
        assert (progress.over, len(progress.results), progress.url) == (
            True,
            1,
            jenkins.link("flakewarden-trial") + "/1/",
        )

    def test_cancelled_aborted_and_deleted_are_no_evidence(self, jenkins):
        executor = on_jenkins(jenkins)
        handle = executor.start(request())
        jenkins.queue[int(handle.split()[1])]["cancelled"] = True
        jenkins.add_build("flakewarden-trial", result="ABORTED", artifacts={"flakewarden-trial-1.json": result()})
        for each in (handle, "build 1", "build 2"):
            progress = executor.poll(request(), each)
            assert (progress.over, progress.results, bool(progress.problem)) == (True, (), True)

    def test_a_lost_reply_is_found_by_its_nonce(self, jenkins):
        executor = on_jenkins(jenkins)
        jenkins.fail("buildWithParameters", "lose")
        with pytest.raises(UserError):
            executor.start(request())
        assert len(jenkins.queue) == 1
        assert executor.poll(request(), None).found
        assert not executor.poll(request(nonce="other1234"), None).found

    def test_a_password_works_with_a_crumb_and_dollars_are_not_expanded(self, jenkins, monkeypatch):
        monkeypatch.setenv("JENKINS_TOKEN", jenkins.password)
        asked = request(tests=[f"{TEST}[$HOME]"])
        on_jenkins(jenkins).start(asked)
        assert TrialRequest.from_json(jenkins.start_queued()[0].parameters["FLAKEWARDEN_REQUEST"]) == asked

    @pytest.mark.parametrize(("status", "words"), [(302, "did not queue"), (409, "disabled"), (403, "may use the job")])
    def test_refusals(self, jenkins, status, words):
        jenkins.fail("buildWithParameters", status)
        with pytest.raises(UserError, match=words):
            on_jenkins(jenkins).start(request())

    def test_a_job_that_would_drop_the_nonce_is_not_started(self, jenkins):
        executor = on_jenkins(jenkins)
        jenkins.items["flakewarden-trial"].parameters.remove("FLAKEWARDEN_NONCE")
        with pytest.raises(UserError, match="no parameter FLAKEWARDEN_NONCE"):
            executor.start(request())
        assert not jenkins.queue


def test_a_failed_job_is_rerun_on_actions_only(github, jenkins, collector):
    run = github.add_run({"test": pytest_log(failed=["test_b"])})
    jenkins.add_build("shop", pytest_log())
    collector()
    collector(jenkins.link("shop"))
    by_source = {job.source: job for job in collector.jobs}
    rerun_failed_job(Settings(), by_source["github"])
    assert github.reruns == run.attempts[0]
    with pytest.raises(UserError, match="only Actions"):
        rerun_failed_job(Settings(), by_source[jenkins.link("shop")])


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


def render(name, platforms):
    values = {"source": "https://git.invalid/flakewarden", "revision": sha(1)}
    return (
        environment().get_template(f"init/{name}").render(platforms=Settings(platforms=platforms).platforms, **values)
    )


def test_the_workflow_takes_what_is_sent_and_keeps_it_out_of_scripts(github):
    workflow = yaml.safe_load(render("flakewarden-trial.yml", PLATFORMS))
    sent = github.runs[int(on_actions().start(request()))]
    job = workflow["jobs"]["trial"]
    assert workflow[True]["workflow_dispatch"]["inputs"].keys() == sent.inputs.keys()  # YAML reads `on` as true
    assert workflow["run-name"].replace("${{ inputs.nonce }}", "abcd1234") == sent.title
    assert json.loads(job["runs-on"].split("'")[1]) == {"rocm": ["self-hosted", "rocm"], "it's cpu": "ubuntu-latest"}
    assert workflow["permissions"] == {"contents": "read"}
    assert not [step for step in job["steps"] if "${{" in step.get("run", "")]


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint, on PATH or in .tools/actionlint/bin")
@pytest.mark.parametrize("platforms", [PLATFORMS, {}])
def test_the_workflow_passes_actionlint(platforms):
    text = render("flakewarden-trial.yml", platforms)
    done = subprocess.run([ACTIONLINT, "-"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_jenkinsfile_declares_what_is_sent(jenkins):
    text = render("flakewarden-trial.Jenkinsfile", PLATFORMS)
    on_jenkins(jenkins).start(request())
    assert all(f"(name: '{name}'" in text for name in jenkins.asked(method="POST")[0].form)
    assert "'rocm': 'self-hosted && rocm',\n    'it\\'s cpu': 'ubuntu-latest',\n]" in text
