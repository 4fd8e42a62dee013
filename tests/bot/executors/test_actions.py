import json
import subprocess

import pytest
import yaml

from bot.settings.load import Settings
from bot.support.templating import environment
from bot.trials.request import TrialRequest
from collectors.errors import UserError
from tests.support.actions import Actions
from tests.support.logs import sha
from tests.support.remote_trials import (
    on_actions,
    request,
    result,
)
from tests.support.tools import tool

PLATFORMS = {"rocm": {"runner": ["self-hosted", "rocm"]}, "it's cpu": {"runner": "ubuntu-latest"}, "mac": {}}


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

    def test_the_time_of_a_trial_with_many_shards(self, github):
        run = github.add_run({f"shard {number}": "" for number in range(88)}, conclusion="cancelled")
        assert on_actions().poll(request(), str(run.id)).ci_seconds == 88 * 120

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
    assert workflow["run-name"].replace("${{ inputs.nonce }}", "abcd1234") == sent.run_name
    assert json.loads(job["runs-on"].split("'")[1]) == {"rocm": ["self-hosted", "rocm"], "it's cpu": "ubuntu-latest"}
    assert workflow["permissions"] == {"contents": "read"}
    assert not [step for step in job["steps"] if "${{" in step.get("run", "")]


@pytest.mark.parametrize("platforms", [PLATFORMS, {}])
def test_the_workflow_passes_actionlint(platforms):
    text = render("flakewarden-trial.yml", platforms)
    done = subprocess.run([tool("actionlint"), "-"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
