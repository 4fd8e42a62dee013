import pytest

from bot.settings.load import Settings
from bot.support.templating import environment
from bot.trials.request import TrialRequest
from collectors.errors import UserError
from tests.support.logs import sha
from tests.support.remote_trials import TEST, on_jenkins, request, result

PLATFORMS = {"rocm": {"runner": ["self-hosted", "rocm"]}, "it's cpu": {"runner": "ubuntu-latest"}, "mac": {}}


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
        for known_as in (handle, "build 1", "build 2"):
            progress = executor.poll(request(), known_as)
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


def render(name, platforms):
    values = {"source": "https://git.invalid/flakewarden", "revision": sha(1)}
    return (
        environment().get_template(f"init/{name}").render(platforms=Settings(platforms=platforms).platforms, **values)
    )


def test_the_jenkinsfile_declares_what_is_sent(jenkins):
    text = render("flakewarden-trial.Jenkinsfile", PLATFORMS)
    on_jenkins(jenkins).start(request())
    assert all(f"(name: '{name}'" in text for name in jenkins.asked(method="POST")[0].form)
    assert "'rocm': 'self-hosted && rocm',\n    'it\\'s cpu': 'ubuntu-latest',\n]" in text
